"""The plainest sum over each group's rows: one thread for each element of the result."""

from warpwright.model.function import Target
from warpwright.model.plan import ceil_div, int32s
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm.cuda_cores import naive
from warpwright.ops.grouped import common
from warpwright.ops.rendering import template_of, variant_kernel


class Naive(naive.Naive):
    """One thread computes one element, straight from global memory. It takes any strides as they are."""

    def plan(self, p: Planner, target: Target) -> None:
        tile_m, tile_n = map(p.parameter, ("tile_m", "tile_n"), self.tile)
        groups, m, n, k = sizes = common.outer_sizes(p, target)
        naive.spend_naively(p, target, sizes._replace(k=k / groups + 1))
        instances = [(dtype,) for dtype in target.dtypes]
        p.launch(
            p.own_kernel("outer", variant_kernel(target, template_of(self), "outer", [*instances], tile=self.tile)),
            [p.run.dtype],
            common.survey(p, groups, k),
            *common.both_picked(p),
            epilogue(p, target),
            *int32s(m, n),
            grid=groups * ceil_div(m, tile_m) * ceil_div(n, tile_n),
            block=tile_m * tile_n,
        )
