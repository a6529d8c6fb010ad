# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: linear_residual
op: gemm
doc: A linear layer that also adds a residual, or the part of a gradient that earlier products have summed.
dtype: [bf16, f16, f32]
layouts: [row_col, row_row, col_row]
inputs:
  bias: {shape: [n], optional: true}
  residual: {shape: out, optional: true}
  alpha: {default: 1.0}
epilogue: alpha * (acc + bias + residual)
shapes: [[8192, 2048, 8192]]
