"""The parts of a plan that the grouped algorithms share."""

from typing import NamedTuple

from warpwright.model.function import Target
from warpwright.model.plan import Kernel, Like, Value, argument, int32_members, int32s, maximum, minimum, select
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import MAX_SIZE, Problem
from warpwright.ops.packing import LAUNCH, aligned_rows
from warpwright.ops.rendering import render

_SURVEY_THREADS = 256
_INTS_IN_A_BAND = 8


class Cutting(NamedTuple):
    """The struct of that name in survey.cu.j2."""

    tile_rows: Like
    step: Like
    stacked: Like
    band: Like


def as_batches(p: Planner, target: Target) -> None:
    """Kernels take the groups as a batch, so the arrays without that axis get one, along which they repeat."""
    p.note("The groups are the kernel's batch, and share the other arrays.")
    for each in target.function.having("operand", "input", "output"):
        if each.axes and (each.axes[0] != "groups" or each.subscripted) and not each.indexes:
            p.assign(p[each.name], p[each.name].permuted(-1, *range(len(each.axes))))


def sizes(p: Planner, *values: Value) -> Problem:
    """Names the number of groups, and m, n and k."""
    named = Problem(*map(p.let, ("groups", "m", "n", "k"), values))
    p.require(maximum(*named) <= MAX_SIZE, "takes sizes that fit in 32 bits")
    return named


def product_sizes(p: Planner, target: Target) -> Problem:
    """Those of `grouped_gemm`, whose arrays become batches."""
    as_batches(p, target)
    return sizes(p, p["b"].shape(0), p["gather"].shape(0), p["b"].shape(2), p["b"].shape(1))


def most_strips(groups: Value, m: Value, rows: Like) -> Value:
    """No ends can make more strips of this many rows. Each group that has rows may end in one that is not full."""
    return m // rows + minimum(groups, m)


def survey(p: Planner, groups: Value, m: Value, cutting: Cutting | None = None) -> Value:
    """Launches the kernel that reads the ends, and returns the struct Groups."""
    p.note("The host never reads the ends. A small kernel checks them, and leaves a table in the workspace.")
    bounds = p.scratch("bounds", "i32", groups + 2)
    strips = most_strips(groups, m, cutting.tile_rows * cutting.stacked) if cutting else 0  # type: ignore[operator]
    table = argument("pointer", bounds), argument("pointer", p.scratch("bands", "i32", strips, _INTS_IN_A_BAND))
    text = render("grouped/survey.cu.j2", threads=_SURVEY_THREADS)
    p.spend(LAUNCH)
    p.launch(
        Kernel("survey", "survey.cu", "ww::grouped::survey", text, ((),)),
        [],
        argument("tensor", p["ends"]),
        *int32s(groups, m),
        *table,
        int32_members(**(cutting or Cutting(1, 1, 1, 1))._asdict()),
        grid=1,
        block=_SURVEY_THREADS,
        overlap=True,
    )
    return p.let("surveyed", argument("aggregate", *table, int32_members(count=groups, m=m)))


def picked(p: Planner, matrix: Value, indices: Value, aligned: bool = False) -> Value:
    """The struct Picked. If it is to be `aligned`, rows that do not start and end on 16 bytes are packed first."""
    rows = p.let(f"rows_of_{matrix.detail}", select(matrix.shape(2) > 0, matrix.shape(1), 0))
    if aligned:
        p.assign(matrix, p.call(aligned_rows(), matrix, True))
    pitch = matrix.stride(1) * matrix.itemsize if aligned else 0
    sizes = int32_members(index_words=indices.itemsize // 4, rows=rows, columns=matrix.shape(2), pitch=pitch)
    members = argument("tensor", matrix), argument("tensor", indices), sizes
    return p.let(f"picked_{matrix.detail}", argument("aggregate", *members))


def outer_sizes(p: Planner, target: Target) -> Problem:
    """Those of `grouped_outer`, whose arrays become batches."""
    as_batches(p, target)
    return sizes(p, p["ends"].shape(0), p["a"].shape(2), p["b"].shape(2), p["a_gather"].shape(0))


def both_picked(p: Planner, aligned: bool = False) -> list[Value]:
    """The operands of `grouped_outer`."""
    return [picked(p, p[name], p[f"{name}_gather"], aligned) for name in "ab"]
