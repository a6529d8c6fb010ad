# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: document_attention
op: attention
doc: >
  Causal attention within packed documents. `first` has the first key of each query's document. The last query lines
  up with the last key.
dtype: [bf16, f16]
inputs:
  first: {shape: [batch, m], dtype: i32}
mask: first <= col <= row + n - m
gradients: true
shapes: [[4, 32, 8, 4096, 4096, 128], [2, 32, 8, 3001, 3001, 128]]
