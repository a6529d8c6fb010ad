# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: window_attention
op: attention
doc: >
  Causal attention in which a query sees at most `window` keys, its own among them. The last query lines up with the
  last key.
dtype: [bf16, f16]
inputs:
  window: {dtype: i32, default: 1024}
mask: |
  position = row + n - m
  position - window < col <= position
gradients: true
shapes: [[4, 32, 8, 4096, 4096, 128], [2, 32, 8, 3001, 3001, 128]]
