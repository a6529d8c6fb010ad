"""The parts of a plan that convolutions share."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from warpwright.model.function import Algorithm, Target
from warpwright.model.plan import Procedure, Value, argument, int32s, maximum
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.gemm.common import MAX_SIZE
from warpwright.ops.rendering import variant_kernel

_LONGEST_SIDE = 2**28  # with any padding, well short of convolution::OUTSIDE


class Problem(NamedTuple):
    """The sizes of the matrix product that a convolution amounts to, and the kernels' `Geometry`."""

    pixels: Value
    filters: Value
    taps: Value
    geometry: Value


def problem(p: Planner, target: Target, named: Sequence[str] = Problem._fields) -> Problem:
    """Those that are `named` become variables of the plan."""
    x, w, out = p["x"], p["w"], p[target.function.having("output")[0].name]
    values = Problem(*_counts(w, out), p.call(_geometry(), x, w, out))
    return Problem(*(p.let(name, value) if name in named else value for name, value in values._asdict().items()))


def _counts(w: Value, out: Value) -> tuple[Value, Value, Value]:
    return out.shape(0) * out.shape(2) * out.shape(3), w.shape(0), w.shape(1) * w.shape(2) * w.shape(3)


def launch_in_place(
    p: Planner, target: Target, algorithm: Algorithm, sizes: Problem, blocks: Value, threads: int
) -> None:
    """Launches a kernel that reads every array where it lies."""
    instances: Sequence[tuple[str]] = [(dtype,) for dtype in target.dtypes]
    p.launch(
        variant_kernel(target, f"conv2d/{algorithm.name}.cu.j2", "conv2d", list(instances), algorithm=algorithm),
        [p.run.dtype],
        argument("tensor", p["x"]),
        argument("tensor", p["w"]),
        epilogue(p, target),
        sizes.geometry,
        grid=blocks,
        block=threads,
    )


@functools.cache
def _geometry() -> Procedure:
    p = Planner("geometry", "The struct convolution::Geometry.", {"x": "view", "w": "view", "out": "view"})
    x, w, out = p["x"], p["w"], p["out"]
    p.require(maximum(*_counts(w, out)) <= MAX_SIZE, "takes counts that fit in 32 bits")
    p.require(maximum(x.shape(2), x.shape(3)) <= _LONGEST_SIDE, "takes smaller images than this")
    members = [x.shape(0), x.shape(1), w.shape(0)]
    for side in range(2):
        members += [view.shape(2 + side) for view in (x, w, out)]
        members += [p.option(name, side) for name in ("stride", "padding", "dilation")]
    p.give(argument("aggregate", *int32s(*members)))
    return p.procedure()
