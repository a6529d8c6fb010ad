# The automatic variants of grouped_gemm. A spec gets each for those of its types that the variant lists.
variants:
  auto_naive: {algorithm: naive}
  # For every GPU.
  auto_mma: &mma {algorithm: mma, dtype: [f16, bf16], tile: [128, 128, 32], stages: 4}
  auto_mma_few_rows: {<<: *mma, tile: [32, 64, 64]}
  # For Hopper.
  auto_wgmma: &hopper {algorithm: wgmma, dtype: [f16, bf16], tile: auto, swap: auto, cluster: auto, band: auto}
  auto_pingpong: {<<: *hopper, algorithm: pingpong}
