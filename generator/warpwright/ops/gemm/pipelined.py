"""The fast products for every GPU. Each has a ring of stages that cp.async fills, and may split K between blocks."""

from collections.abc import Sequence
from random import Random
from typing import Annotated, ClassVar, NamedTuple, Self

from pydantic import Field

from warpwright.model.architecture import KB
from warpwright.model.function import Target
from warpwright.model.plan import (
    Cell,
    Instance,
    Table,
    Value,
    argument,
    ceil,
    floor,
    int32_members,
    int32s,
    maximum,
    minimum,
    named,
    select,
    soft_maximum,
)
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm import common
from warpwright.ops.gemm.rung import sum_bytes
from warpwright.ops.gemm.warps import WarpRung
from warpwright.ops.rendering import sibling_kernel
from warpwright.runtime.table import Row

_SPLITS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64)
_REDUCE_THREADS = 128
_LEAST_STEPS = named("LEAST_STEPS", 4, "the fewest steps along K that pay for a part of their own")
# These, and each algorithm's efficiency and load cost, are a least-squares fit to an H100's timings of up to nine tiles
# and three splits on 64 random shapes. The efficiency is that of an SM with warps to spare, so it may exceed 1.
_SETTING_OUT = named("SETTING_OUT", 2.85, "microseconds to launch a product and to fill its first stage")
LOADING = named("LOADING", 0.78, "microseconds for which a stage's copies are in flight")
_IDLE_WARPS = named("IDLE_WARPS", 2.18, "the number of warps with which an SM would reach half of its rate")
_FETCHING = named("FETCHING", 1.3e-5, "microseconds in which an SM gets one byte from L2")
_STREAMING = named("STREAMING", 0.9, "the share of the memory's bandwidth that a product's loads and stores reach")
STORING = named("STORING", 9e-5, "microseconds for a block to write one element of its tile")
_ADDING_UP = named("ADDING_UP", 1.05, "microseconds that the kernel which adds up the parts takes at least")


class _Counts(NamedTuple):
    """Columns with the number of tiles, of those that remain when each SM has as many, and of the parts of each."""

    tiles: Value
    left_over: Value
    parts: Value


