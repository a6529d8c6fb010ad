# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: add_layernorm
op: rows
doc: Adds a residual and applies a layernorm to the sum. Returns the norm and the sum.
dtype: [bf16, f16, f32]
inputs:
  residual: {shape: x}
  weight: {shape: [n], dtype: [same, f32], optional: true, default: 1}
  bias: {shape: [n], dtype: [same, f32], optional: true, default: 0}
  eps: {default: 1e-5}
formula: |
  h = x + residual
  y = (h - mean(h)) * rsqrt(var(h) + eps) * weight + bias
outputs: [y, h]
gradients: true
shapes: [[65536, 768]]
