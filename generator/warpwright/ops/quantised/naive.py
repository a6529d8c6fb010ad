"""The plainest quantised product: one thread for each element of the result."""

from warpwright.model.function import Target
from warpwright.model.plan import argument, ceil_div, int32s
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm.common import problem
from warpwright.ops.gemm.cuda_cores import naive
from warpwright.ops.quantised import common
from warpwright.ops.quantised.formats import Formats
from warpwright.ops.rendering import template_of, variant_kernel


class Naive(naive.Naive):
    """One thread computes one element, and scales each value as it reads it. It takes any strides as they are."""

    def plan(self, p: Planner, target: Target) -> None:
        tile_m, tile_n = map(p.parameter, ("tile_m", "tile_n"), self.tile)
        batches, m, n, k = sizes = problem(p)
        naive.spend_naively(p, target, sizes)
        instances, formats = [(dtype,) for dtype in target.dtypes], Formats.of(target.function)
        kernel = variant_kernel(target, template_of(self), "gemm", [*instances], tile=self.tile, formats=formats)
        p.launch(
            p.own_kernel("gemm", kernel),
            [p.run.dtype],
            *(argument("tensor", p[name]) for name in "ab"),
            *common.scales(p, target),
            epilogue(p, target),
            *int32s(m, n, k),
            grid=batches * ceil_div(m, tile_m) * ceil_div(n, tile_n),
            block=tile_m * tile_n,
        )
