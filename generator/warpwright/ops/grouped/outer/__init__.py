"""`op: grouped_outer`, which `gradients` derives for the matrices of a grouped product."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from warpwright.expr.tree import Kind
from warpwright.model.function import Function, Quantised, Resources
from warpwright.ops.base import Case, Data, Sizes
from warpwright.ops.grouped.grouping import ABOUT_ENDS, ENDS, Grouped, GroupedCase, Split, gather
from warpwright.ops.grouped.outer.hopper import PingPong, Wgmma
from warpwright.ops.grouped.outer.mma import Mma
from warpwright.ops.grouped.outer.naive import Naive
from warpwright.runtime.signature import Parameter


class GroupedOuter(Grouped):
    """`f(a, b, ends=ends, a_gather=None, b_gather=None)`: for each group of the k rows, `a[rows].T @ b[rows]`."""

    name = "grouped_outer"
    operands = (Parameter("a", "operand", ("a_rows", "m")), Parameter("b", "operand", ("b_rows", "n")))
    own_inputs: ClassVar = {
        "ends": f"{ABOUT_ENDS} An empty group gives zeros.",
        "a_gather": "The row of `a` that stands at each place. If left out, each row keeps its own.",
        "b_gather": "The same for `b`.",
    }
    grouped_axis = "k"
    output_axes = ("groups", "m", "n")
    summed_axes = ("k",)
    size_names = ("groups", "m", "n", "k")
    input_shapes: ClassVar = {}
    takes_formula = False
    formula_names: ClassVar = {"acc": Kind.REAL}
    dtypes = ("f64", "f32", "f16", "bf16")
    algorithms = (Naive, Mma, Wgmma, PingPong)
    default_shapes = ((8, 4096, 4096, 16384),)
    covering_shapes = ((64, 2048, 2048, 16384),)

    def arrays(self, quantised: Mapping[str, Quantised]) -> list[Parameter]:
        return [*self.operands, ENDS, gather("k", "a_"), gather("k", "b_")]

    def sizes(self) -> dict[str, str]:
        return {}

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        lines = ["a, b = rt.references.picked(a, a_gather), rt.references.picked(b, b_gather)"]
        lines.append("acc = rt.references.Groups(ends, len(a)).outer(a, b, product)")
        return ["product: rt.math.Product = np.matmul"], lines

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        tile_m, tile_n, tile_k = resources.tile

        def case(groups: int, m: int, n: int, k: int, data: Data = "normal", split: Split = "uneven") -> Case:
            return GroupedCase({"groups": groups, "m": m, "n": n, "k": k}, data, split=split)

        # Around the tile's edges, with groups that end inside a step and on one.
        yield case(1, 1, 1, 1)
        yield case(2, tile_m + 8, tile_n + 8, 3 * tile_k + 5, "unit")
        yield replace(case(2, 24, 40, 2 * tile_k, "integers", "single"), padded=False)
        yield self.gathering(case(2, tile_m + 1, 24, 2 * tile_k + 9, "spike"), "a_gather")
        yield self.gathering(replace(case(3, 37, 131, 67, split="short"), padded=False, shifted=True), "b_gather")
        # Empty groups, ends and indices that point outside, and operands and a result that lie by columns.
        yield case(2 * sm_count + 3, 16, 24, 50, split="sparse")
        yield self.gathering(case(5, 16, 8, 90, split="wild"), "a_gather", "b_gather")
        yield replace(case(2, 24, 16, 40), column_major=frozenset({"a", "b", "out"}))
        # Nothing to write, nothing to add up, and more steps than stages.
        yield case(2, 0, 8, 8)
        yield case(2, 5, 8, 0)
        yield case(1, 16, 24, (2 * resources.stages + 1) * tile_k + 3, "positive")

    def probes(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        tile_m, tile_n, tile_k = resources.tile
        yield GroupedCase({"groups": 2, "m": tile_m + 5, "n": tile_n + 24, "k": 3 * tile_k}, "unit")
        many = GroupedCase({"groups": sm_count + 1, "m": 16, "n": 24, "k": tile_k * sm_count}, "unit", split="sparse")
        yield self.gathering(many, "b_gather")

    def flops(self, function: Function, sizes: Sizes) -> int:
        return 2 * sizes["m"] * sizes["n"] * sizes["k"]

    def intensity(self, function: Function, resources: Resources, itemsize: int) -> float:
        tile_m, tile_n, _ = resources.tile
        return 2 * tile_m * tile_n / ((tile_m + tile_n) * itemsize) if resources.shared_bytes else 1 / itemsize
