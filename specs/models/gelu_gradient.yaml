# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: gelu_gradient
op: gemm
doc: The backward pass through an MLP's last product and its activation, whose `slope` gelu_hidden has saved.
dtype: [bf16, f16]
layouts: [row_col, row_row]
inputs:
  slope: {shape: out}
epilogue: acc * slope
shapes: [[16384, 3072, 768]]
