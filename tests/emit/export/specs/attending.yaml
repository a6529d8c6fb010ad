name: attending
op: attention
dtype: f16
inputs:
  first: {shape: [batch, m], dtype: i32}
  keep: {shape: [n], dtype: bool}
  relative: {shape: [heads, 7], dtype: f32}
mask: first - n // 2 <= col and keep
score: acc + relative[head, clamp(col - row, -3, 3) + 3] + batch
lse: true
gradients: true
variants:
  naive: {algorithm: naive}
  mma: {algorithm: mma, warps: 1, warp_queries: 16}
