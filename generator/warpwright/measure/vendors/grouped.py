"""The grouped ops are checked against cuBLAS, one group at a time, and race `torch._grouped_mm`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from warpwright.measure.compare import compare
from warpwright.measure.timing import Contender
from warpwright.measure.vendors import pytorch
from warpwright.measure.vendors.base import Rival, Trial, pick, poison
from warpwright.measure.vendors.gemm import GemmVendor
from warpwright.model.function import Function, Tolerance
from warpwright.ops import OPS
from warpwright.ops.base import Case
from warpwright.ops.grouped.grouping import draw_ends
from warpwright.runtime.backends import exact_results
from warpwright.runtime.errors import Unavailable

_SAMPLED = 16  # columns of a timed result that are compared with float64, in every row


class GroupedVendor(GemmVendor):
    def exact_dtype(self, function: Function, dtype: str) -> str:
        return "f64" if function.op == "grouped_sum" else dtype  # whose weights are wider than its rows

    def drawn(self, function: Function, case: Case, dtype: str, seed: int) -> dict[str, Any]:
        """The groups are uneven, and the same in every set."""
        import cupy

        rows = case.sizes["k" if function.op == "grouped_outer" else "m"]
        ends = draw_ends("uneven", case.sizes["groups"], rows, np.random.default_rng(0))
        return super().drawn(function, case, dtype, seed) | {"ends": cupy.asarray(ends.astype(np.int32))}

    def check(self, trial: Trial, call: Callable[[], None], tolerance: Tolerance, **hooks: Any) -> str | None:
        """Every row and group is checked, in a few of the columns. A formula that needs their places gets the first."""
        import cupy

        function, n = trial.function, trial.case.sizes["n"]
        columns = np.unique(np.linspace(0, n - 1, _SAMPLED).astype(int))
        if "n" in function.reads or any("n" in each.axes for each in function.subscripted):
            columns = np.arange(n)
        elif "col" in function.reads:
            columns = np.arange(min(n, _SAMPLED))

        def fetch(axes: Sequence[str], value: Any) -> Any:
            if not hasattr(value, "get"):
                return value
            bits = value.view(f"i{value.itemsize}")
            return (bits.take(cupy.asarray(columns), axes.index("n")) if "n" in axes else bits).get().view(value.dtype)

        for output in trial.outputs(0):
            poison(output)
        call()
        read = (each for each in function.having("operand", "input", "scalar") if each.name in trial.sets[0])
        arguments = {each.name: fetch(each.axes, trial.sets[0][each.name]) for each in read}
        wants = exact_results(trial.generated.reference, *trial.generated.problem(**arguments))
        pairs = zip(trial.outputs(0), wants, strict=True)
        outcomes = (compare(fetch(OPS[function.op].output_axes, got), want, tolerance) for got, want in pairs)
        return next((outcome.worst for outcome in outcomes if not outcome.passed), None)

    def rivals(self, trial: Trial, names: Sequence[str] | None) -> list[Rival]:
        if not pytorch.installed():
            raise Unavailable("The rivals of grouped products are PyTorch's. Run: pip install torch")
        name = "torch.index_add" if trial.function.op == "grouped_sum" else "torch._grouped_mm"
        return pick({name: lambda: _rival(trial, name)}, names or [name])


def _rival(trial: Trial, name: str) -> Rival:
    """It always multiplies bf16, and leaves any epilogue out. Then it does not do the whole job."""
    import torch

    function, sets = trial.function, [pytorch.as_tensors(each) for each in trial.sets]
    if function.op == "grouped_sum":
        places = torch.arange(trial.case.sizes["m"], device="cuda", dtype=torch.int32)
        groups = torch.searchsorted(sets[0]["ends"], places, right=True)
        return Rival(
            Contender(name, lambda i: sets[i]["out"].zero_().index_add_(0, groups, sets[i]["x"]), uses_torch=True)
        )
    if trial.dtype not in ("f16", "bf16"):
        raise Unavailable(f"{name} reads the ends on the host unless it has bf16, so it cannot be timed.")
    if trial.dtype == "f16":
        names = [each.name for each in function.having("operand")]
        sets = [{**given, **{each: given[each].bfloat16() for each in names}} for given in sets]

    def multiply(given: Mapping[str, Any]) -> None:
        a = given["a"].T if function.op == "grouped_outer" else given["a"]
        for factor in function.having("operand")[1:]:
            torch._grouped_mm(a, given[factor.name], offs=given["ends"])

    is_plain = [(each.op, each.value) for each in function.results] == [("name", "acc")]
    return Rival(
        Contender(name, lambda i: multiply(sets[i]), uses_torch=True), complete=is_plain and trial.dtype == "bf16"
    )
