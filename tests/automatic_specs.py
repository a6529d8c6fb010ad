"""Specs that list no variants. Between them they get every automatic variant of every op. And GPUs to plan them for."""

import textwrap

from support import write_project
from warpwright.emit.dry_run import H100
from warpwright.model.architecture import ARCHITECTURES
from warpwright.runtime.steps import Device

STREAMING = {
    "of_rows": """
        op: rows
        dtype: [bf16, f16, f32, f64]
        inputs:
          weight: {shape: [n]}
          shift: {shape: [n], optional: true}
          gain: {shape: [m]}
        formula: |
          spread = mean(abs(x - mean(x))) + 1
          y = gain * x / spread * weight + shift + (1 if col == row else 0)
        outputs: {y: {}, spread: {shape: [m]}}
    """,
    "of_totals": """
        op: rows
        dtype: [f32, f64, bf16]
        inputs:
          y: {shape: x}
        formula: max(x) + log(sum(exp(x - max(x)))) + var(y)
    """,
    "of_elements": """
        op: rows
        dtype: [bf16, f32, f64]
        inputs:
          bias: {shape: [n]}
        formula: tanh(x + bias)
    """,
    "of_columns": """
        op: rows
        dtype: [bf16, f32, f64]
        formula: sum(x * rsqrt(mean(x * x) + 1), axis=0)
    """,
    "of_reduce": """
        op: reduce
        dtype: [f64, f32, f16]
        formula: max(x) + log(sum(exp(x - max(x))))
    """,
    "of_gemv": """
        op: gemv
        dtype: [bf16, f32, f64]
        inputs:
          bias: {shape: [m]}
        epilogue: acc + bias
    """,
    "of_spmv": "op: spmv\ndtype: [f32, f64]",
    "of_trsm": "op: trsm\ndtype: [f32, f64]",
}
PRODUCTS = {
    "of_gemm": "op: gemm\ndtype: [f64, f32, f16, bf16]",
    "of_gemm_tf32": "op: gemm\ndtype: tf32",
    "of_gemm_fp8": "op: gemm\ndtype: e4m3\nout_dtype: bf16",
    "of_dual": "op: dual_gemm\ndtype: [f64, f32, f16, bf16]\nepilogue: acc * acc2",
    "of_dual_tf32": "op: dual_gemm\ndtype: tf32\nepilogue: acc * acc2",
    "of_dual_fp8": "op: dual_gemm\ndtype: e4m3\nout_dtype: f32\nepilogue: acc * acc2",
    "of_groups": "op: gemm\ngrouped: true\ndtype: bf16\ngradients: true",
    "of_dual_groups": "op: dual_gemm\ngrouped: true\ndtype: bf16\nepilogue: acc * acc2",
    "of_blocks": "op: gemm\ndtype: bf16\noperands: {a: {dtype: e5m2, scale: [1, 64]}, b: {dtype: e4m3}}",
    "of_nibbles": "op: gemm\ndtype: f16\noperands: {b: {dtype: i4, scale: [64, 1]}}",
    "of_integers": "op: gemm\ndtype: i8\nout_dtype: f32",
    "of_conv2d": "op: conv2d\ndtype: [f32, f16, bf16]",
    "of_attention": "op: attention\ndtype: bf16\nmask: row - 40 < col <= row\nlse: true\ngradients: true",
}
_REDUCING = {
    "across": "dtype: [f64, f32, bf16]\nepilogue: logsumexp({})",
    "down": "dtype: [f16, f32]\nout_dtype: i32\nepilogue: argmax({}, axis=0)",
    "tf32": "dtype: tf32\nepilogue: max({})",
    "fp8": "dtype: e4m3\nout_dtype: f32\nepilogue: mean(abs({}), axis=0)",
}
PRODUCTS |= {
    f"of_{op}_reducing_{name}": f"op: {op}\nlayouts: row_col\n{text.format(term)}"
    for op, term in [("gemm", "acc"), ("dual_gemm", "acc - acc2")]
    for name, text in _REDUCING.items()
}


def gpu(name, capability, sm_count, l2_mb, gigabytes_per_second):
    shared = ARCHITECTURES[f"sm_{capability}"].shared_per_block
    return Device(name, capability, sm_count, shared, l2_mb << 20, 1e3 * gigabytes_per_second)


GPUS = [gpu("A100", 80, 108, 40, 2039), gpu("RTX 3090", 86, 82, 6, 936), gpu("L4", 89, 58, 48, 300), H100]
GPUS += [gpu("B200", 100, 148, 126, 8000), gpu("RTX 5090", 120, 170, 96, 1792)]


def size(random, least, most):
    return round(least * (most / least) ** random.random())


def automatic_project(folder, specs):
    return write_project(folder, *(f"name: {name}\n{textwrap.dedent(text)}" for name, text in specs.items()))
