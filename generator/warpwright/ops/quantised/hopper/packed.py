"""The product of 16-bit values and packed 4-bit weights on Hopper."""

from typing import ClassVar

from warpwright.model.function import Target
from warpwright.model.plan import Like, Value, argument, ceil, maximum, minimum, named, select, soft_maximum
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import Problem
from warpwright.ops.gemm.hopper import launching
from warpwright.ops.gemm.hopper.fitting import Fit, fit
from warpwright.ops.gemm.rung import CYCLES_PER_MICROSECOND
from warpwright.ops.headers import wgmma_header
from warpwright.ops.packing import LAUNCH
from warpwright.ops.quantised.formats import DEPTH, Formats
from warpwright.ops.quantised.hopper.base import Quantised

# The first is read from an H100's timings. The others are worked out from the instructions and the data sheet.
_UNPACKING = named("UNPACKING", 600, "the cycles in which a warpgroup waits for a stage and unpacks it")
_ALONE = named("ALONE", 5, "the cycles that each row adds to that, for its MMAs and its scaling")
_MMAS = named("MMAS", 4.4, "the cycles for which a warpgroup holds the tensor cores, for each row of a stage")
_L2_BYTES = named("L2_BYTES", 36, "the bytes that an SM gets from L2 in a cycle, when all are asking")
_FINISHING_ROW = named("FINISHING_ROW", 0.015, "microseconds in which a block writes one row of its tile")
_IN_CLUSTER = named("IN_CLUSTER", 1.2, "microseconds in which a cluster adds up a split tile")
_IN_WORKSPACE = named("IN_WORKSPACE", 2.5, "and those of the kernel that adds it up from the workspace")
_CLUSTERING = named("CLUSTERING", 0.25, "microseconds that a cluster adds to a launch")


class Unpacking(Quantised):
    """Swaps the operands, so that warps can unpack the weights into the registers from which wgmma reads them."""

    name = "unpacking"
    dtypes = ("f16", "bf16")
    heights = (64, 128)
    default_tile = (128, 64)
    always_promotes = True
    may_split = True
    grain = 16
    tiles: ClassVar = {True: ((64, 16), (128, 16), (128, 32), (128, 64), (128, 96), (128, 128))}

    def refusal(self, formats: Formats) -> str | None:
        return None if formats.is_packed and formats.a is None else "a of f16 or bf16, and b of i4"

    def most_sums(self, target: Target) -> int:
        """A stage's unpacked weights take 32 registers, and its packed ones 8."""
        return super().most_sums(target) - 40

    def wgmma_headers(self, target: Target, width: int | None) -> list[str]:
        widths = [each.width for each in self.shapes(target)]
        return [wgmma_header(dtype, each, from_registers=True) for dtype in target.dtypes for each in widths]

    def map_of_b(self, view: Value, k_major: Value, rows: Like, depth: Like, sharers: Like, target: Target) -> Value:
        """The one that PackedTile::load expects."""
        return argument("tensor_map", view, rows // sharers, DEPTH // 2)  # type: ignore[operator]

    def choose(self, p: Planner, target: Target, sizes: Problem, feed: launching.Feed) -> Fit:
        (batches, m, n, k), column, fitted = sizes, p.column, fit(p, sizes)
        height, width = column("height"), column("width")
        with p.scoring(*sizes):
            p.note("A step waits for the tensor cores, for one warpgroup's own work, or for L2.")
            a_bytes, b_bytes = minimum(width, m) * (2 * DEPTH), height * (DEPTH // 2)
            loading = p.let(
                "loading", (a_bytes / column("cluster_height") + b_bytes / column("cluster_width")) / _L2_BYTES
            )
            cycles = p.let("cycles", maximum(height / 64 * width * _MMAS, _UNPACKING + width * _ALONE, loading))
            steps = p.let("steps", ceil(k / column("depth")))
            turns = p.let("turns", fitted.full_waves * steps + ceil(steps / fitted.parts))
            writing = p.let("writing", (fitted.full_waves + 1) * width * _FINISHING_ROW)
            memory = p.let("memory", (n * k / 2 + 2 * batches * m * (n + k)) / p.device("bandwidth"))
            adding = p.let("adding", (fitted.parts > 1) * select(column("cluster_k") > 1, _IN_CLUSTER, _IN_WORKSPACE))
            working = soft_maximum(turns * cycles / CYCLES_PER_MICROSECOND, memory)
            p.take_cheapest(LAUNCH + (fitted.blocks > 1) * _CLUSTERING + working + writing + adding)
        return fitted
