"""GEMM's vendor is cuBLAS. A fused epilogue also faces cuBLASLt and torch.compile, where PyTorch is installed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from warpwright import runtime
from warpwright.measure.timing import Contender
from warpwright.measure.vendors import cublas, pytorch
from warpwright.measure.vendors.base import Rival, Trial, Vendor, pick, tried_small, which_is
from warpwright.model.function import Function
from warpwright.ops.folding.halves import kept_axes
from warpwright.runtime import math
from warpwright.runtime.backends import exact_results
from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.errors import Unavailable
from warpwright.runtime.math import Values
from warpwright.runtime.problem import Problem
from warpwright.runtime.signature import Parameter
from warpwright.runtime.view import ALIGNMENT

_SAMPLED = 128  # rows, and columns, of a timed result that are compared with float64


class GemmVendor(Vendor):
    name = "cuBLAS"

    def results(
        self, generated: runtime.Function[..., Any], function: Function, problem: Problem, values: Sequence[Any]
    ) -> list[Values]:
        import cupy

        dtype = self.exact_dtype(function, problem.dtype)

        def product(a: Values, b: Values) -> Values:
            leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
            shape = (*leading, a.shape[-2], b.shape[-1])
            if 0 in (*shape, a.shape[-1]):
                return np.zeros(shape)
            batches = (np.broadcast_to(x, leading + x.shape[-2:]).reshape(-1, *x.shape[-2:]) for x in (a, b))
            left, right = (cupy.asarray(np.ascontiguousarray(x, DTYPES[dtype].numpy)) for x in batches)
            out = cupy.empty((len(left), *shape[-2:]), DTYPES[resolve("sum", dtype)].numpy)
            cublas.gemm(left, right, out, dtype)
            return math.real(out.get()).reshape(shape)

        return exact_results(generated.reference, problem, values, product=product)

    def exact_dtype(self, function: Function, dtype: str) -> str:
        """One that cuBLAS multiplies, and that holds the operands' values exactly."""
        return {"tf32": "f32", "e4m3": "bf16"}.get(dtype, dtype)

    def sampled(self, trial: Trial, parameter: Parameter, array: Any) -> Any:
        import cupy

        for axis, name in enumerate(parameter.axes):
            array = (
                array if name == "k" or parameter.subscripted else array.take(cupy.asarray(_sample(trial, name)), axis)
            )
        return array

    def rivals(self, trial: Trial, names: Sequence[str] | None) -> list[Rival]:
        if trial.dtype == "e4m3":
            return pick({"cuBLASLt": lambda: Rival(_fp8_product(trial), complete=False)}, names or ["cuBLASLt"])
        epilogue = _known_epilogue(trial)
        available = {"cuBLAS": lambda: Rival(_bare_product(trial), complete=epilogue == "none")}
        if pytorch.installed():
            if epilogue in ("bias", "relu", "gelu") and trial.outputs(0)[0].dtype == trial.sets[0]["a"].dtype:
                available["cuBLASLt"] = lambda: Rival(_fused(trial, epilogue))
            available["torch.compile"] = lambda: Rival(_compiled(trial))
        # On a plain product torch.compile just calls cuBLAS, unless it has unaligned rows to pad first.
        plain = epilogue == "none" and not is_unaligned(list(trial.case.sizes.values()), trial.dtype)
        return pick(available, names or (["cuBLAS"] if plain else list(available)))


def is_unaligned(shape: Sequence[int], dtype: str) -> bool:
    """Whether a product of m x n x k has rows of n or k elements that do not end on 16 bytes."""
    return any(size * DTYPES[dtype].itemsize % ALIGNMENT for size in shape[1:])


def _sample(trial: Trial, axis: str) -> Values:
    """Indices along m or n, with both ends. A formula that reads the index gets the first ones, which keep theirs.

    One that reads the size, or reduces along it, gets them all.
    """
    size = trial.case.sizes[axis]
    if any(each.name == axis for each in trial.function.supplied) or kept_axes(trial.function) - {axis}:
        return np.arange(size)
    if any(axis in each.axes for each in trial.function.subscripted):
        return np.arange(size)
    if size <= _SAMPLED or {"m": "row", "n": "col"}[axis] in trial.function.reads or trial.function.signature.numbered:
        return np.arange(min(size, _SAMPLED))
    return np.unique([0, size - 1, *np.random.default_rng(ord(axis)).integers(0, size, _SAMPLED)])


