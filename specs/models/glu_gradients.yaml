# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: glu_gradients
op: gemm
doc: >
  The backward pass through a gated MLP's last product and through glu_hidden. It also returns the hidden values, so
  that the forward pass need not save them.
dtype: [bf16, f16]
layouts: [row_col, row_row]
inputs:
  gate: {shape: out}
  up: {shape: out}
  slope: {default: 1.0, range: [1, 2]}
  cubic: {default: 0.0, range: [0, 0.1]}
epilogue: |
  bend = cubic * gate * gate
  share = sigmoid(gate * (slope + bend))
  activation = gate * share
  d_gate = acc * up * (share + scaled(activation * (1 - share), slope + 3 * bend))
  d_up = acc * activation
  hidden = activation * up
outputs: [d_gate, d_up, hidden]
shapes: [[8192, 8192, 2048]]
