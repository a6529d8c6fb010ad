# The automatic variants of grouped_outer. A spec gets each for those of its types that the variant lists.
variants:
  auto_naive: {algorithm: naive}
  # For every GPU.
  auto_mma: {algorithm: mma, dtype: [f16, bf16], tile: [128, 128, 32], stages: 4}
  # For Hopper.
  auto_wgmma: &hopper {algorithm: wgmma, dtype: [f16, bf16], tile: auto, cluster: auto, band: auto}
  auto_pingpong: {<<: *hopper, algorithm: pingpong}
