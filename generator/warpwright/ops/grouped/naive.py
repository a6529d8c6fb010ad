"""The plainest grouped product: one thread for each element of the result."""

from warpwright.model.function import Target
from warpwright.model.plan import argument, ceil_div, int32s, maximum, minimum
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm.common import Problem
from warpwright.ops.gemm.cuda_cores import naive
from warpwright.ops.grouped import common
from warpwright.ops.rendering import template_of, variant_kernel


class Naive(naive.Naive):
    """One thread computes one element, straight from global memory. It takes any strides as they are."""

    def plan(self, p: Planner, target: Target) -> None:
        tile_m, tile_n = map(p.parameter, ("tile_m", "tile_n"), self.tile)
        groups, m, n, k = common.product_sizes(p, target)
        used = p.let("used", maximum(minimum(groups, m), 1))
        naive.spend_naively(p, target, Problem(used, m / used, n, k))
        surveyed = common.survey(p, groups, m, common.Cutting(tile_m, tile_m, 1, 8))
        instances = [(dtype,) for dtype in target.dtypes]
        p.launch(
            p.own_kernel("gemm", variant_kernel(target, template_of(self), "gemm", [*instances], tile=self.tile)),
            [p.run.dtype],
            surveyed,
            common.picked(p, p["a"], p["gather"]),
            *(argument("tensor", p[operand.name]) for operand in target.function.having("operand")[1:]),
            epilogue(p, target),
            *int32s(n, k),
            grid=common.most_strips(groups, m, tile_m) * ceil_div(n, tile_n),
            block=tile_m * tile_n,
        )
