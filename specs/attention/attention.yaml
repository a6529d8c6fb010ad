# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: attention
op: attention
doc: Attention in which every query sees every key.
dtype: [bf16, f16]
gradients: true
shapes: [[4, 16, 16, 4096, 4096, 128], [3, 16, 16, 1000, 3001, 128]]
variants:
  naive: {algorithm: naive}
  tiled: {algorithm: tiled}
  mma: {algorithm: mma}
  wgmma: {algorithm: wgmma}
  overlapped: {algorithm: overlapped}
auto: true
