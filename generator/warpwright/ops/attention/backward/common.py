"""What the algorithms of the backward pass share: the kernels that run before and after their own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from warpwright.model.function import Target
from warpwright.model.plan import Kernel, Like, Value, argument, ceil_div, maximum, minimum, named
from warpwright.model.planner import Planner
from warpwright.ops.attention.backward.slopes import Slopes
from warpwright.ops.attention.common import L2_SHARE, LARGEST_HEAD, SMALL_HEAD, AttentionAlgorithm, Problem, align
from warpwright.ops.packing import LAUNCH
from warpwright.ops.rendering import sibling_kernel, variant_kernel

QUERIES, KEYS, VALUES, KEYS_AND_VALUES = GOALS = range(4)  # the enum Goal of backward.cuh
SUMMARY_WORDS = 32  # in the struct SummaryLine, which holds 8 queries

_PREPARED = 64  # queries, by one block
_FINISHED = 256  # elements of each input's gradient, by one block
_BINS = 32  # of the struct ExactSum
_PRODUCTS = named("PRODUCTS", 3.5, "how many times the forward pass's products the backward pass takes")


class Prepared(NamedTuple):
    """What a plan has made before its main kernel."""

    arrays: Value
    sizes: Value
    prepared: Value
    summaries: Value
    counters: Value  # one for each goal
    band: Value


class BackwardAlgorithm(AttentionAlgorithm):
    """Its kernel is `differentiate` in the template of its own name. A block owns `own_rows` queries or keys."""

    unit = "tensor cores"

    @property
    def own_rows(self) -> int:
        raise NotImplementedError

    @property
    def constants(self) -> dict[str, int]:
        return {"SMALL_HEAD": SMALL_HEAD, "LARGEST_HEAD": LARGEST_HEAD, "PREPARED": _PREPARED, "FINISHED": _FINISHED}

    def templates(self, target: Target) -> Sequence[tuple[int, ...]]:
        """The kernel's arguments after the type, for each instance."""
        raise NotImplementedError

    def kernel(self, target: Target) -> Kernel:
        rows: list[tuple[str | int | bool, ...]] = [
            (dtype, *each) for dtype in target.dtypes for each in self.templates(target)
        ]
        template, code = f"attention/backward/{self.name}.cu.j2", Slopes(target.function)
        return variant_kernel(target, template, "differentiate", rows, algorithm=self, code=code)

    def prepare(self, p: Planner, target: Target, sizes: Problem, size: Value, rate: Like) -> Prepared:
        """`rate` is that of the algorithm's forward pass."""
        p.require(sizes.heads > 0, "takes at least one head of queries")
        align(p, "q", "k", "v", "saved_out", "d_out")
        kv_heads = p.let("kv_heads", sizes.batches * sizes.heads // sizes.group)
        p.spend(3 * LAUNCH + sizes.queries * sizes.n * size * _PRODUCTS / (rate * p.device("sm_count")))

        p.note("Heads run in bands whose passing tiles stay in L2.")
        rows = p.let("rows", maximum(sizes.m * sizes.group, sizes.n, 1))
        band = p.let("band", maximum(minimum(p.device("l2_bytes") // (L2_SHARE * 4 * rows * size), kv_heads), 1))

        p.note("Each query is summed up, and each tile of keys learns which queries see it.")
        summaries = p.scratch("summaries", "f32", sizes.batches * sizes.heads, ceil_div(sizes.m, 8), SUMMARY_WORDS)
        counters = p.scratch("counters", "i32", len(GOALS) + 2 * kv_heads * ceil_div(sizes.n, self.own_rows))
        p.zero(counters)
        reaches = argument("pointer", counters.slice(0, len(GOALS), 1))
        prepared = p.let("prepared", argument("aggregate", argument("pointer", summaries), reaches))
        code = Slopes(target.function)
        arrays = code.arrays(p, *(self._exact_sums(p, each.output.name, len(each.output.axes)) for each in code.summed))
        passed, blocks = sizes.passed(p), sizes.batches * sizes.heads * ceil_div(sizes.m, _PREPARED)
        kernel = sibling_kernel(self.kernel(target), "prepare", [(dtype, self.own_rows) for dtype in target.dtypes])
        p.launch(kernel, [p.run.dtype, self.own_rows], arrays, passed, prepared, grid=blocks, block=8 * _PREPARED)
        return Prepared(arrays, passed, prepared, summaries, counters, band)

    def finish(self, p: Planner, target: Target, made: Prepared) -> None:
        if summed := Slopes(target.function).summed:
            counts = [_elements(p[each.output.name], len(each.output.axes)) for each in summed]
            kernel = sibling_kernel(self.kernel(target), "finish", [(dtype,) for dtype in target.dtypes])
            p.launch(kernel, [p.run.dtype], made.arrays, grid=ceil_div(maximum(0, *counts), _FINISHED), block=_FINISHED)

    @staticmethod
    def _exact_sums(p: Planner, name: str, rank: int) -> Value:
        """The struct `ExactSums` for an output."""
        sums = p.scratch(f"sums_of_{name}", "i64", maximum(_elements(p[name], rank), 1), _BINS)
        p.zero(sums)
        sizes = (argument("int64", p[name].shape(axis)) for axis in range(rank))
        return argument("aggregate", argument("pointer", sums), *sizes)


def _elements(view: Value, rank: int) -> Value:
    return math.prod((view.shape(axis) for axis in range(1, rank)), start=view.shape(0))
