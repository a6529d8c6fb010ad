"""What the rungs of the ladder share: one block for each tile, a search for values that work, and the cost."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from warpwright.model.architecture import KB, REGISTERS_PER_SM
from warpwright.model.function import Algorithm, Target
from warpwright.model.plan import Kernel, Like, Procedure, Value, ceil_div, int32s, maximum, minimum, named, select
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm import common
from warpwright.ops.packing import LAUNCH
from warpwright.ops.rendering import template_of, variant_kernel

POWERS_OF_TWO = tuple(2**i for i in range(10))
MOST_SUM_REGISTERS = 128  # of a thread's 255; fragments, addresses and the epilogue need the rest

_MOST_PROMISED_BLOCKS = 3  # in launch bounds; more would make small blocks spill for little gain
CYCLES_PER_MICROSECOND = named("CYCLES_PER_MICROSECOND", 1750, "an SM's clock under load")
_FINISHING = named("FINISHING", 1e-4, "microseconds for a block to write one element of its tile")


class Rung(Algorithm):
    """Each block computes one tile of the result."""

    dtypes: ClassVar[tuple[str, ...]] = ("f64", "f32", "tf32", "f16", "bf16")
    efficiency: ClassVar[float]
    """The share of its unit's peak that it reaches on a full GPU. This and `wait` are fitted to an H100."""
    wait: ClassVar[float]
    """The microseconds for which a block stalls at each step along K, unless its neighbours cover for it."""

    def share_of_peak(self, target: Target) -> float:
        """The efficiency with these parameters."""
        return self.efficiency

    def broken_rules(self, target: Target) -> Iterator[tuple[str, str]]:
        """Keys and what is wrong with them, once settled. A rule may count on those before it."""
        raise NotImplementedError

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if broken := next(self.settled(target).broken_rules(target), None):
            key, reason = broken
            yield key, f"{reason}."

    def blocks_per_sm(self, target: Target) -> int:
        """As many as the registers allow, on the GPUs with the fewest threads."""
        threads, _, registers, *_ = self.resources(target)
        threads = 32 * math.ceil(threads / 32)
        return max(1, min(REGISTERS_PER_SM // (threads * 8 * math.ceil(registers / 8)), 1536 // threads, 16))

    def peak(self, p: Planner) -> Value:
        """The multiply-adds that one SM's unit does in a microsecond."""
        return p.call(tensor_core_peak() if self.unit == "tensor cores" else _cuda_core_peak())

    def kernel(self, target: Target, layouts: Sequence[str], **values: Any) -> Kernel:
        """With `layouts`, it is a template over which operands are K-major."""
        pairs: Sequence[tuple[bool, ...]] = common.k_major(layouts)
        instances: list[tuple[str | int | bool, ...]]
        instances = [(dtype, *pair) for dtype in target.dtypes for pair in pairs or [()]]
        values = {"splits": False, "algorithm": self, "shared_bytes": self.resources(target).shared_bytes, **values}
        values["blocks_per_sm"] = min(self.blocks_per_sm(target), _MOST_PROMISED_BLOCKS)
        return variant_kernel(target, template_of(self), "gemm", instances, **values)

    def estimate(self, p: Planner, target: Target) -> tuple[common.Problem, Value]:
        """Spends the kernel's time, and returns the sizes and the number of tiles."""
        sizes, resources = common.problem(p), self.resources(target)
        tile_m, tile_n, tile_k = map(p.parameter, ("tile_m", "tile_n", "tile_k"), resources.tile)
        tiles = p.let("tiles", sizes.batches * ceil_div(sizes.m, tile_m) * ceil_div(sizes.n, tile_n))

        p.note("The busiest SM is limited by its arithmetic, or by memory's latency if it holds too few blocks.")
        turns = p.let("turns", ceil_div(tiles, p.device("sm_count")))
        fitting = (p.device("shared_per_block") + KB) // (p.parameter("shared", resources.shared_bytes) + KB)
        resident = p.let(
            "resident", maximum(1, minimum(p.parameter("most_blocks", self.blocks_per_sm(target)), fitting))
        )
        share = p.parameter("share_of_peak", round(self.share_of_peak(target), 4))
        working = p.let("working", tile_m * tile_n * tile_k / (share * self.peak(p)))
        stalled = working + p.parameter("stall_microseconds", self.wait)
        step = p.let("step", maximum(turns * working, ceil_div(turns, resident) * stalled))
        p.spend(LAUNCH + ceil_div(sizes.k, tile_k) * step + turns * tile_m * tile_n * _FINISHING)
        elements = sizes.batches * (sizes.k * (sizes.m + sizes.n) + sizes.m * sizes.n)
        p.spend(elements * target.itemsize / p.device("bandwidth"))
        return sizes, tiles

    def launch(
        self,
        p: Planner,
        target: Target,
        estimated: tuple[common.Problem, Value],
        operands: Sequence[Value],
        layouts: Sequence[str] = (),
        k_major: Sequence[Like] = (),
        **values: Any,
    ) -> None:
        (sizes, tiles), resources = estimated, self.resources(target)
        p.launch(
            p.own_kernel("gemm", self.kernel(target, layouts, **values)),
            [p.run.dtype, *k_major],
            *operands,
            epilogue(p, target),
            *int32s(sizes.m, sizes.n, sizes.k),
            grid=tiles,
            block=p.parameter("threads", resources.threads),
            shared=p.row("shared"),
        )


def sum_bytes(target: Target) -> int:
    """The size of the widest sum."""
    return 8 if "f64" in target.dtypes else 4


@functools.cache
def _cuda_core_peak() -> Procedure:
    p = Planner("cuda_core_peak", "About how many multiply-adds one SM's CUDA cores do in a microsecond.", {})
    capability = p.let("capability", p.device("capability"))
    with p.when(p.run.dtype.equals("f64")):
        has_fast_f64 = p.let("has_fast_f64", capability.equals(90) | capability.equals(100))
        p.give(select(capability.equals(80), 32, select(has_fast_f64, 64, 2)) * CYCLES_PER_MICROSECOND)
    p.give(select(capability.equals(80), 64, 128) * CYCLES_PER_MICROSECOND)
    return p.procedure()


@functools.cache
def tensor_core_peak() -> Procedure:
    p = Planner("tensor_core_peak", "About how many multiply-adds one SM's mma.sync does in a microsecond.", {})
    capability = p.let("capability", p.device("capability"))
    p.note("On sm_90, mma.sync reaches about two thirds of the rate of wgmma. FP8 is counted as 16 bits.")
    is_large = capability.equals(90) | capability.equals(100)
    per_cycle = p.let("per_cycle", select(capability.equals(80), 1024, select(is_large, 1350, 256)))
    is_wide = p.run.dtype.equals("f32") | p.run.dtype.equals("tf32")
    p.give(select(is_wide, per_cycle // 2, per_cycle) * CYCLES_PER_MICROSECOND)
    return p.procedure()
