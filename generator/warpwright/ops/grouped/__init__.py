"""`grouped: true`: a product whose rows come in groups, each of which has its own matrix of B."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from warpwright.expr.names import spelling
from warpwright.expr.tree import ROW_NUMBER
from warpwright.model.function import Algorithm, Function, Quantised, Resources
from warpwright.model.plan import Value, argument
from warpwright.model.planner import Planner
from warpwright.ops.base import Case, Data
from warpwright.ops.folding.halves import kept_axes
from warpwright.ops.gemm import Gemm
from warpwright.ops.gemm.dual import DualGemm
from warpwright.ops.grouped.grouping import ABOUT_ENDS, ENDS, Grouped, GroupedCase, Split, gather
from warpwright.ops.grouped.hopper import PingPong, Wgmma
from warpwright.ops.grouped.mma import Mma
from warpwright.ops.grouped.naive import Naive
from warpwright.runtime.signature import Parameter


class GroupedGemm(Grouped, Gemm):
    """`f(a, b, ends=ends, gather=None)`, which `op: gemm` with `grouped: true` gives. `b` is [groups, k, n]."""

    name = "grouped_gemm"
    is_form = True
    operands: ClassVar[tuple[Parameter, ...]] = (
        Parameter("a", "operand", ("rows", "k")),
        Parameter("b", "operand", ("groups", "k", "n")),
    )
    own_inputs: ClassVar = {
        "ends": f"{ABOUT_ENDS} Rows past the last end are zero.",
        "gather": "The row of `a` that each row of the product reads. If left out, each reads its own.",
    }
    size_names = ("groups", "m", "n", "k")
    input_shapes: ClassVar = {**Gemm.input_shapes, "[groups, n]": ("groups", "n")}
    dtypes = ("f64", "f32", "f16", "bf16")
    layouts = ("row_col", "row_row")
    algorithms: ClassVar[Sequence[type[Algorithm]]] = (Naive, Mma, Wgmma, PingPong)
    default_shapes = ((8, 16384, 4096, 4096),)
    covering_shapes = ((64, 128, 2048, 2048), (64, 4096, 2048, 2048))

    def arrays(self, quantised: Mapping[str, Quantised]) -> list[Parameter]:
        return [*self.operands, ENDS, gather("m")]

    def mistakes(self, function: Function) -> Iterator[str]:
        if kept_axes(function):
            yield "the epilogue of a grouped product cannot reduce. Store its elements, and reduce them with op: rows."

    def sizes(self) -> dict[str, str]:
        return {"m": "len(gather)", "n": "b.shape[-1]", "k": "b.shape[-2]"}

    def supplied(self, p: Planner, function: Function, name: str) -> Value:
        if name == ROW_NUMBER:  # rows are counted through all the groups
            return argument("aggregate", argument("int64", 0), argument("int64", 0))
        return p["gather"].shape(0) if name == "m" else p["b"].shape(1 + (name == "n"))

    def preamble(self, function: Function) -> tuple[list[str], list[str]]:
        hooks, lines = super().preamble(function)
        numbers = f"{ROW_NUMBER} = np.arange(len(gather))[:, None]"
        return hooks, [numbers if line.startswith(f"{ROW_NUMBER} =") else line for line in lines]

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        lines = ["_groups = rt.references.Groups(ends, len(gather))", "a = rt.references.picked(a, gather)"]
        products = zip(self.formula_names, self.operands[1:], strict=False)
        lines += [f"{name} = _groups.times(a, {b.name}, product)" for name, b in products if name in function.reads]
        lines += ["row = np.arange(len(a))[:, None]"] * ("row" in function.reads)
        lines += ["col = np.arange(b.shape[-1])"] * ("col" in function.reads)
        aligned: dict[tuple[str, ...], str] = {("m",): "{}[:, None]", ("groups", "n"): "_groups.for_each_row({})"}
        for each in (each for each in function.read_inputs if each.axes in aligned):
            lines.append(f"{spelling(each.name)} = {aligned[each.axes].format(spelling(each.name))}")
        return ["product: rt.math.Product = np.matmul"], lines

    def reference_result(self, output: Parameter, expression: str) -> str:
        return f"_groups.inside({expression})"

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        tile_m, tile_n, tile_k = resources.tile
        columns, outputs = self._column_major(layout), {each.name for each in function.having("output")}

        def case(groups: int, m: int, n: int, k: int, data: Data = "normal", split: Split = "uneven") -> GroupedCase:
            return GroupedCase({"groups": groups, "m": m, "n": n, "k": k}, data, column_major=columns, split=split)

        # Groups around the size of a tile, and one that has all the rows.
        yield case(1, 1, 1, 1)
        yield replace(case(3, 2 * tile_m + 9, tile_n + 8, tile_k + 8, "unit"), defaults=True)
        yield replace(case(3, tile_m + 1, 24, tile_k, "integers", "single"), padded=False)
        yield self.gathering(case(2, tile_m + 40, tile_n + 1, 2 * tile_k + 3, "spike"))
        # Empty groups, rows past the last end, and ends and indices that point outside.
        yield case(9, 50, 40, 24, "small", "sparse")
        yield replace(case(3, 75, 24, 16, split="short"), column_major=columns | outputs)
        yield self.gathering(case(6, 90, 16, 24, split="wild"))
        yield self.gathering(replace(case(4, 67, 131, 37, split="short"), padded=False, shifted=True))
        # Nothing to write, nothing to add up, and more steps than stages.
        yield case(2, 0, 8, 8)
        yield self.gathering(case(2, 5, 8, 0))
        yield self.gathering(replace(case(2, 5, 8, 8, split="wild"), spare=-5))
        yield self.gathering(case(2, 24, 16, (resources.stages + 1) * tile_k + 8, "positive"))
        # More tiles than the GPU has room for at once, and more groups than the survey has threads.
        yield case(2 * sm_count + 3, 9 * sm_count, 16, 24)
        yield case(600, 7, 8, 8, split="sparse")

    def probes(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        (tile_m, tile_n, tile_k), columns = resources.tile, self._column_major(layout)
        sizes = {"groups": 3, "m": 2 * tile_m + 5, "n": tile_n + 24, "k": tile_k + 8}
        yield GroupedCase(sizes, "unit", column_major=columns)
        sizes = {"groups": sm_count + 1, "m": tile_m + 9 * sm_count, "n": 16, "k": 2 * tile_k + 8}
        yield self.gathering(GroupedCase(sizes, "unit", column_major=columns, split="short"))

    def bench_case(self, function: Function, shape: Sequence[int], layout: str) -> Case:
        return replace(super().bench_case(function, shape, layout), column_major=self._column_major(layout))


class GroupedDualGemm(GroupedGemm):
    """`f(a, b, b2, ends=ends, gather=None)`, which `op: dual_gemm` with `grouped: true` gives."""

    name = "grouped_dual_gemm"
    operands = (*GroupedGemm.operands, GroupedGemm.operands[1]._replace(name="b2"))
    formula_names = DualGemm.formula_names
