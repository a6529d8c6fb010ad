"""Quantised products are checked against cuBLAS in f64. They race PyTorch's kernel for their types, or cuBLAS."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from warpwright.measure.timing import Contender
from warpwright.measure.vendors import cublas, pytorch
from warpwright.measure.vendors.base import Rival, Trial, pick
from warpwright.measure.vendors.gemm import GemmVendor
from warpwright.model.function import Function
from warpwright.ops.base import Case
from warpwright.ops.quantised.formats import Formats
from warpwright.runtime.dtypes import DTYPES
from warpwright.runtime.signature import Parameter

_SAMPLED = 256  # rows, and columns, of a timed result that are compared with float64
_TORCH_BLOCKS = ({"a_scale": (1, 128), "b_scale": (128, 128)}, {"a_scale": (1, 128), "b_scale": (128, 1)})


class QuantisedVendor(GemmVendor):
    def exact_dtype(self, function: Function, dtype: str) -> str:
        return "f64"

    def drawn(self, function: Function, case: Case, dtype: str, seed: int) -> dict[str, Any]:
        """Whole operands span their types, since the bits that change decide how much power a product draws."""
        import cupy

        arguments, rng = super().drawn(function, case, dtype, seed), cupy.random.default_rng(seed)
        for name in (name for name in "ab" if name not in function.ranges and arguments[name].dtype.kind in "iu"):
            arguments[name].view(np.uint8)[...] = rng.integers(0, 256, arguments[name].shape).astype(np.uint8)
        return arguments

    def sampled(self, trial: Trial, parameter: Parameter, array: Any) -> Any:
        """The first rows and columns keep their blocks. A formula that needs more gets them all."""
        function = trial.function
        whole = {*function.reads, *(axis for each in function.subscripted for axis in each.axes)}
        for place, axis in enumerate(parameter.axes if not parameter.subscripted else ()):
            name, _, block = axis.partition("/")
            if name in ("m", "n") and name not in whole:
                array = array[(*[slice(None)] * place, slice(-(-_SAMPLED // int(block or 1))))]
        return array

    def rivals(self, trial: Trial, names: Sequence[str] | None) -> list[Rival]:
        """PyTorch's kernel is the usual rival where it has one. Any epilogue is left out."""
        formats, sizes = Formats.of(trial.function), trial.case.sizes
        plain = [(each.op, each.value) for each in trial.function.results] == [("name", "acc")]
        available: dict[str, Callable[[], Rival]] = {}
        if pytorch.installed() and sizes["k"] % 16 == sizes["n"] % 16 == 0:
            blocks = {name: each.block for name, each in formats.scales.items()}
            if formats.is_fp8 and blocks in _TORCH_BLOCKS and sizes["k"] % 512 == sizes["m"] % 4 == 0:
                available["torch._scaled_mm"] = lambda: Rival(_scaled_mm(trial), plain)
            if trial.function.op == "integer_gemm" and sizes["m"] > 16:
                available["torch._int_mm"] = lambda: Rival(_int_mm(trial), plain)
        available["cuBLAS in bf16"] = lambda: Rival(_unquantised(trial), complete=False)
        return pick(available, names or list(available)[:1])


def _scaled_mm(trial: Trial) -> Contender:
    import torch

    sets = [pytorch.as_tensors(each) for each in trial.sets]

    def call(i: int) -> None:
        torch._scaled_mm(*(sets[i][name] for name in ("a", "b", "a_scale", "b_scale")), out_dtype=torch.bfloat16)

    return Contender("torch._scaled_mm", call, uses_torch=True)


def _int_mm(trial: Trial) -> Contender:
    import torch

    sets = [pytorch.as_tensors(each) for each in trial.sets]
    return Contender("torch._int_mm", lambda i: torch._int_mm(sets[i]["a"], sets[i]["b"]), uses_torch=True)


def _unquantised(trial: Trial) -> Contender:
    """The product that quantising replaces, on normal values of its own."""
    import cupy

    (m, n, k), rng, bf16 = map(trial.case.sizes.__getitem__, "mnk"), cupy.random.default_rng(0), DTYPES["bf16"].numpy

    def normal(*shape: int) -> Any:
        return rng.standard_normal(shape, cupy.float32).astype(bf16)

    sets = [(normal(m, k), normal(n, k).T, cupy.empty((m, n), bf16)) for _ in trial.sets]
    return Contender("cuBLAS in bf16", lambda i: cublas.gemm(*sets[i], "bf16"))
