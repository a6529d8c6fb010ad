"""The portable fast path, which also serves decoding: mma.sync on tiles that cp.async fills."""

from typing import Annotated, ClassVar

from pydantic import Field

from warpwright.model.architecture import KB
from warpwright.model.fields import Count
from warpwright.model.function import Resources, Target
from warpwright.model.plan import argument, ceil_div, int32s, maximum, minimum, named, select
from warpwright.model.planner import Planner
from warpwright.ops.attention.common import (
    HEAD_SIZES,
    SMALL_HEAD,
    AttentionAlgorithm,
    align,
    by_size,
    padded_size,
    tile_bytes,
)
from warpwright.ops.attention.formulas import Formulas
from warpwright.ops.packing import LAUNCH
from warpwright.ops.rendering import sibling_kernel
from warpwright.ops.streaming import WARP
from warpwright.runtime.run import round_up

_MMA_ROWS = 16
_QUERY_BYTES = 20  # of the struct Query
_MOST_PARTS = 64
_JOIN_WARPS = 8
MMA_RATE = named(
    "MMA_RATE", 6.4e5, "pairs of a query and a key, times the head size, that an SM takes in a microsecond"
)
_LONE_WARP_RATE = named("LONE_WARP_RATE", 3.2e5, "as MMA_RATE, for blocks of one warp, which share no keys")


class Mma(AttentionAlgorithm):
    """Each warp multiplies its queries with mma.sync, from swizzled tiles of keys and values that cp.async fills.

    The queries of a tile come from all the heads that share its keys. If such tiles are too few to fill the GPU, as in
    decoding, the keys are split between blocks.
    """

    name = "mma"
    unit = "tensor cores"
    has_head_sizes = True
    choices: ClassVar = {"warps": (1, 2, 4, 8), "warp_queries": (16, 32), "keys": (32, 64)}

    warps: Count = 4
    """The size of a block: 1, 2, 4 or 8."""
    warp_queries: Count = 32
    """How many queries a warp takes: 16 or 32. With a head size over 128, it takes 16."""
    keys: Count = 64
    """How many keys a tile has: 32 or 64. It has half as many if the head size is over 128."""
    stages: Annotated[int, Field(ge=2, le=4)] = 2
    """How many tiles of keys and values are in shared memory, or on the way there."""

    @property
    def constants(self) -> dict[str, int]:
        return {"SMALL_HEAD": SMALL_HEAD, "JOIN_WARPS": _JOIN_WARPS, "MOST_PARTS": _MOST_PARTS}

    def queries_at(self, size: int) -> int:
        return self.warps * (self.warp_queries if size <= SMALL_HEAD else _MMA_ROWS)

    def keys_at(self, size: int) -> int:
        return self.keys if size <= SMALL_HEAD else self.keys // 2

    def resources(self, target: Target) -> Resources:
        shared = max(map(self._shared_bytes, HEAD_SIZES))
        return Resources(self.warps * WARP, shared, 255, (self.queries_at(SMALL_HEAD), self.keys), self.stages)

    def plan(self, p: Planner, target: Target) -> None:
        sizes, sm_count = self.problem(p), p.device("sm_count")
        align(p, "q", "k", "v")
        size, threads = padded_size(p, sizes), self.warps * WARP
        height, width = p.let("height", by_size(size, self.queries_at)), p.let("width", by_size(size, self.keys_at))
        shared = p.let("shared", by_size(size, self._shared_bytes))
        kv_heads = p.let("kv_heads", sizes.batches * sizes.heads // sizes.group)
        tiles = p.let("tiles", kv_heads * ceil_div(sizes.m * sizes.group, height))
        p.note("If the tiles cannot fill the GPU, each block takes a part of the keys, and a second kernel joins them.")
        resident = p.let("resident", minimum((p.device("shared_per_block") + KB) // (shared + KB), 256 // threads))
        wanted = p.let("wanted", minimum(sm_count * resident // tiles, ceil_div(sizes.n, width), _MOST_PARTS))
        parts = p.let("parts", maximum(1, wanted))
        pairs = p.let("pairs", ceil_div(tiles * parts, sm_count) * height * ceil_div(sizes.n, parts))
        reading = p.let("reading", 4 * kv_heads * sizes.n * sizes.head_size / p.device("bandwidth"))
        rate = MMA_RATE if self.warps > 1 else _LONE_WARP_RATE
        p.spend(LAUNCH * select(parts > 1, 2, 1) + maximum(pairs * size / rate, reading))

        partials = p.scratch("partials", "f32", select(parts > 1, parts, 0), sizes.queries, size + 2)
        arguments = [Formulas(target.function).arrays(p), sizes.passed(p), argument("tensor", partials), *int32s(parts)]
        kernel = self.kernel(target)
        p.launch(
            kernel, [p.run.dtype, size], *arguments, grid=(tiles, parts), block=threads, shared=shared, overlap=True
        )
        with p.when(parts > 1):
            join = sibling_kernel(kernel, "join", [(dtype,) for dtype in target.dtypes])
            grid, warps = (sizes.queries, ceil_div(size, 2 * WARP)), ceil_div(parts, _MOST_PARTS // _JOIN_WARPS)
            p.launch(join, [p.run.dtype], *arguments, *int32s(size), grid=grid, block=(WARP, warps), overlap=True)

    def _shared_bytes(self, size: int) -> int:
        queries = self.queries_at(size)
        return tile_bytes(queries + 2 * self.stages * self.keys_at(size), size) + round_up(queries * _QUERY_BYTES, 128)
