# The automatic variants of a gemm with quantised operands. A spec gets those that take its operands.
variants:
  auto_naive: {algorithm: naive}
  # For every GPU.
  auto_mma: {algorithm: mma}
  auto_mma_few_rows: {algorithm: mma, tile: [16, 64], stages: 4}
  # For Hopper.
  auto_scaled: &hopper {algorithm: scaled, tile: auto, cluster: auto, band: auto, split: auto, split_in: auto}
  auto_unpacking: {<<: *hopper, algorithm: unpacking}
