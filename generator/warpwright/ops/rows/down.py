"""For a formula that also reduces down the rows."""

import functools
import operator
from collections.abc import Iterator
from typing import Annotated, ClassVar, Self

from pydantic import Field

from warpwright.model.architecture import KB
from warpwright.model.fields import Count
from warpwright.model.function import Resources, Target
from warpwright.model.plan import Like, Value, argument, ceil_div, int32s, lift, maximum, minimum, round_up, select
from warpwright.model.planner import Planner
from warpwright.ops.rendering import sibling_kernel
from warpwright.ops.rows.aligned import is_aligned
from warpwright.ops.rows.common import ANY_LENGTH, Problem, RowAlgorithm, by_dtype, packs_in, piece_bytes
from warpwright.ops.scheduled import Scheduled
from warpwright.ops.streaming import PACK_BYTES, WARP, Packs, pack_size, power_of_two
from warpwright.runtime.dtypes import DTYPES

_ROOM = 72 * KB  # for a block's totals, on the smallest GPU
_ROOM_FOR_ACCUMULATORS = 16 * KB
_ROOM_FOR_WARPS = 48 * KB  # if every warp keeps totals of its own
_ROOM_FOR_RING = 208 * KB
_THREADS_PER_SM = 512  # few enough that all the blocks are resident at once, with their totals and registers
_LEAST_ROWS = 4  # that a team takes, so that its totals are small beside its input
_FREE_REGISTERS = 88  # of the 128 that a thread has in a block of 512, for its totals and the pack in hand
_REGISTERS_PER_ARRAY = 8
_USUAL_OWNED = 4
_KEPT_GRAIN = 8  # as in kept_columns.cuh
_WIDEST_FIELD = 8  # bytes


