# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: quantise_fp8
op: rows
doc: >
  Each row as e4m3 values, and the scale by which to multiply them. The scale maps the row's largest magnitude to 448,
  and is never 0. With a row for each block, it makes the operands of matmul_fp8_blocks.
dtype: [bf16, f16, f32]
formula: |
  scale = maximum(max(abs(x)) / 448, 1e-30)
  y = x * (1 / scale)
outputs: {y: {dtype: e4m3}, scale: {dtype: f32}}
shapes: [[131072, 128], [1792, 16384]]
