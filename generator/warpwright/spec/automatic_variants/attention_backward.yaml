# The automatic variants of attention's backward pass.
variants:
  auto_mma: {algorithm: mma}
  auto_wgmma: {algorithm: wgmma}
