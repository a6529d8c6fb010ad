"""`op: attention`: the values, weighted by the softmax of a score for each pair of a query and a key."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from warpwright.expr.names import spelling
from warpwright.expr.tree import Axes, Kind, Node
from warpwright.model.function import Algorithm, Function, Resources, Tolerance
from warpwright.ops import drawing
from warpwright.ops.attention import timed
from warpwright.ops.attention.common import LARGEST_HEAD
from warpwright.ops.attention.formulas import INDICES
from warpwright.ops.attention.hopper import Overlapped, Wgmma
from warpwright.ops.attention.mma import Mma
from warpwright.ops.attention.naive import Naive
from warpwright.ops.attention.tiled import Tiled
from warpwright.ops.base import Case, Data, Op, Sizes
from warpwright.runtime.dtypes import INDEX_DTYPES
from warpwright.runtime.signature import Parameter, Signature
from warpwright.runtime.sizes import Sizes as CallSizes

_SHAPES = [axes for count in range(1, 5) for axes in itertools.combinations(INDICES, count)]
# The weights are rounded to the operands' type before they meet the values, which the results' rounding does not cover.
_TOLERANCE = {"bf16": Tolerance(8e-3, 2e-2), "f16": Tolerance(2e-3, 3e-3)}
_SCORE_SPREAD = 2.0  # of the test cases, at which a few keys have most of a query's weight, so that none can go missing


def _sizes(sizes: CallSizes) -> None:
    """Each head of k and v serves a group of neighbouring heads of q."""
    sizes.at_least("kv_heads", 1, "head in k and v")
    sizes.multiple_of("heads", sizes.of("kv_heads"), "so that each head of k and v serves as many heads of q")
    sizes.at_least("head_size", 1, "element in the last axis of q, k and v")
    sizes.at_most("head_size", LARGEST_HEAD, "elements in the last axis of q, k and v")


class Attention(Op):
    """`f(q, k, v, scale=None)`, on arrays of [batch, heads, length, head size]. k and v may have fewer heads than q."""

    name = "attention"
    operands: ClassVar[tuple[Parameter, ...]] = (
        Parameter("q", "operand", ("batch", "heads", "m", "head_size")),
        Parameter("k", "operand", ("batch", "kv_heads", "n", "head_size")),
        Parameter("v", "operand", ("batch", "kv_heads", "n", "head_size")),
    )
    own_scalars: ClassVar = {"scale": ("rt.inverse_root(q)", "By default, 1 over the square root of the head size.")}
    further_names: ClassVar[tuple[str, ...]] = ("lse", "multiply", "rounding")
    output_axes = operands[0].axes
    summed_axes = ("head_size",)
    size_names = ("batch", "heads", "kv_heads", "m", "n", "head_size")
    input_shapes: ClassVar = {f"[{', '.join(axes)}]": axes for axes in _SHAPES}
    formula_key = "score"
    formula_names: ClassVar = {"acc": Kind.REAL} | dict.fromkeys(("row", "col", "head", "batch"), Kind.INTEGER)
    masks = True
    dtypes = ("bf16", "f16")
    algorithms: ClassVar[Sequence[type[Algorithm]]] = (Naive, Tiled, Mma, Wgmma, Overlapped)
    default_shapes = ((4, 32, 8, 4096, 4096, 128),)
    plain_tile = (16, 32)

    def parameters(self, declared: Sequence[Parameter], lse: bool) -> list[Parameter]:
        return [*declared, *[Parameter("lse", "output", self.output_axes[:-1], "f32")] * lse]

    def signature(self, function: Function) -> Signature:
        return super().signature(function)._replace(batch_axes=0, interleaves=True, sizes=_sizes)

    def axes_of(self, parameter: Parameter) -> Axes:
        by_rows = Axes.ROWS if set(parameter.axes) - {"n"} else Axes.NONE
        return by_rows | (Axes.COLUMNS if "n" in parameter.axes else Axes.NONE)

    def usual_tolerance(self, dtype: str, outputs: Sequence[str]) -> Tolerance:
        return _TOLERANCE[dtype]

    def sum_tolerance(self, dtype: str, roundings: Sequence[str] = ()) -> Tolerance:
        return _TOLERANCE[dtype] if dtype in roundings else super().sum_tolerance(dtype, roundings)

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        def aligned(axes: Sequence[str]) -> str:
            return f"[{', '.join(':' if axis in axes else 'None' for axis in INDICES)}]"

        lines = ["acc = scale * multiply(q, k)"]
        for i, (axis, index) in enumerate(INDICES.items()):
            if index in function.reads:
                lines.append(f"{spelling(index)} = np.arange(acc.shape[{i}]){aligned([axis])}")
        arrays = [each for each in function.read_inputs if 0 < len(each.axes) < len(INDICES)]
        lines += [f"{spelling(each.name)} = {spelling(each.name)}{aligned(each.axes)}" for each in arrays]
        hooks = {"multiply": "head_products", "rounding": "exactly"}
        return [f"{name}: rt.references.Operation = rt.references.{usual}" for name, usual in hooks.items()], lines

    def reference_ending(self, function: Function, shown: Callable[[Node], str]) -> list[str]:
        out = "rt.references.weighted_values(_scores, acc, v, rounding)"
        results = [out, "rt.references.log_sum_exp(_scores, acc)"]
        return [f"_scores = {shown(function.results[0])}", f"return {', '.join(results[: len(function.results)])}"]

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        queries, keys = resources.tile[:2]

        def case(m: int, n: int, size: int, data: Data = "normal", heads: Sequence[int] = (1, 1, 1)) -> Case:
            return Case(dict(zip(self.size_names, (*heads, m, n, size), strict=True)), data)

        # Around the edges of a tile, with fewer queries than keys and with more.
        yield case(1, 1, 64)
        yield replace(case(max(queries - 1, 2), max(keys - 1, 5), 64, "small"), defaults=True)
        yield replace(case(queries + 1, 3 * keys + 1, 64, "spike"), padded=False)
        yield case(2 * queries + 3, keys + 8, 40, "positive", heads=(1, 2, 1))
        # Rows that nothing can align, transposed views, and the order [batch, length, heads, head size] of many models.
        yield replace(case(19, 23, 13, heads=(2, 3, 1)), padded=False, shifted=True)
        yield replace(case(9, 40, 24), column_major=frozenset({"q", "k", "v", "out"}))
        yield timed.ModelCase(case(37, 37, 64, heads=(2, 4, 2)).sizes, defaults=True)
        # No queries, and no keys.
        yield case(0, 8, 64)
        yield case(3, 0, 64)
        # Decoding, and more tiles than the GPU has SMs.
        yield case(1, 700, 64, heads=(2, 4, 1))
        yield case(2, 9, 8, heads=(sm_count + 1, 2, 2))
        # Each of the other sizes of head for which a kernel is compiled.
        for size in (80, 128, 160, 256):
            yield case(21, keys + 9, size)

    def nearest_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        batch, heads, kv_heads, *others = shape
        return batch, heads, math.gcd(heads, kv_heads or 1), *others

    def elements(self, function: Function, case: Case) -> int:
        """The reference holds every score."""
        return super().elements(function, case) + math.prod(case.sizes[axis] for axis in INDICES)

    def flops(self, function: Function, sizes: Sizes) -> int:
        """Only the pairs within the mask's bounds count."""
        return 4 * sizes["head_size"] * timed.pairs(function, sizes)

    def intensity(self, function: Function, resources: Resources, itemsize: int) -> float:
        return 2 * resources.tile[0] / itemsize

    def spread(self, parameter: Parameter, case: Case) -> float:
        return 1.0 if case.data != "small" or parameter.role != "operand" else 3e-3

    def usual_range(self, function: Function, parameter: Parameter, case: Case) -> drawing.Bounds | None:
        """Whole numbers are mostly positions or distances, so they span the keys."""
        if parameter.name == "scale":
            middle = _SCORE_SPREAD / case.sizes["head_size"] ** 0.5
            return 0.75 * middle, 1.25 * middle
        positions = (0, case.sizes["n"] + 1) if parameter.dtype in INDEX_DTYPES else None
        return super().usual_range(function, parameter, case) or positions

    def draw(self, function: Function, case: Case, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
        arguments = super().draw(function, case, dtype, rng)
        return arguments | ({"scale": None} if case.defaults else {})
