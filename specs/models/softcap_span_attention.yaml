# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: softcap_span_attention
extends: span_attention
doc: As span_attention, with scores that stay between -cap and cap, as in Gemma 2.
inputs:
  first: {shape: [batch, m], dtype: i32}
  last: {shape: [batch, m], dtype: i32}
  cap: {default: 50, range: [1, 50]}
score: cap * tanh(acc / cap)
