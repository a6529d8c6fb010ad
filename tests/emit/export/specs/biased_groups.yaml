name: biased_groups
op: gemm
grouped: true
dtype: f32
inputs:
  bias: {shape: [groups, n]}
  gain: {shape: [m]}
epilogue: gain * (acc + bias) + row
