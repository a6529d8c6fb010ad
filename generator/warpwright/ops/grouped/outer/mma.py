"""The sum over each group's rows for every GPU."""

from warpwright.model.function import Target
from warpwright.model.plan import ceil_div, int32s, lift, maximum
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.grouped import common
from warpwright.ops.grouped.portable import Portable


class Mma(Portable):
    """cp.async fills a ring of stages with one group's rows, and warps multiply with mma.sync."""

    def plan(self, p: Planner, target: Target) -> None:
        groups, m, n, k = common.outer_sizes(p, target)
        tile_m, tile_n = self.tile_parameters(p)
        tiles = p.let("tiles", ceil_div(m, tile_m) * ceil_div(n, tile_n))
        self.spend(p, target, groups * tiles, maximum(k / groups, 1), (m + n) * k + groups * m * n)
        operands = common.both_picked(p, aligned=True)
        given = common.survey(p, groups, k), *operands, epilogue(p, target), *int32s(m, n)
        self.start(p, target, ["col_row"], [lift(False), lift(False)], *given, grid=groups * tiles)