class Down(RowAlgorithm):
    """Each block takes many rows, and keeps a total for each column. It is the one algorithm for `axis=0`."""

    name = "down"
    overlap = True
    folds = True
    owning_threads: ClassVar[int] = 512

    threads: Count = 256
    """The size of a block, for rows that are not aligned or are too long for `owned`."""
    packs: Packs = 2
    """How many loads of 128 bits a thread has in flight for each array, for such rows."""
    owned: Annotated[int, Field(ge=0, le=8)] | None = None
    """How many packs of each aligned row belong to one thread, which keeps their totals in its registers.

    The default is 4, or fewer if the formula has many totals or arrays. With 0, no row is treated as aligned.
    """
    stages: Annotated[int, Field(ge=2, le=4)] = 2
    """How many aligned rows a team has in shared memory, or on the way there."""

    @property
    def blocks_per_sm(self) -> int:
        return max(1, min(3, _THREADS_PER_SM // self.threads))

    @property
    def most_warps(self) -> int:
        return max(self.threads, self.owning_threads if self.owned else 0) // WARP

    def scheduled(self, target: Target) -> Scheduled:
        """The accumulators that update as they go take more arithmetic, which pays only if they save a pass."""
        return min((Scheduled(target.function, online) for online in (False, True)), key=lambda each: len(each.passes))

    def is_useful(self, target: Target) -> bool:
        return True

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        if (self.owned or 0) > (most := self._most_owned(target)):
            yield "owned", f"a thread has room for the totals and stages of {most} packs of this formula. {most} works."

    def settled(self, target: Target) -> Self:
        usual = min(_USUAL_OWNED, self._most_owned(target))
        return self.model_copy(update={"owned": usual if self.owned is None else self.owned})

    def resources(self, target: Target) -> Resources:
        tile = self.threads // WARP, self.threads * self.packs * PACK_BYTES // target.itemsize, ANY_LENGTH
        return Resources(self.threads, _ROOM + _ROOM_FOR_ACCUMULATORS, self.registers_for(self.packs, target), tile)

    def plan(self, p: Planner, target: Target) -> None:
        sizes, scheduled = self.problem(p), self.scheduled(target)
        packs = packs_in(p, sizes.n)
        slots = p.let("slots", packs * PACK_BYTES // p["x"].itemsize)
        self.spend(p, target, sizes, threads=WARP, share=0.8, cached=True)
        if not self.owned:
            return self._stream(p, target, sizes, packs, slots)

        p.note("A block has as many warps as its shared memory has rings for.")
        ring = p.let("ring", by_dtype(p, {dtype: self._bytes_per_warp(target, dtype) for dtype in target.dtypes}))
        room = p.device("shared_per_block") - _ROOM_FOR_ACCUMULATORS
        threads = p.let("threads", minimum(self.owning_threads, room // ring * WARP))
        fits = packs <= threads * self.owned if scheduled.passes else lift(True)
        for each in scheduled.columns:  # every row must have the same values of these
            fits &= p[each.name].stride(1).equals(0)
        with p.when(is_aligned(p, scheduled, sizes.n) & (sizes.rows * packs > 0) & fits):
            self._own(p, target, sizes, packs, threads, ring)
        with p.otherwise():
            self._stream(p, target, sizes, packs, slots)

    def _own(self, p: Planner, target: Target, sizes: Problem, packs: Value, threads: Value, ring: Value) -> None:
        """Launches the kernel of owning.j2."""
        assert self.owned
        scheduled, sm_count = self.scheduled(target), p.device("sm_count")
        parts: Like = 1 if scheduled.passes else p.let("parts", ceil_div(packs, threads * self.owned))
        p.note("Use enough threads to own the row, and enough lanes to move 64 neighbouring bytes together.")
        wanted = p.let("wanted", maximum(ceil_div(packs, parts * self.owned), minimum(packs, 4)))
        lanes = p.let("lanes", select(wanted > WARP, round_up(wanted, WARP), p.call(power_of_two(), wanted, WARP)))
        p.note("There is one block on each SM. Few rows are spread over them all, in whole warps.")
        most = p.let("most", sm_count if scheduled.passes else maximum(1, sm_count // parts))
        height = p.let("height", minimum(threads // lanes, round_up(ceil_div(sizes.rows, most), ceil_div(WARP, lanes))))
        blocks = p.let("blocks", minimum(ceil_div(sizes.rows, height), most))
        partials, kernel = self._partials(p, target, blocks * sizes.n), self.kernel(target)
        shared = p.variable("shared", lanes * height // WARP * ring)
        flags = [self._keep_columns(p, scheduled, lanes, shared)] if scheduled.columns else []
        p.launch(
            sibling_kernel(kernel, "aligned_rows", list(kernel.instances)),
            [p.run.dtype],
            scheduled.arrays(p),
            partials,
            *int32s(sizes.rows, sizes.n, *flags),
            grid=blocks if scheduled.passes else (blocks, parts),
            block=(lanes, height),
            shared=shared,
            overlap=True,
        )
        self._join(p, target, sizes, partials, sizes.n, blocks)

    def _keep_columns(self, p: Planner, scheduled: Scheduled, lanes: Value, shared: Value) -> Value:
        """Adds the room that kept_columns.cuh needs to `shared`. Gives 1 if there is that much, and otherwise 0."""
        p.note("The inputs of shape [n] stay in shared memory, if the rings leave room for them.")
        sizes = functools.reduce(operator.add, (p[each.name].itemsize for each in scheduled.columns))
        kept = p.let("kept", round_up(lanes * (self.owned or 0), _KEPT_GRAIN) * (PACK_BYTES // p["x"].itemsize) * sizes)
        accumulators = 2 * self.most_warps * scheduled.fields * _WIDEST_FIELD
        keeps = p.let("keeps", select(shared + kept + KB + accumulators <= p.device("shared_per_block"), 1, 0))
        p.assign(shared, shared + kept * keeps)
        return keeps

    def _stream(self, p: Planner, target: Target, sizes: Problem, packs: Value, slots: Value) -> None:
        scheduled = self.scheduled(target)
        size = p.let("size", slots * len(scheduled.totals.gathered) * maximum(p["x"].itemsize, 4))
        p.note("A short row goes to a warp or part of one, and a long one to the whole block.")
        lanes = p.variable("lanes", p.call(power_of_two(), ceil_div(packs, self.packs), WARP))
        p.assign(lanes, select(size * (self.threads // lanes) <= _ROOM_FOR_WARPS, lanes, self.threads))
        height = p.let("height", self.threads // lanes)
        p.note("Totals that are too many for shared memory stay in the workspace.")
        fitting = p.let("fitting", (p.device("shared_per_block") - _ROOM_FOR_ACCUMULATORS) // maximum(size * height, 1))
        in_shared = p.let("in_shared", fitting > 0)
        most = p.device("sm_count") * select(in_shared, minimum(fitting, self.blocks_per_sm), self.blocks_per_sm)
        blocks = p.let("blocks", minimum(ceil_div(sizes.rows, height * _LEAST_ROWS), most))
        partials = self._partials(p, target, blocks * slots)
        p.launch(
            self.kernel(target),
            [p.run.dtype],
            scheduled.arrays(p),
            partials,
            *int32s(*sizes, slots, select(in_shared, 1, 0)),
            grid=blocks,
            block=(lanes, height),
            shared=select(in_shared, size * height, 0),
            overlap=True,
        )
        self._join(p, target, sizes, partials, slots, blocks)

    def _partials(self, p: Planner, target: Target, columns: Value) -> Value:
        numbers = columns * len(self.scheduled(target).totals.gathered)
        return argument("pointer", p.scratch("partials", p.sum_dtype(target.dtypes), numbers))

    def _join(self, p: Planner, target: Target, sizes: Problem, partials: Value, slots: Value, blocks: Value) -> None:
        kernel = self.kernel(target)
        p.launch(
            sibling_kernel(kernel, "join", list(kernel.instances)),
            [p.run.dtype],
            self.scheduled(target).arrays(p),
            partials,
            *int32s(sizes.rows, sizes.n, slots, blocks),
            grid=ceil_div(slots, WARP),
            block=(WARP, WARP),
            overlap=True,
        )

    def _total_bytes(self, target: Target, dtype: str) -> int:
        """For the columns of one pack."""
        return pack_size(dtype) * len(self.scheduled(target).totals.gathered) * max(4, DTYPES[dtype].itemsize)

    def _bytes_per_warp(self, target: Target, dtype: str) -> int:
        """Of its ring of stages, through which its totals pass at the end."""
        stages = self.stages * (self.owned or 0) * piece_bytes(target, dtype, pack_size(dtype))
        return WARP * max(stages, self._total_bytes(target, dtype))

    def _most_owned(self, target: Target) -> int:
        scheduled = self.scheduled(target)
        free = max(0, _FREE_REGISTERS - _REGISTERS_PER_ARRAY * (len(scheduled.held) + len(scheduled.element_outputs)))
        in_registers = (4 * free // self._total_bytes(target, dtype) for dtype in target.dtypes)
        pieces = (piece_bytes(target, dtype, pack_size(dtype)) for dtype in target.dtypes)
        return min(*in_registers, *(_ROOM_FOR_RING // (self.stages * self.owning_threads * each) for each in pieces))
