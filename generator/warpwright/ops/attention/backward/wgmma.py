"""The backward pass on Hopper."""

from collections.abc import Sequence
from typing import ClassVar

from warpwright.model.architecture import KB
from warpwright.model.fields import Count
from warpwright.model.function import Resources, Target
from warpwright.model.plan import Like, argument, int32s
from warpwright.model.planner import Planner
from warpwright.ops.attention.backward.common import SUMMARY_WORDS, BackwardAlgorithm
from warpwright.ops.attention.backward.slopes import shares_of
from warpwright.ops.attention.common import HEAD_SIZES, LINE, by_size, padded_size
from warpwright.ops.attention.hopper import WGMMA_RATE, wgmma_headers

_OWN = 128  # 64 for each of two consumers
_THREADS = 384
_TILE_BYTES = 226 * KB
_OF_LARGE_HEADS = {192: 80, 256: 48}  # the most passing rows of which shared memory holds two stages
_KEYS_BESIDE_INPUTS = 48  # the inputs' gradients take many registers


class Wgmma(BackwardAlgorithm):
    """A producer warp loads by TMA, and two consumer warpgroups add up the gradients of keys, and then of queries."""

    name = "wgmma"
    capabilities = (90,)
    choices: ClassVar = {"queries": (32, 48, 64, 80), "narrow_queries": (64, 80, 96, 112), "keys": (64, 80, 96, 128)}

    queries: Count = 64
    """How many queries pass a block's keys at a time, if the head size is over 64 and at most 128: 32, 48, 64 or 80."""
    narrow_queries: Count = 112
    """The same for a head size of at most 64: 64, 80, 96 or 112."""
    keys: Count = 128
    """How many keys pass a block's queries at a time, if the head size is at most 128: 64, 80, 96 or 128."""

    @property
    def own_rows(self) -> int:
        return _OWN

    @property
    def constants(self) -> dict[str, int]:
        return super().constants | {"TILE_BYTES": _TILE_BYTES}

    def queries_at(self, size: int) -> int:
        return _OF_LARGE_HEADS.get(size, self.narrow_queries if size == HEAD_SIZES[0] else self.queries)

    def keys_at(self, target: Target, size: int) -> int:
        return _KEYS_BESIDE_INPUTS if shares_of(target.function) else _OF_LARGE_HEADS.get(size, self.keys)

    def templates(self, target: Target) -> Sequence[tuple[int, ...]]:
        return [(size, self.queries_at(size), self.keys_at(target, size)) for size in HEAD_SIZES]

    def headers(self, target: Target) -> list[str]:
        return wgmma_headers(target, [rows for _, *passing in self.templates(target) for rows in passing])

    def resources(self, target: Target) -> Resources:
        return Resources(_THREADS, _TILE_BYTES + KB, 168, (_OWN, _OWN), 2)

    def plan(self, p: Planner, target: Target) -> None:
        sizes = self.problem(p)
        size = padded_size(p, sizes)
        made = self.prepare(p, target, sizes, size, WGMMA_RATE)

        p.note("Blocks stay on their SMs, and draw their work from the counters.")
        queries = p.let("queries", by_size(size, self.queries_at))
        keys = p.let("keys", by_size(size, lambda each: self.keys_at(target, each)))
        passing: dict[str, Like] = {"q": queries, "d_out": queries, "k": keys, "v": keys}
        boxes = [*((name, _OWN) for name in passing), *passing.items()]
        maps = [argument("tensor_map", p[name], rows, LINE) for name, rows in boxes]
        p.launch(
            self.kernel(target),
            [p.run.dtype, size, queries, keys],
            argument("aggregate", *maps, argument("tensor_map", made.summaries, queries // 8, SUMMARY_WORDS)),
            made.arrays,
            made.sizes,
            made.prepared,
            argument("pointer", made.counters),
            *int32s(made.band),
            grid=p.device("sm_count"),
            block=_THREADS,
            shared=_TILE_BYTES + KB,
        )
        self.finish(p, target, made)
