# Written by `warpwright tune`. `warpwright generate` builds it into dispatch.
format: 1
function: matmul_fp8
gpu: NVIDIA H100 80GB HBM3
choices:
  - {shape: [4096, 4096, 4096], dtype: e4m3, layout: row_col, variant: promoted, microseconds: 101.697, hash: 433cfaf9}
  - {shape: [8192, 8192, 8192], dtype: e4m3, layout: row_col, variant: promoted_192, microseconds: 875.354, hash: 433cfaf9}
