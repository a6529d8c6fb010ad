# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: gelu_gradient
op: gemm
doc: The backward pass through an MLP's last product and the tanh form of GELU, whose argument was `sums + bias`.
dtype: [bf16, f16]
layouts: [row_col, row_row]
inputs:
  sums: {shape: out}
  bias: {shape: [n]}
epilogue: |
  z = sums + bias
  bend = 0.0713548163 * z * z
  share = sigmoid(z * (1.5957691216 + bend))
  acc * (share + scaled(z * share * (1 - share), 1.5957691216 + 3 * bend))
shapes: [[16384, 3072, 768]]
