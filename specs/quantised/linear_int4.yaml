# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: linear_int4
op: gemm
doc: >
  A linear layer with 4-bit weights, which `linear_int4.pack` lays out. Each column has a scale for every 128 values of
  K, and may have a zero point for them.
dtype: [bf16, f16]
operands:
  b: {dtype: i4, scale: [128, 1], offset: true}
inputs:
  bias: {shape: [n], optional: true}
epilogue: acc + bias
shapes: [[1, 14336, 4096], [16, 14336, 4096], [64, 14336, 4096], [256, 14336, 4096]]
