"""The sum of each group's rows, by threads that each own a few columns."""

from collections.abc import Iterator

from warpwright.model.fields import Count
from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import argument, ceil_div, int32s
from warpwright.model.planner import Planner
from warpwright.ops.grouped import common
from warpwright.ops.packing import LAUNCH
from warpwright.ops.rendering import template_of, variant_kernel
from warpwright.ops.streaming import PACK_BYTES


class Columns(Algorithm):
    """A thread adds up 16 bytes of each of one group's rows, in their order, with several loads in flight."""

    name = "columns"

    threads: Count = 128
    """In a block."""

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if self.threads % 32 or self.threads > 512:
            yield "threads", f"a block has a multiple of 32 threads, up to 512; {self.threads} is not. 128 works."

    def resources(self, target: Target) -> Resources:
        return Resources(self.threads, 0, 96, (1, self.threads * PACK_BYTES // target.itemsize, 1))

    def plan(self, p: Planner, target: Target) -> None:
        x, threads = p["x"], p.parameter("threads", self.threads)
        p.assign(x, x.permuted(-1, 0, 1))
        groups, m, n, _ = common.sizes(p, p["ends"].shape(0), p["gather"].shape(0), x.shape(2), x.shape(1))
        p.spend(LAUNCH + (m + groups) * n * x.itemsize / p.device("bandwidth"))
        instances = [(dtype,) for dtype in target.dtypes]
        p.launch(
            p.own_kernel(
                "total", variant_kernel(target, template_of(self), "total", [*instances], threads=self.threads)
            ),
            [p.run.dtype],
            common.survey(p, groups, m),
            common.picked(p, x, p["gather"]),
            argument("tensor", p["weight"]),
            argument("tensor", p["out"].permuted(-1, 0, 1)),
            *int32s(across := p.let("across", ceil_div(n * x.itemsize, PACK_BYTES * threads))),
            grid=groups * across,
            block=threads,
            overlap=True,
        )
