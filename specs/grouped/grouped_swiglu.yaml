# yaml-language-server: $schema=../../generated/warpwright_kernels/spec.schema.json
format: 1
name: grouped_swiglu
op: dual_gemm
grouped: true
doc: The gated half of every expert's MLP in one kernel. b has the gates' weights, and b2 the up projections'.
dtype: [bf16, f16]
epilogue: silu(acc) * acc2
gradients: true
shapes: [[8, 16384, 14336, 4096], [128, 65536, 768, 2048]]
