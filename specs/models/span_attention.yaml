# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: span_attention
op: attention
doc: >
  Attention in which each query sees the keys from its `first` to its `last`. That covers padding, packed documents,
  windows and caches.
dtype: [bf16, f16]
inputs:
  first: {shape: [batch, m], dtype: i32}
  last: {shape: [batch, m], dtype: i32}
mask: first <= col <= last
gradients: true
