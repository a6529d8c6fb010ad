"""The backward pass that every GPU runs."""

from collections.abc import Sequence

from warpwright.model.architecture import KB
from warpwright.model.function import Resources, Target
from warpwright.model.plan import Like, ceil_div, int32s
from warpwright.model.planner import Planner
from warpwright.ops.attention.backward.common import KEYS, KEYS_AND_VALUES, QUERIES, VALUES, BackwardAlgorithm
from warpwright.ops.attention.common import HEAD_SIZES, SMALL_HEAD, by_size, padded_size, tile_bytes
from warpwright.ops.attention.mma import MMA_RATE

_THREADS = 128
_OWN = 64  # 16 for each warp


class Mma(BackwardAlgorithm):
    """Each warp adds up the gradients of 16 keys or queries with mma.sync, from swizzled tiles that cp.async fills."""

    name = "mma"

    @property
    def own_rows(self) -> int:
        return _OWN

    @property
    def constants(self) -> dict[str, int]:
        return super().constants | {"THREADS": _THREADS}

    def templates(self, target: Target) -> Sequence[tuple[int, ...]]:
        return [
            (size, _passing(size), goal)
            for size in HEAD_SIZES
            for goal in (QUERIES, *([KEYS_AND_VALUES] if size <= SMALL_HEAD else [KEYS, VALUES]))
        ]

    def resources(self, target: Target) -> Resources:
        return Resources(_THREADS, max(map(_shared_bytes, HEAD_SIZES)), 255, (_OWN, _OWN), 2)

    def plan(self, p: Planner, target: Target) -> None:
        sizes = self.problem(p)
        size = padded_size(p, sizes)
        made = self.prepare(p, target, sizes, size, MMA_RATE)
        passing, shared = p.let("passing", by_size(size, _passing)), p.let("shared", by_size(size, _shared_bytes))

        def launch(goal: int, blocks: Like) -> None:
            arguments = made.arrays, made.sizes, made.prepared, *int32s(made.band)
            template: list[Like] = [p.run.dtype, size, passing, goal]
            p.launch(self.kernel(target), template, *arguments, grid=blocks, block=_THREADS, shared=shared)

        p.note("The last template argument is the goal. A large head's keys and values get a launch each.")
        key_tiles = p.let("key_tiles", sizes.batches * sizes.heads // sizes.group * ceil_div(sizes.n, _OWN))
        with p.when(size <= SMALL_HEAD):
            launch(KEYS_AND_VALUES, key_tiles)
        with p.otherwise():
            launch(KEYS, key_tiles)
            launch(VALUES, key_tiles)
        launch(QUERIES, sizes.batches * sizes.heads * ceil_div(sizes.m, _OWN))
        self.finish(p, target, made)


def _passing(size: int) -> int:
    """Registers limit the rows of a passing tile, and for the largest head so do the smaller GPUs' shared memories."""
    return 32 if size <= SMALL_HEAD else 16


def _shared_bytes(size: int) -> int:
    return tile_bytes(2 * _OWN + 4 * _passing(size), size) + 2 * KB
