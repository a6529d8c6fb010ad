# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: gelu_hidden
op: gemm
doc: >
  A linear layer with bias, the tanh form of GELU, and the slope of that. The two share their exponential, which
  leaves the backward pass only a multiplication.
dtype: [bf16, f16]
layouts: [row_col, row_row]
inputs:
  bias: {shape: [n]}
epilogue: |
  z = acc + bias
  square = z * z
  share = sigmoid(z * (1.5957691216 + 0.0713548163 * square))
  hidden = z * share
  slope = share + scaled(hidden * (1 - share), 1.5957691216 + 0.2140644489 * square)
outputs: [hidden, slope]
shapes: [[16384, 3072, 768]]
