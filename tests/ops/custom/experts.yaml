name: experts
op: gemm
grouped: true
dtype: f32
variants:
  mine:
    algorithm: custom
    source: kernels.cu
    kernel: experts<T, Index>
    grid: ["ceil_div(n, 16)", "ceil_div(m, 16)"]
    block: [16, 16]
    args: [a, b, ends, gather, out, rows, groups, m, n, k]
