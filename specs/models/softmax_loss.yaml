# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: softmax_loss
op: rows
doc: >
  The two terms of a row's cross-entropy, `lse - picked`, and the gradient of its logits, which may take their place.
  The target's logit has the share `hit` of `picked`, and every logit a further `spread`. `d_lse` and `d_picked` are
  the gradients of the terms.
dtype: [bf16, f16, f32]
inputs:
  target: {shape: [m], dtype: i32}
  d_lse: {shape: [m], dtype: f32}
  d_picked: {shape: [m], dtype: f32}
  hit: {default: 1.0, range: [0.5, 1]}
  spread: {default: 0.0, range: [0, 0.00001]}
formula: |
  top = max(x)
  e = exp2((x - top) * 1.44269504089)
  total = sum(e)
  lse = top + log(total)
  picked = hit * sum(x if col == target else 0) + scaled(spread, sum(x))
  gradient = e * (d_lse / total) + (d_picked * (hit + spread) if col == target else d_picked * spread)
outputs: {gradient: {}, lse: {dtype: f32}, picked: {dtype: f32}}
shapes: [[4096, 128256]]
auto: true
variants:
  # Each thread pays for joining the cluster's many accumulators, so fewer threads are quicker here.
  auto_cluster: {algorithm: cluster, threads: 128, slice_kb: auto}
