"""The parts of a plan that sparse products share."""

from typing import Any

from warpwright.model.function import Target
from warpwright.model.plan import Kernel, Value, argument
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import epilogue
from warpwright.ops.packing import LAUNCH_MICROSECONDS
from warpwright.ops.rendering import variant_kernel
from warpwright.runtime.dtypes import INDEX_DTYPES


def sizes(p: Planner) -> tuple[Value, Value]:
    """Names the numbers of rows and of entries."""
    return p.let("m", p["indptr"].shape(0) - 1), p.let("entries", p["data"].shape(0))


def kernel(target: Target, name: str, **values: Any) -> Kernel:
    instances = [(dtype, index) for dtype in target.dtypes for index in INDEX_DTYPES]
    return variant_kernel(target, f"spmv/{name}.cu.j2", "spmv", list(instances), **values)


def template(p: Planner) -> list[Value]:
    return [p.run.dtype, p["indices"].dtype]


def arguments(p: Planner, target: Target) -> list[Value]:
    """The matrix, the vector and the epilogue."""
    matrix = argument("aggregate", *(argument("tensor", p[name]) for name in ("data", "indices", "indptr")))
    return [matrix, argument("tensor", p["x"]), epilogue(p, target)]


def streaming_microseconds(p: Planner, m: Value, entries: Value) -> Value:
    """The time to launch once and read the matrix at full speed."""
    return LAUNCH_MICROSECONDS + (m + entries) * (p["data"].itemsize + p["indices"].itemsize) / p.device("bandwidth")


def spend_by_rows(p: Planner, m: Value, entries: Value, lanes: int) -> None:
    """The cost of giving `lanes` lanes to each row. The host cannot see the rows, so it expects the worst."""
    p.note("The rows' lengths are known only on the device, and one row may hold every entry.")
    p.spend(streaming_microseconds(p, m, entries) + entries * (0.1 / lanes))
