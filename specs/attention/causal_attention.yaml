# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: causal_attention
op: attention
doc: Attention in which a query sees no later key. The last query lines up with the last key.
dtype: [bf16, f16]
mask: col <= row + n - m
gradients: true
shapes:
  - [4, 32, 8, 4096, 4096, 128]
  - [16, 32, 8, 1024, 1024, 128]
  - [4, 32, 32, 4096, 4096, 64]
  - [4, 8, 8, 4096, 4096, 256]
  - [2, 32, 8, 3001, 3001, 128]
  - [1, 8, 2, 131072, 131072, 128]
