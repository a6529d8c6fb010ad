# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: softcap_attention
op: attention
doc: >
  Causal attention whose scores stay between -cap and cap, as in Gemma 2. The last query lines up with the last key.
dtype: [bf16, f16]
inputs:
  cap: {default: 50, range: [1, 50]}
score: cap * tanh(acc / cap)
mask: col <= row + n - m
gradients: true
shapes: [[4, 32, 8, 4096, 4096, 128], [2, 32, 8, 3001, 3001, 128]]
