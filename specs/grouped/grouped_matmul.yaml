# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: grouped_matmul
op: gemm
grouped: true
doc: Each group of rows times its own matrix, as the experts of a mixture multiply their tokens.
dtype: [bf16, f16]
gradients: true
shapes: [[8, 16384, 14336, 4096], [128, 65536, 1536, 2048], [128, 65536, 2048, 768], [128, 512, 1536, 2048]]
