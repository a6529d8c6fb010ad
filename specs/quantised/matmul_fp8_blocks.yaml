# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: matmul_fp8_blocks
op: gemm
doc: A product of FP8 values, with a scale for each 1 x 128 block of a and each 128 x 128 block of b, summed in FP32.
dtype: bf16
operands:
  a: {dtype: e4m3, scale: [1, 128]}
  b: {dtype: e4m3, scale: [128, 128]}
shapes: [[4096, 7168, 4096], [4096, 4096, 7168], [64, 7168, 16384]]
