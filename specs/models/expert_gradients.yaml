# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: expert_gradients
op: rows
doc: >
  The backward pass through an expert's SwiGLU and the router's weight, where x is the gradient of the hidden values
  before that weight. It also returns the weighted hidden values, so that the forward pass need not save them.
dtype: [bf16, f16]
inputs:
  gate: {shape: x}
  up: {shape: x}
  weight: {shape: [m], dtype: f32}
formula: |
  share = sigmoid(gate)
  activation = gate * share
  d_gate = weight * x * up * (share + activation * (1 - share))
  d_up = weight * x * activation
  hidden = weight * activation * up
  d_weight = sum(x * activation * up)
outputs: {d_gate: {}, d_up: {}, hidden: {}, d_weight: {dtype: f32}}
shapes: [[65536, 768]]
