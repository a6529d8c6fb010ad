"""The plan of the simple GEMV kernels, which differ in how many lanes share a row."""

from collections.abc import Iterator
from typing import ClassVar

from warpwright.model.fields import Count
from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import argument, ceil_div, int32s, maximum
from warpwright.model.planner import Planner
from warpwright.ops import streaming
from warpwright.ops.epilogue import epilogue
from warpwright.ops.rendering import variant_kernel


class Simple(Algorithm):
    """Its kernel is `gemv` in the template of its own name."""

    lanes: ClassVar[int]  # for each row

    threads: Count = 128
    """The size of a block."""

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        return streaming.whole_warps("threads", self.threads)

    def resources(self, target: Target) -> Resources:
        return Resources(self.threads, 0, 32, (self.threads // self.lanes, self.lanes))

    def plan(self, p: Planner, target: Target) -> None:
        a = p["a"]
        m, k = p.let("m", a.shape(1)), p.let("k", a.shape(2))
        rows = p.let("rows", a.shape(0) * m)
        p.require(maximum(rows, k) <= streaming.MAX_SIZE, "takes sizes that fit in 32 bits")
        streaming.spend(p, rows * k * a.itemsize, rows * self.lanes, share=0.08)
        template = f"gemv/{self.name}.cu.j2"
        p.launch(
            variant_kernel(target, template, "gemv", [(dtype,) for dtype in target.dtypes], algorithm=self),
            [p.run.dtype],
            argument("tensor", a),
            argument("tensor", p["x"]),
            epilogue(p, target),
            *int32s(rows, m, k),
            grid=ceil_div(rows, self.threads // self.lanes),
            block=self.threads,
        )
