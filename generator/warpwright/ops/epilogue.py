"""A plan's side of epilogue.j2."""

from warpwright.model.function import Target
from warpwright.model.plan import Value, argument
from warpwright.model.planner import Planner
from warpwright.runtime.signature import Parameter


def member(parameter: Parameter, value: Value) -> Value:
    """The member of a struct that holds a parameter."""
    return argument("scalar" if parameter.role == "scalar" else "tensor", value)


def epilogue(p: Planner, target: Target) -> Value:
    """The struct `Epilogue<T>`."""
    members = (*target.function.read_inputs, *target.function.having("output"))
    return argument("aggregate", *(member(each, p[each.name]) for each in members))