def _known_epilogue(trial: Trial) -> str | None:
    """Which of cuBLASLt's epilogues the timed call amounts to."""
    if not (tried := tried_small(trial, 16)):
        return None
    (a, b, *bias), result = tried
    if not bias:
        return which_is(result, {"none": a @ b})
    linear = a @ b + bias[0]
    with np.errstate(over="ignore"):
        return which_is(result, {"bias": linear, "relu": math.relu(linear), "gelu": math.gelu_tanh(linear)})


def _bare_product(trial: Trial) -> Contender:
    import cupy

    first, factors = trial.outputs(0)[0], trial.function.having("operand")[1:]
    stores_f32 = trial.dtype != "f64" and first.ndim == 2 and first.dtype == np.float32
    dtype = first.dtype if stores_f32 else DTYPES[trial.dtype].numpy
    shape = trial.case.sizes["m"], trial.case.sizes["n"]
    outs = [[cupy.empty(shape, dtype) for _ in factors] for _ in trial.sets]

    def call(i: int) -> None:
        for factor, out in zip(factors, outs[i], strict=True):
            cublas.gemm(trial.sets[i]["a"], trial.sets[i][factor.name], out, trial.dtype)

    return Contender("cuBLAS", call)


def _fp8_product(trial: Trial) -> Contender:
    """cuBLASLt with one scale for each operand, and sums promoted to FP32 as ours are. Only PyTorch reaches it."""
    if not pytorch.installed():
        raise Unavailable("The rival for FP8 is reached through PyTorch. Run: pip install torch")
    import torch

    sets, one = [pytorch.as_tensors(each) for each in trial.sets], torch.ones((), device="cuda")
    first, shape = trial.function.having("output")[0], (trial.case.sizes["m"], trial.case.sizes["n"])
    is_plain = len(trial.function.results) == 1 and len(first.axes) == 2 and first.dtype in ("bf16", "f16", "f32")
    outs = [each["out"] if is_plain else torch.empty(shape, dtype=torch.bfloat16, device="cuda") for each in sets]

    def call(i: int) -> None:
        a, b, out = sets[i]["a"], sets[i]["b"], outs[i]
        torch._scaled_mm(a, b, one, one, out_dtype=out.dtype, use_fast_accum=False, out=out)

    return Contender("cuBLASLt", call, uses_torch=True)


def _fused(trial: Trial, epilogue: str | None) -> Contender:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = trial.dtype == "tf32"
    bias = next(each.name for each in trial.function.having("input") if each.name in trial.sets[0])
    sets = [pytorch.as_tensors(each) for each in trial.sets]
    addmm = torch.addmm if epilogue == "bias" else torch._addmm_activation
    options = {} if epilogue == "bias" else {"use_gelu": epilogue == "gelu"}

    def call(i: int) -> None:
        addmm(sets[i][bias], sets[i]["a"], sets[i]["b"], **options, out=sets[i]["out"])

    return Contender("cuBLASLt", call, uses_torch=True)


def _compiled(trial: Trial) -> Contender:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = trial.dtype == "tf32"
    function, sizes = trial.function, trial.case.sizes
    evaluate, sets = pytorch.formula(function, sizes), [pytorch.as_tensors(each) for each in trial.sets]
    types = [pytorch.torch_dtype(output.dtype) for output in trial.outputs(0)]
    products = [(name, each.name) for name, each in zip(("acc", "acc2"), function.having("operand")[1:], strict=False)]
    constants = pytorch.left_out(function)
    constants |= {
        "row": torch.arange(sizes["m"], device="cuda")[:, None],
        "col": torch.arange(sizes["n"], device="cuda"),
    }
    per_row = [each.name for each in function.having("input") if each.axes == ("m",) and each.name in sets[0]]

    def eager(arguments: dict[str, Any]) -> list[Any]:
        names = {**constants, **arguments, **{name: arguments[name][:, None] for name in per_row}}
        names.update({name: arguments["a"] @ arguments[factor] for name, factor in products})
        return [result.to(dtype) for result, dtype in zip(evaluate(names), types, strict=True)]

    fast = pytorch.compiled(eager)
    return Contender("torch.compile", lambda i: fast(sets[i]), uses_torch=True)
