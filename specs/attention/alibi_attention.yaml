# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: alibi_attention
op: attention
doc: >
  Causal attention whose scores fall with distance, by a slope for each head. The last query lines up with the last
  key.
dtype: [bf16, f16]
inputs:
  slopes: {shape: [heads], dtype: f32, range: [0, 0.5]}
mask: |
  position = row + n - m
  col <= position
score: acc + slopes * (col - position)
gradients: true
shapes: [[4, 32, 8, 4096, 4096, 128], [2, 32, 8, 3001, 3001, 128]]
