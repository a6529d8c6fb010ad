"""Hopper's two rungs: a producer that loads by TMA, and consumers that multiply by wgmma."""

from collections.abc import Iterable
from typing import ClassVar

from warpwright.model.architecture import KB
from warpwright.model.fields import Count
from warpwright.model.function import Resources, Target
from warpwright.model.plan import Like, argument, ceil_div, int32s, maximum, minimum, named, round_up
from warpwright.model.planner import Planner
from warpwright.ops.attention.common import (
    HEAD_SIZES,
    L2_SHARE,
    LINE,
    SMALL_HEAD,
    AttentionAlgorithm,
    align,
    by_size,
    padded_size,
    tile_bytes,
)
from warpwright.ops.attention.formulas import Formulas
from warpwright.ops.packing import LAUNCH

_WARPGROUP, _ITS_QUERIES = 128, 64
_STAGES = 2
WGMMA_RATE = named("WGMMA_RATE", 1.2e6, "pairs of a query and a key, times the head size, in an SM's microsecond")


def wgmma_headers(target: Target, rows: Iterable[int]) -> list[str]:
    """Those of the wgmmas that multiply with so many rows of a tile, and that add such rows up."""
    widths = [*(f"n{each}" for each in rows), *(f"n{size}_from_registers" for size in HEAD_SIZES)]
    return sorted({f"ptx/wgmma/{dtype}_{width}.cuh" for dtype in target.dtypes for width in widths})


class Wgmma(AttentionAlgorithm):
    """A producer warp loads tiles by TMA, and two consumer warpgroups multiply them with wgmma, one step at a time."""

    name = "wgmma"
    capabilities = (90,)
    unit = "tensor cores"
    has_head_sizes = True
    choices: ClassVar = {"keys": (64, 96, 128, 144, 160, 176), "wide_keys": (48, 64, 80), "narrow_consumers": (2, 3)}

    keys: Count = 128
    """How many keys a tile has: 64, 96, 128, 144, 160 or 176."""
    wide_keys: Count = 64
    """The same for a head size over 128: 48, 64 or 80."""
    narrow_consumers: Count = 2
    """How many warpgroups multiply if the head size is at most 64: 2 or 3. Larger heads have 2."""

    @property
    def slowness(self) -> float:
        return 1.15

    @property
    def constants(self) -> dict[str, int]:
        return {"SMALL_HEAD": SMALL_HEAD, "STAGES": _STAGES}

    def keys_at(self, size: int) -> int:
        return self.keys if size <= SMALL_HEAD else self.wide_keys

    def consumers_at(self, size: int) -> int:
        return self.narrow_consumers if size <= HEAD_SIZES[0] else 2

    def headers(self, target: Target) -> list[str]:
        return wgmma_headers(target, map(self.keys_at, HEAD_SIZES))

    def resources(self, target: Target) -> Resources:
        shared = max(map(self._shared_bytes, HEAD_SIZES))
        return Resources(3 * _WARPGROUP, shared, 168, (2 * _ITS_QUERIES, self.keys), _STAGES)

    def plan(self, p: Planner, target: Target) -> None:
        sizes, sm_count = self.problem(p), p.device("sm_count")
        align(p, "q", "k", "v")
        size = padded_size(p, sizes)
        width = p.let("width", by_size(size, self.keys_at))
        consumers = p.let("consumers", by_size(size, self.consumers_at))
        height = p.let("height", consumers * _ITS_QUERIES)
        tiles = p.let("tiles", sizes.batches * sizes.heads * ceil_div(sizes.m, height))
        pairs = p.let("pairs", ceil_div(tiles, sm_count) * height * round_up(sizes.n, width))
        p.spend(2 * LAUNCH + pairs * size / WGMMA_RATE * self.slowness)

        p.note("Heads run in bands whose keys and values stay in L2. Blocks draw their next tile from a counter.")
        in_l2 = p.let("in_l2", p.device("l2_bytes") // (L2_SHARE * 4 * maximum(sizes.n, 1) * size))
        band = p.let("band", minimum(maximum(in_l2, 1) * sizes.group, sizes.batches * sizes.heads))
        counter = p.scratch("counter", "i32", 1)
        p.zero(counter)
        boxes: dict[str, Like] = {"q": height, "k": width, "v": width}
        maps = argument("aggregate", *(argument("tensor_map", p[name], rows, LINE) for name, rows in boxes.items()))
        p.launch(
            self.kernel(target),
            [p.run.dtype, size],
            maps,
            Formulas(target.function).arrays(p),
            sizes.passed(p),
            argument("pointer", counter),
            *int32s(band),
            grid=minimum(tiles, sm_count),
            block=(1 + consumers) * _WARPGROUP,
            shared=by_size(size, self._shared_bytes),
        )

    def _shared_bytes(self, size: int) -> int:
        return tile_bytes(self.consumers_at(size) * _ITS_QUERIES + 2 * _STAGES * self.keys_at(size), size) + KB


class Overlapped(Wgmma):
    """As `wgmma`, and the softmax of one tile runs while the tensor cores multiply others."""

    name = "overlapped"

    @property
    def slowness(self) -> float:
        return 1.0
