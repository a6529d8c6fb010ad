# Written by `warpwright tune`. `warpwright generate` builds it into dispatch.
format: 1
function: linear_silu_residual
gpu: NVIDIA H100 80GB HBM3
choices:
  - {shape: [8192, 3072, 768], dtype: bf16, layout: row_col, variant: pingpong, microseconds: 76.483, hash: 70b665e8}
  - {shape: [4096, 14336, 4096], dtype: bf16, layout: row_col, variant: pingpong, microseconds: 653.189, hash: 70b665e8}
