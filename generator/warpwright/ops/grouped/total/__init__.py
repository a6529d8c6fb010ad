"""`op: grouped_sum`, which adds up each group's rows. Backward passes scatter with it, in a fixed order."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from warpwright.expr.tree import Kind
from warpwright.model.function import Function, Quantised, Resources
from warpwright.ops.base import Case, Data, Sizes
from warpwright.ops.grouped.grouping import ABOUT_ENDS, ENDS, Grouped, GroupedCase, Split, gather
from warpwright.ops.grouped.total.columns import Columns
from warpwright.runtime.signature import Parameter


class GroupedSum(Grouped):
    """`f(x, ends=ends, gather=None, weight=None)`: for each group of the m rows, the sum of `weight * x[gather]`."""

    name = "grouped_sum"
    operands = (Parameter("x", "operand", ("rows", "n")),)
    own_inputs: ClassVar = {
        "ends": f"{ABOUT_ENDS} An empty group gives zeros.",
        "gather": "The row of `x` that stands at each place. If left out, each row keeps its own.",
        "weight": "A factor for each place. If left out, it is 1.",
    }
    output_axes = ("groups", "n")
    summed_axes = ("m",)
    size_names = ("groups", "m", "n")
    input_shapes: ClassVar = {}
    takes_formula = False
    formula_names: ClassVar = {"acc": Kind.REAL}
    dtypes = ("f64", "f32", "f16", "bf16")
    algorithms = (Columns,)
    default_shapes = ((8192, 65536, 2048),)

    def arrays(self, quantised: Mapping[str, Quantised]) -> list[Parameter]:
        return [*self.operands, ENDS, gather("m"), Parameter("weight", "input", ("m",), "sum", True, default=1)]

    def autocast(self, function: Function) -> None:
        return None

    def sizes(self) -> dict[str, str]:
        return {}

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        lines = ["x, weight = rt.references.picked(x, gather), np.broadcast_to(weight, gather.shape)[:, None]"]
        lines.append("acc = rt.references.Groups(ends, len(x)).outer(weight, x, product)[:, 0]")
        return ["product: rt.math.Product = np.matmul"], lines

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        def case(groups: int, m: int, n: int, data: Data = "normal", split: Split = "uneven") -> Case:
            return GroupedCase({"groups": groups, "m": m, "n": n}, data, split=split)

        yield case(1, 1, 1)
        yield replace(case(3, 40, resources.tile[1] + 8, "integers"), defaults=True)
        yield self.gathering(case(300, 900, 16, split="sparse"))
        yield self.gathering(replace(case(4, 67, 131, split="short"), padded=False, shifted=True))
        yield self.gathering(case(6, 90, 24, "spike", "wild"))
        yield replace(case(2, 700, 24, "positive", "single"), column_major=frozenset({"x", "out"}))
        yield case(2, 0, 8)
        yield case(2, 5, 0)

    def flops(self, function: Function, sizes: Sizes) -> int:
        return 2 * sizes["m"] * sizes["n"]

    def intensity(self, function: Function, resources: Resources, itemsize: int) -> float:
        return 2 / itemsize
