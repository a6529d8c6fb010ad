# The automatic variants of a gemm of two i8 operands without scales.
variants:
  auto_naive: {algorithm: naive}
  # For every GPU.
  auto_mma: {algorithm: mma}
  auto_mma_few_rows: {algorithm: mma, tile: [16, 64], stages: 4}
  # For Hopper.
  auto_wgmma: &hopper {algorithm: wgmma, tile: auto, cluster: auto, band: auto}
  auto_pingpong: {<<: *hopper, algorithm: pingpong}
