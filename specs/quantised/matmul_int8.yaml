# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: matmul_int8
op: gemm
doc: A product of int8 values, whose int32 sums are exact.
dtype: i8
out_dtype: i32
shapes: [[4096, 4096, 4096]]
