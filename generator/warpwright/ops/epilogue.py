"""A plan's side of epilogue.j2."""

from warpwright.model.function import Target
from warpwright.model.plan import Value, argument
from warpwright.model.planner import Planner


def epilogue(p: Planner, target: Target) -> Value:
    """The struct `Epilogue<T>`."""
    members = (*target.function.read_inputs, *target.function.having("output"))
    return argument("aggregate", *(argument("scalar" if x.role == "scalar" else "tensor", p[x.name]) for x in members))
