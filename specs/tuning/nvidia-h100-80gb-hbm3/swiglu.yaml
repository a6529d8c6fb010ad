# Written by `warpwright tune`. `warpwright generate` builds it into dispatch.
format: 1
function: swiglu
gpu: NVIDIA H100 80GB HBM3
choices:
  - {shape: [8192, 3072, 768], dtype: bf16, layout: row_col, variant: pingpong, microseconds: 108.036, hash: 47f216b3}
  - {shape: [4096, 14336, 4096], dtype: bf16, layout: row_col, variant: pingpong, microseconds: 1333.323, hash: 47f216b3}
