"""The product of two 8-bit operands with scale blocks on Hopper."""

from typing import ClassVar

from warpwright.model.function import Target
from warpwright.model.plan import named
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import Problem
from warpwright.ops.headers import wgmma_header
from warpwright.ops.packing import aligned_rows
from warpwright.ops.quantised.formats import Formats
from warpwright.ops.quantised.hopper.base import Quantised

_MANY_RESULTS = named("MANY_RESULTS", 2**22, "the results from which on it pays to copy scattered scales together")


class Scaled(Quantised):
    """Tensor cores sum one block of K at a time, and FP32 multiply-adds apply its scales as they add it to the sums."""

    name = "scaled"
    dtypes = ("e4m3", "e5m2", "i8")
    default_tile = (128, 128)
    always_promotes = True
    may_split = True
    grain = 64
    tiles: ClassVar = {False: ((64, 64), (64, 128), (128, 64), (128, 128), (128, 192), (256, 128))}

    def refusal(self, formats: Formats) -> str | None:
        return None if formats.is_fp8 or formats.is_whole else "two FP8 operands, or two of i8 without zero points"

    def wgmma_headers(self, target: Target, width: int | None) -> list[str]:
        types = f"{target.dtypes[0]}_{self.formats(target).b.dtype}"
        return [wgmma_header(types, each.width) for each in self.shapes(target)]

    def arrange_scales(self, p: Planner, target: Target, sizes: Problem) -> None:
        a = self.formats(target).a
        if a and a.span == 1:
            p.note("A step reads one scale of each row, which is slow unless those are neighbours.")
            scale = p["a_scale"]
            with p.when((scale.stride(1) > 1) & (sizes.m * sizes.n >= _MANY_RESULTS) & (sizes.k > 0)):
                p.assign(scale, p.call(aligned_rows(), scale.transposed(), False).transposed())
