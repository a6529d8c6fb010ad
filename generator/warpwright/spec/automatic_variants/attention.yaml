# The automatic variants of attention. auto_naive needs no workspace, and auto_decode is for a few queries.
variants:
  auto_naive: {algorithm: naive}
  auto_mma: {algorithm: mma}
  auto_decode: {algorithm: mma, warps: 1, warp_queries: 16, keys: 32, stages: 2}
  auto_overlapped: {algorithm: overlapped}
