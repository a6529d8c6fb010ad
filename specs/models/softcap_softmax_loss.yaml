# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: softcap_softmax_loss
extends: softmax_loss
doc: As softmax_loss, of logits that are first bent to stay between -cap and cap, as in Gemma 2.
inputs:
  target: {shape: [m], dtype: i32}
  d_lse: {shape: [m], dtype: f32}
  d_picked: {shape: [m], dtype: f32}
  hit: {default: 1.0, range: [0.5, 1]}
  spread: {default: 0.0, range: [0, 0.00001]}
  cap: {default: 30, range: [1, 30]}
formula: |
  bent = tanh(x / cap)
  z = cap * bent
  top = max(z)
  e = exp2((z - top) * 1.44269504089)
  total = sum(e)
  lse = top + log(total)
  picked = hit * sum(z if col == target else 0) + spread * sum(z)
  d_z = e * (d_lse / total) + (d_picked * (hit + spread) if col == target else d_picked * spread)
  gradient = d_z * (1 - bent * bent)
