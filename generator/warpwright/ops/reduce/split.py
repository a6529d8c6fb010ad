"""A block for each contiguous row, or several where the rows are few."""

from warpwright.model.architecture import KB
from warpwright.model.fields import Count
from warpwright.model.function import Resources, Target
from warpwright.model.plan import argument, ceil_div, int32s, minimum, select
from warpwright.model.planner import Planner
from warpwright.ops.reduce.common import WRONG_WAY, Reducer
from warpwright.ops.streaming import PACK_BYTES


class Split(Reducer):
    """A block streams each contiguous row, or a part of it if the rows are few and long."""

    name = "split"

    blocks_per_sm: Count = 16
    """Rows are cut into parts until there are this many blocks for each SM."""

    def resources(self, target: Target) -> Resources:
        return self.sized(target, (1, self.threads * self.packs * PACK_BYTES // target.itemsize), KB)

    def plan(self, p: Planner, target: Target) -> None:
        x, rows, m, n = sizes = self.problem(p, target)
        step = p.let("step", self.threads * self.packs * PACK_BYTES // x.itemsize)
        parts, length = self.parts(p, n, ceil_div(p.device("sm_count") * self.blocks_per_sm, rows), step)
        busy = p.let("busy", minimum(1.0, 2 * (n + 1) / step))
        self.spend(p, target, sizes, rows * parts * self.threads, busy * select(x.stride(2) <= 1, 1.0, WRONG_WAY))
        arguments = *int32s(m), argument("int64", n), *int32s(parts), argument("int64", length)
        self.launch(p, target, sizes, parts, *arguments, grid=rows * parts, block=self.threads)