class Pipelined(WarpRung):
    """cp.async fills a ring of stages, and fragments are loaded one slice ahead."""

    fragment_sets: ClassVar[int] = 2
    through_registers: ClassVar[bool] = False

    stages: Annotated[int, Field(ge=2, le=16)] = 3
    """How many stages the ring has."""
    split: Annotated[int, Field(ge=1, le=_SPLITS[-1])] = 1
    """The most parts into which K is split, for the tiles that are left over when every SM has as many."""

    def stage_count(self) -> int:
        return self.stages

    def unrolls_laps(self, target: Target) -> bool:
        """Whether the main loop is unrolled over the stages, which saves instructions and costs registers."""
        return False

    def summary(self) -> tuple[str, str]:
        return self.name, f"Launches the tile of `{self.name}`, and the split of K, that should be fastest."

    def samples(self, target: Target, random: Random, most_kernels: int | None) -> list[list[Self]]:
        splits = _SPLITS[0], random.choice(_SPLITS[1:-1]), _SPLITS[-1]
        return [[self.pinned({"split": each}) for each in splits]] if "split" in self.open else []

    def candidate(self, target: Target, candidates: Sequence[Row]) -> Row:
        return {**candidates[0], "split": self.split}

    def plan(self, p: Planner, target: Target) -> None:
        _, m, n, k = sizes = common.problem(p)
        splits = _SPLITS if "split" in self.open else (self.split,)
        kernels = Table.of(target.name, [self._row(target, splits[-1] > 1)])
        p.offer([[kernels, Table("splits", ("split",), tuple((each,) for each in splits))]])
        counts = self._choose(p, target, sizes)
        tiles, parts = p.let("count", p.taken(counts.tiles)), p.let("split", p.taken(counts.parts))
        p.settle(split=parts)

        tensors, k_major = self.operands(p, target)
        arrays, blocks, further = p.let("arrays", epilogue(p, target)), tiles, []
        if splits[-1] > 1:
            real = p.sum_dtype(target.dtypes)
            cut = p.let("cut", select(parts > 1, p.taken(counts.left_over), 0))
            sums = p.scratch("sums", real, cut * parts * common.products(target), p.row("tile_m"), p.row("tile_n"))
            members = argument("tensor", sums), int32_members(whole=tiles - cut, parts=parts)
            blocks, further = tiles + cut * (parts - 1), [p.let("cutting", argument("aggregate", *members))]
        template, arguments = [p.run.dtype, *k_major], (*tensors, arrays, *int32s(m, n, k), *further)
        p.launch(
            "gemm", template, *arguments, grid=blocks, block=p.row("threads"), shared=p.row("shared"), overlap=True
        )
        if further:
            grid = p.row("tile_m") * p.row("tile_n") * sums.itemsize // (16 * _REDUCE_THREADS), cut
            p.launch(
                "reduce", [p.run.dtype], arrays, *int32s(m, n), *further, grid=grid, block=_REDUCE_THREADS, overlap=True
            )

    def _row(self, target: Target, splits: bool) -> dict[str, Cell]:
        resources = self.resources(target)
        kernel = self.kernel(target, self.layouts(target), splits=splits, reduce_threads=_REDUCE_THREADS)
        row: dict[str, Cell] = {"gemm": Instance(kernel)}
        if splits:
            row["reduce"] = Instance(sibling_kernel(kernel, "reduce", [(dtype,) for dtype in target.dtypes]))
        row |= dict(zip(("tile_m", "tile_n", "tile_k"), resources.tile, strict=True))
        row |= {"stages": self.stages, "threads": resources.threads, "shared": resources.shared_bytes}
        return row | {"most_blocks": self.blocks_per_sm(target), "share_of_peak": round(self.share_of_peak(target), 4)}

    def _choose(self, p: Planner, target: Target, sizes: common.Problem) -> _Counts:
        """Takes the cheapest candidate."""
        (batches, m, n, k), column, sms = sizes, p.column, p.device("sm_count")
        products, itemsize, bandwidth = common.products(target), p["a"].itemsize, p.device("bandwidth")
        tile_m, tile_n, tile_k = column("tile_m"), column("tile_n") * products, column("tile_k")
        p.note("No candidate beats the memory or the arithmetic, so a slower algorithm is turned down here.")
        memory = p.let("memory", batches * (k * (m + products * n) + m * n) * itemsize / (_STREAMING * bandwidth))
        peak = p.let("peak", self.peak(p))
        least = p.let("least", maximum(memory, batches * products * m / (sms * peak) * n * k))
        p.spend(_SETTING_OUT + least)

        p.note("Split the tiles that are left over, as far as all their parts can run at once. Leave no part empty.")
        fitting = p.let("fitting", floor((p.device("shared_per_block") + KB) / (column("shared") + KB)))
        resident = p.let("resident", maximum(1, minimum(column("most_blocks"), fitting)))
        tiles = p.let("tiles", batches * ceil(m / tile_m) * ceil(n / column("tile_n")))
        rounds, all_steps = p.let("rounds", ceil(tiles / sms) - 1), p.let("all_steps", ceil(maximum(k, 1) / tile_k))
        left_over = p.let("left_over", tiles - rounds * sms)
        room = p.let("room", minimum(sms * resident / left_over, all_steps / _LEAST_STEPS))
        parts = p.let("parts", ceil(all_steps / ceil(all_steps / maximum(floor(minimum(room, column("split"))), 1))))

        p.note(
            "Each of the busiest SM's steps waits for the arithmetic, for L2, for its copies to land, or for memory."
        )
        turns = p.let("turns", rounds + ceil(left_over * parts / sms))
        steps = p.let("steps", rounds * all_steps + (turns - rounds) * ceil(all_steps / parts))
        together = p.let("together", minimum(steps / ceil(all_steps / select(rounds > 0, 1, parts)), resident))
        rate = p.let("rate", peak * column("share_of_peak") / (1 + _IDLE_WARPS / (together * column("threads") / 32)))
        fetching = p.let("fetching", (tile_m + tile_n) * tile_k * (itemsize * _FETCHING))
        waiting = p.let("waiting", LOADING / (together * (column("stages") - 1)))
        area = p.let("area", tile_m * tile_n)
        step = p.let("step", soft_maximum(area * tile_k / rate, fetching, waiting, memory / steps))
        moved = left_over * parts * area * (sum_bytes(target) / (_STREAMING * bandwidth))
        adding = p.let("adding", (parts > 1) * (_ADDING_UP + moved))
        p.take_cheapest(select(fitting < 1, 1e9, steps * step + turns * area * STORING + adding - least))
        return _Counts(tiles, left_over, parts)
