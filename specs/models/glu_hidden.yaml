# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: glu_hidden
op: gemm
doc: >
  The up projection of a gated MLP, and its product with `gate * sigmoid(slope * gate + cubic * gate**3)`. That is SiLU
  by default, and GELU's tanh form with 1.5957691 and 0.0713548. A dual product that saved both its sums would have no
  registers left for a second consumer to hide their stores.
dtype: [bf16, f16]
layouts: [row_col, row_row]
inputs:
  gate: {shape: out}
  slope: {default: 1.0, range: [1, 2]}
  cubic: {default: 0.0, range: [0, 0.1]}
epilogue: |
  up = acc
  hidden = gate * sigmoid(gate * (slope + cubic * gate * gate)) * up
outputs: [hidden, up]
shapes: [[8192, 8192, 2048]]
