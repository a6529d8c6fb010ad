"""What the algorithms that reduce rows in one pass share."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from warpwright.model.fields import Count
from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import Like, Value, argument, ceil_div, int32s, maximum, minimum, round_up, select
from warpwright.model.planner import Planner
from warpwright.ops import streaming
from warpwright.ops.rendering import sibling_kernel, variant_kernel
from warpwright.ops.scheduled import scheduled_reduction
from warpwright.ops.streaming import WARP, Packs, power_of_two

WRONG_WAY = 0.1  # the share of the bandwidth for threads that stand along an axis which is not contiguous

_JOIN_THREADS = 1024
_JOIN_MICROSECONDS = 1.5
_LONGEST_PART = 2**30


class Problem(NamedTuple):
    x: Value  # the first operand, as [batch, m, n]
    rows: Value  # in all batches
    m: Value
    n: Value


class Reducer(Algorithm):
    """Its kernels are `gather` and `join` in the template of its own name.

    The `tile` of its resources is the rows of a block, and the elements of a row that it takes in one step.
    """

    threads: Count = 256
    """The size of a block: a power of two from 32 to 1024."""
    packs: Packs = 4
    """How many loads of 128 bits a thread has in flight for each array."""
    least_blocks: Count | None = None
    """How many blocks an SM must hold. With 1, the compiler never spills registers to fit more.

    By default the compiler decides, but it is 1 for a formula that gathers several numbers in f64.
    """

    def settled(self, target: Target) -> Self:
        wide = "f64" in target.dtypes and scheduled_reduction(target.function).fields > 1
        return self.model_copy(update={"least_blocks": self.least_blocks or (1 if wide else None)})

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if self.threads < WARP or 1024 % self.threads:
            yield "threads", "this block's size is a power of two from 32 to 1024. 256 works."

    def sized(self, target: Target, tile: tuple[int, int], shared_bytes: int) -> Resources:
        held = self.packs * scheduled_reduction(target.function).held_bytes(target) * 4 // target.itemsize
        return Resources(self.threads, shared_bytes, min(255, 32 + held), tile)

    def problem(self, p: Planner, target: Target) -> Problem:
        x = p[target.function.having("operand")[0].name]
        m, n = p.let("m", x.shape(1)), p.let("n", x.shape(2))
        rows = p.let("rows", x.shape(0) * m)
        p.require(rows <= streaming.MAX_SIZE, "takes a number of rows that fits in 32 bits")
        if scheduled_reduction(target.function).finds_places:
            p.require(n <= streaming.MAX_SIZE, "finds only an index that fits in 32 bits")
        return Problem(x, rows, m, n)

    def parts(self, p: Planner, n: Value, wanted: Value, step: Like) -> tuple[Value, Value]:
        """Cuts each row into about the `wanted` number of parts, of whole steps. Gives their number and length."""
        length = p.let("length", minimum(round_up(ceil_div(maximum(n, 1), wanted), step), _LONGEST_PART))
        return p.let("parts", ceil_div(maximum(n, 1), length)), length

    def spend(self, p: Planner, target: Target, sizes: Problem, threads: Value, share: Like) -> None:
        arrays = len(scheduled_reduction(target.function).held)
        streaming.spend(p, arrays * sizes.rows * sizes.n * sizes.x.itemsize, threads, share)

    def launch(
        self,
        p: Planner,
        target: Target,
        sizes: Problem,
        parts: Like,
        *arguments: Value,
        grid: Like | tuple[Like, ...],
        block: Like | tuple[Like, ...],
        shared: Like = 0,
        width: Value | None = None,
    ) -> None:
        """Launches `gather`, and `join` if a result has several parts. A `width` is a second template argument."""
        scheduled, out = scheduled_reduction(target.function), p[target.function.having("output")[0].name]
        types: list[tuple[str | int | bool, ...]] = [(dtype,) for dtype in target.dtypes]
        instances = types if width is None else [(*each, one) for each in types for one in _widths(str(each[0]))]
        template = f"reduce/{self.name}.cu.j2"
        gather = variant_kernel(target, template, "gather", instances, algorithm=self, scheduled=scheduled)

        p.note("Where several parts or rows make up one result, their accumulators meet in the workspace.")
        results = p.let("results", out.shape(0) * out.shape(1))
        each = p.let("parts_per_result", sizes.rows // results * parts)
        real = p.sum_dtype(target.dtypes)
        partials = p.scratch("partials", real, select(each > 1, results * each * scheduled.fields, 0))
        p.launch(
            gather,
            [p.run.dtype, *([] if width is None else [width])],
            scheduled.arrays(p),
            select(each > 1, argument("pointer", partials), argument("int64", 0)),
            *arguments,
            grid=grid,
            block=block,
            shared=shared,
            overlap=True,
        )
        with p.when(each > 1):
            few = p.call(power_of_two(), ceil_div(each, 4), WARP)
            lanes = p.let("join_lanes", select(each > 8 * WARP, _JOIN_THREADS, few))
            p.spend(_JOIN_MICROSECONDS)
            p.launch(
                sibling_kernel(gather, "join", types),
                [p.run.dtype],
                scheduled.arrays(p),
                argument("pointer", partials),
                *int32s(results, out.shape(1)),
                argument("int64", sizes.rows // results * sizes.n),
                argument("int32", each),
                grid=ceil_div(results, _JOIN_THREADS // lanes),
                block=(lanes, _JOIN_THREADS // lanes),
                overlap=True,
            )


def _widths(dtype: str) -> tuple[int, int]:
    return 1, streaming.pack_size(dtype)
