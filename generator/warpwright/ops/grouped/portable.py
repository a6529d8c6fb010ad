"""What the grouped products on mma.sync share."""

from collections.abc import Iterator
from typing import Self

from warpwright.model.function import Target
from warpwright.model.plan import Like, Value, ceil, maximum, named, soft_maximum
from warpwright.model.planner import Planner
from warpwright.ops.gemm import common
from warpwright.ops.gemm.pipelined import LOADING, STORING
from warpwright.ops.gemm.warp_mma.mma import Mma
from warpwright.ops.packing import LAUNCH

_USUAL_SHARE = named("USUAL_SHARE", 0.75, "the share of its peak that a kernel reaches in a whole call; an estimate")
_MEMORY_SHARE = named("MEMORY_SHARE", 0.7, "the same for the memory's bandwidth")


class Portable(Mma):
    """The plain product's ring of stages, with one block for each tile."""

    dtypes = ("f16", "bf16")

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        if self.split > 1:
            yield "split", f"{self.name} does not split K in {target.function.op}. 1 works."

    def opened(self, keys: object) -> Self:
        """A call has nothing to settle."""
        return self

    def unrolls_laps(self, target: Target) -> bool:
        return False

    def summary(self) -> tuple[str, str]:
        return self.name, "Launches a block for each tile that there may be."

    def tile_parameters(self, p: Planner) -> tuple[Value, Value]:
        assert self.tile
        return p.parameter("tile_m", self.tile[0]), p.parameter("tile_n", self.tile[1])

    def spend(self, p: Planner, target: Target, tiles: Value, k: Value, moved: Value) -> None:
        """`k` is the usual depth of a tile, and `moved` counts the elements that memory must bring or take."""
        assert self.tile
        tile_m, tile_n = self.tile_parameters(p)
        tile_k, stages = p.parameter("tile_k", self.tile[2]), p.parameter("stages", self.stages)
        share = p.parameter("share_of_peak", round(self.share_of_peak(target), 4))
        p.note("A step waits for its arithmetic, or for its copies to land.")
        area = p.let("area", tile_m * tile_n * common.products(target))
        step = p.let("step", maximum(area * tile_k / (self.peak(p) * share * _USUAL_SHARE), LOADING / (stages - 1)))
        working = p.let("working", ceil(tiles / p.device("sm_count")) * (ceil(k / tile_k) * step + area * STORING))
        memory = p.let("memory", moved * target.itemsize / (_MEMORY_SHARE * p.device("bandwidth")))
        p.spend(LAUNCH + soft_maximum(working, memory))

    def start(
        self, p: Planner, target: Target, layouts: list[str], k_major: list[Value], *given: Value, grid: Like
    ) -> None:
        resources = self.resources(target)
        p.launch(
            p.own_kernel("gemm", self.kernel(target, layouts)),
            [p.run.dtype, *k_major],
            *given,
            grid=grid,
            block=p.parameter("threads", resources.threads),
            shared=p.parameter("shared", resources.shared_bytes),
            overlap=True,
        )
