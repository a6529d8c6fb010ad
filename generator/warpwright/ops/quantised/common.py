"""The parts of a plan that the quantised products share."""

from warpwright.model.function import Target
from warpwright.model.plan import Value, argument, int32_members, lift, select
from warpwright.model.planner import Planner
from warpwright.ops.gemm import common
from warpwright.ops.packing import aligned_rows
from warpwright.ops.quantised.formats import Formats


def scales(p: Planner, target: Target) -> list[Value]:
    """The struct Blocks for each array of scales or zero points."""
    found = []
    for name in Formats.of(target.function).scales:
        view = p[name] if name[0] == "a" else p.let(f"{name}_by_columns", p[name].transposed())
        counts = int32_members(spans=view.shape(1), depths=view.shape(2))
        found.append(p.let(f"{name}_blocks", argument("aggregate", argument("tensor", view), counts)))
    return found


def k_major_operands(p: Planner, target: Target, whole_chunks: bool = False) -> common.Operands:
    """Both with rows along K that start on 16 bytes. A packed b has its blocks of K in the place of a batch."""
    a, b = p["a"], p["b"]
    if not Formats.of(target.function).is_packed:
        return common.aligned_operands(p, target, ["row_col"], whole_chunks)
    p.require(b.stride(0).equals(0), "takes one matrix of packed weights for the whole batch")
    p.assign(a, p.call(aligned_rows(), a, whole_chunks))
    p.assign(b, b.permuted(1, 2, 3))
    p.assign(b, p.call(aligned_rows(), select(b.shape(0) > 0, b, b.slice(1, 0, 0)), False))
    return common.Operands(a, [b], lift(True), lift(True))
