"""The quantised product for every GPU."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from warpwright.model.fields import Sizes2
from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import argument, ceil_div, int32s, maximum, named
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm.common import problem
from warpwright.ops.gemm.rung import tensor_core_peak
from warpwright.ops.packing import LAUNCH
from warpwright.ops.quantised import common
from warpwright.ops.quantised.formats import DEPTH, Formats
from warpwright.ops.rendering import template_of, variant_kernel

_THREADS = 128
_PADDING = 16  # bytes after each line
_WIDENING = named("WIDENING", 96, "the multiply-adds in whose time a warp reads and widens one value; an estimate")
_STEP_WAIT = named("STEP_WAIT", 0.4, "microseconds that a step along K takes at least; an estimate")


class Mma(Algorithm):
    """cp.async brings the narrow values as they are. Warps widen them in registers, and scale each block's product."""

    name = "mma"
    unit = "tensor cores"

    tile: Sizes2 = (64, 64)
    """The block's rows and columns of the result. Each of its four warps takes a quarter of the columns."""
    stages: Annotated[int, Field(ge=2, le=8)] = 3
    """How many stages the ring has. Each is 128 deep."""

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if self.tile[0] not in (16, 32, 64) or self.tile[1] not in (32, 64):
            rule = "a tile has 16, 32 or 64 rows, and 32 or 64 columns"
            yield "tile", f"{rule}; {list(self.tile)} has not. [64, 64] works."

    def resources(self, target: Target) -> Resources:
        b_line = DEPTH // 2 if Formats.of(target.function).is_packed else DEPTH
        stage = self.tile[0] * (DEPTH * target.itemsize + _PADDING) + self.tile[1] * (b_line + _PADDING)
        return Resources(_THREADS, self.stages * stage, 255, (*self.tile, DEPTH), self.stages)

    def plan(self, p: Planner, target: Target) -> None:
        tile_m, tile_n = map(p.parameter, ("tile_m", "tile_n"), self.tile)
        (batches, m, n, k), shared = problem(p), self.resources(target).shared_bytes
        tiles = p.let("tiles", batches * ceil_div(m, tile_m) * ceil_div(n, tile_n))
        work = p.let("work", (tile_m * tile_n + (4 * tile_m + tile_n) * _WIDENING / 4) * DEPTH)
        step = p.let("step", ceil_div(tiles, p.device("sm_count")) * work / p.call(tensor_core_peak()))
        p.spend(LAUNCH + ceil_div(k, DEPTH) * maximum(step, _STEP_WAIT) + k * (m + n) / p.device("bandwidth"))

        # cp.async touches all 16 bytes of a chunk, even when it keeps fewer.
        a, (b,), *_ = common.k_major_operands(p, target, whole_chunks=True)
        values = {"algorithm": self, "formats": Formats.of(target.function), "shared_bytes": shared}
        kernel = variant_kernel(target, template_of(self), "gemm", [(dtype,) for dtype in target.dtypes], **values)
        p.launch(
            p.own_kernel("gemm", kernel),
            [p.run.dtype],
            *(argument("tensor", each) for each in (a, b)),
            *common.scales(p, target),
            epilogue(p, target),
            *int32s(m, n, k),
            grid=tiles,
            block=_THREADS,
            shared=p.parameter("shared", shared),
        )
