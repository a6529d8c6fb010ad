"""The first rung: one thread for each right-hand side."""

from typing import Annotated

from pydantic import Field

from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import argument, ceil_div, int32s, maximum
from warpwright.model.planner import Planner
from warpwright.ops.packing import LAUNCH_MICROSECONDS
from warpwright.ops.rendering import variant_kernel
from warpwright.ops.trsm import common

_PRODUCTS_PER_SM_MICROSECOND = 10000.0
_MICROSECONDS_PER_PRODUCT = 0.02
_MICROSECONDS_PER_ROW = 0.6  # a store, and the load that waits for it


class Substitution(Algorithm):
    """One thread solves one right-hand side, row after row. It takes any strides as they are."""

    name = "substitution"

    threads: Annotated[int, Field(ge=1, le=1024)] = 64
    """The right-hand sides in a block."""

    def resources(self, target: Target) -> Resources:
        return Resources(self.threads, 0, 64, (1, self.threads))

    def plan(self, p: Planner, target: Target) -> None:
        batches, n, columns = sizes = common.lower_problem(p)
        rate = p.device("sm_count") * _PRODUCTS_PER_SM_MICROSECOND
        product = p.let("product", maximum(_MICROSECONDS_PER_PRODUCT, batches * columns / rate))
        p.spend(LAUNCH_MICROSECONDS + n * (_MICROSECONDS_PER_ROW + n / 2 * product))
        instances = [(dtype,) for dtype in target.dtypes]
        p.launch(
            variant_kernel(target, "trsm/substitution.cu.j2", "trsm", list(instances), threads=self.threads),
            [p.run.dtype],
            *(argument("tensor", p[name]) for name in ("a", "b", "out")),
            *int32s(*sizes, p.option("unit_diagonal")),
            grid=ceil_div(batches * columns, self.threads),
            block=self.threads,
        )
