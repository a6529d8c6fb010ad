"""The grouped product for every GPU."""

from warpwright.model.function import Target
from warpwright.model.plan import argument, ceil_div, int32s, maximum, minimum
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm.common import MAX_SIZE, aligned_operands, products
from warpwright.ops.grouped import common
from warpwright.ops.grouped.portable import Portable


class Mma(Portable):
    """cp.async fills a ring of stages, picking the rows of A as it goes, and warps multiply with mma.sync."""

    def plan(self, p: Planner, target: Target) -> None:
        groups, m, n, k = common.product_sizes(p, target)
        tile_m, tile_n = self.tile_parameters(p)
        p.note("On average, half of a group's last tile is empty.")
        used = p.let("used", minimum(groups, m))
        strips = p.let("strips", maximum(m / tile_m + used / 2, used))
        self.spend(p, target, strips * ceil_div(n, tile_n), k, (m + used * n * products(target)) * k + m * n)

        layouts, picked = list(target.layouts), common.picked(p, p["a"], p["gather"], aligned=True)
        _, bs, *k_major = aligned_operands(p, target, layouts, whole_chunks=True)
        p.require(maximum(0, *(each.stride(1) for each in bs)) <= MAX_SIZE, "takes strides that fit in 32 bits")
        surveyed = common.survey(p, groups, m, common.Cutting(tile_m, tile_m, 1, 8))
        operands = picked, *(argument("tensor", each) for each in bs)
        grid = common.most_strips(groups, m, tile_m) * ceil_div(n, tile_n)
        self.start(p, target, layouts, k_major, surveyed, *operands, epilogue(p, target), *int32s(n, k), grid=grid)
