"""A score with its derivatives, as common.j2 prints them and as plans pass their arguments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from warpwright.expr.tree import Kind, Node, named, number
from warpwright.model.function import Function
from warpwright.ops.attention.formulas import INDICES, Formulas
from warpwright.runtime.signature import Parameter

SLOPE = "d_acc"  # the formula's name for the derivative of the score by the scaled product
PAIR_AXES = tuple(INDICES)


class Share(NamedTuple):
    """Each pair adds its score's gradient times `slope` to the element of `output` that has the subscripts `place`."""

    output: Parameter
    slope: Node
    place: tuple[Node, ...]


def source_of(function: Function, output: Parameter) -> Parameter | None:
    """The input whose gradient an output is."""
    return next((each for each in function.having("input", "scalar") if f"d_{each.name}" == output.name), None)


def gradient_axes(source: Parameter) -> tuple[str, ...]:
    """An input that has an element for each pair gets a gradient for each pair of every head."""
    return PAIR_AXES if {"m", "n"} <= {*source.axes} else source.axes or ("1",)


def places_in(function: Function, table: Parameter) -> list[tuple[Node, ...]]:
    """The subscripts with which the score reads a table."""
    nodes = function.formula.nodes([function.formula.unmasked])
    return list(dict.fromkeys(each.operands for each in nodes if (each.op, each.value) == ("lookup", table.name)))


def shares_of(function: Function) -> list[Share]:
    found = []
    for output, slope in zip(function.having("output"), function.results, strict=True):
        if source := source_of(function, output):
            indices = tuple(
                named(INDICES[axis], Kind.INTEGER) if axis in INDICES else number(0) for axis in output.axes
            )
            found.append(Share(output, slope, places_in(function, source)[0] if source.subscripted else indices))
    return found


class Slopes(Formulas):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        self.has_lse = any(each.name == "d_lse" for each in function.having("operand"))
        self.slope = function.results[0]
        self.is_plain &= dict(function.formula.values)[SLOPE].is_number(1)
        if self.rest:  # a slope may be NaN where the mask fails
            self.slope = replace(self.score, operands=(self.rest, self.slope, number(0.0)))
        self.shares = shares_of(function)
        self.summed = [each for each in self.shares if each.output.axes != PAIR_AXES]
        self.share_nodes = [node for each in self.shares for node in (each.slope, *each.place)]

    def subscripts(self, share: Share) -> str:
        return ", ".join(map(self.cuda, share.place))

    def reads_product(self, nodes: Sequence[Node]) -> bool:
        return "acc" in self._function.formula.needed_by(nodes)[1]
