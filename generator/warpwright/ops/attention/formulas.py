"""A function's score and mask, as formulas.j2 prints them and as plans pass their arguments."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from warpwright.expr.bounds import bounds_of
from warpwright.expr.names import spelling
from warpwright.expr.primitives import uses_math
from warpwright.expr.printers import to_cuda
from warpwright.expr.tree import Kind, Node, promote, varies
from warpwright.model.function import Function
from warpwright.model.plan import Value, argument
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import member, require_short_tables
from warpwright.ops.rendering import absent, cpp_type, value_type
from warpwright.runtime.signature import Parameter

INDICES = {"batch": "batch", "heads": "head", "m": "row", "n": "col"}  # of each axis of the scores
LONGEST = 2**27  # of the queries and the keys of a head, so that a sum of up to 15 positions fits in 32 bits
# What the template declares where a user's names are also in scope.
_TAKEN = {"arrays", "query", "sizes", "functions", "as_divisor", "d_score", "sums"}


class Scope(NamedTuple):
    """What must be defined before some expressions can be worked out."""

    loads: list[Parameter]
    values: list[tuple[str, Node]]
    indices: Sequence[str] = ()
    tables: Sequence[Parameter] = ()
    uses_math: bool = False


def _call(name: str, operand: Node) -> Node:
    """Of a C++ function that is no primitive. A table's lookup prints in just that way."""
    return Node("lookup", operand.kind, (operand,), name)


class Formulas:
    def __init__(self, function: Function) -> None:
        self._function, formula = function, function.formula
        self.bounds = bounds = bounds_of(formula)
        self.limits = [each for each in (bounds.first, bounds.last) if each]
        self.rest = Node("and", Kind.TRUTH, bounds.rest) if bounds.rest[1:] else next(iter(bounds.rest), None)
        self.score_text, self.mask_text = formula.texts
        self.score = promote(formula.unmasked, Kind.REAL)
        if self.rest:
            self.score = replace(formula.result, operands=(self.rest, *formula.result.operands[1:]))
        self.is_plain = formula.is_just("acc") and not self.rest
        self.loads_by_key = bool(self.scopes([self.score], ["n"])[1].loads)
        self.has_lse = len(function.results) > 1
        self._index_counts: dict[object, float] = {"row": 1, "col": 1} | {each.name: 1 for each in function.supplied}
        for name, node in formula.values:
            self._index_counts[name] = self._indices_in(node)
        scale = function.having("scalar")[0]
        read = [*function.read_inputs, *function.subscripted]
        self.members = [*function.having("operand"), scale, *read, *function.having("output")]

    @property
    def default_unit(self) -> str:
        """What the numbers that a kernel holds as scores must be multiplied by, given its `scale`."""
        return "unit_of(scale)" if self.is_plain else "1.0f"

    def name(self, name: str) -> str:
        return spelling(self._apart(name))

    def member_type(self, parameter: Parameter) -> str:
        if parameter.role == "scalar":
            return f"Scalar<{cpp_type(parameter)}>"
        if parameter.subscripted:
            return f"SizedTensor<{cpp_type(parameter)}, {len(parameter.axes)}>"
        return f"Tensor<{'const ' * (parameter.role != 'output')}{cpp_type(parameter)}, {len(parameter.axes)}>"

    def arrays(self, p: Planner, *further: Value) -> Value:
        """The struct `Arrays<T>`. A table has no batch or row of its own, so its first two strides are 0."""
        require_short_tables(p, self._function)

        def passed(parameter: Parameter, view: Value) -> Value:
            if not parameter.subscripted:
                return member(parameter, view)
            axes = range(len(parameter.axes))
            sizes = (argument("int64", view.shape(axis)) for axis in axes)
            return argument("aggregate", argument("tensor", view.permuted(-1, -1, *axes)), *sizes)

        members = (passed(each, p[each.name]) for each in self.members)
        return p.let("arrays", argument("aggregate", *members, *further))

    def scopes(self, nodes: Sequence[Node], inner: Sequence[str] = ()) -> tuple[Scope, Scope]:
        """What is the same all along the `inner` axes of the scores, and what is not."""
        function = self._function
        values, read = function.formula.needed_by(nodes)
        parts = function.formula.nodes(nodes)
        loads = [each for each in function.read_inputs if each.name in read]
        changing = {
            "acc",
            *(INDICES[axis] for axis in inner),
            *(each.name for each in loads if {*each.axes} & {*inner}),
        }
        for name, node in values:
            changing |= {name} if node.names() & changing else set()
        read |= {INDICES[axis] for each in loads for axis in each.axes}
        indices = [name for name in ("batch", "head", "row") if name in read - changing]
        tables = [each for each in function.subscripted if any(part.value == each.name for part in parts)]

        def part(changes: bool) -> tuple[list[Parameter], list[tuple[str, Node]]]:
            own = [each for each in loads if (each.name in changing) == changes]
            return own, [pair for pair in values if (pair[0] in changing) == changes]

        return Scope(*part(False), indices, tables, any(map(uses_math, parts))), Scope(*part(True))

    def load(self, parameter: Parameter) -> str:
        array = f"arrays.{self.name(parameter.name)}"
        if parameter.role == "scalar":
            return f"{array}.value" if parameter in self._function.supplied else f"{array}.get()"
        place = ", ".join(spelling(INDICES[axis]) for axis in parameter.axes)
        element = f"convert<{value_type(parameter, 'float')}>({array}({place}))"
        return f"{array}.data ? {element} : {absent(parameter, 'float')}" if parameter.optional else element

    def cuda(self, node: Node) -> str:
        return to_cuda(self._in_kernel(node))

    def _in_kernel(self, node: Node) -> Node:
        """With the kernel's names. A divisor that every key shares is inverted once, and a distance takes 32 bits."""
        operands = tuple(map(self._in_kernel, node.operands))
        if node.op == "/" and (varies(node) or operands[0].is_number(1)) and not varies(operands[1]):
            operands = operands[0], _call("as_divisor", operands[1])
        if node.op == "promote" and node.operands[0].kind == Kind.INTEGER and self._indices_in(node.operands[0]) < 16:
            operands = (_call("int", operands[0]),)
        value = self._apart(str(node.value)) if node.op in ("name", "lookup") else node.value
        return replace(node, operands=operands, value=value)

    def _indices_in(self, node: Node) -> float:
        """How many values below LONGEST a whole number is the sum of. It is infinite for any other."""
        if node.op in ("+", "-", "negate") or node.is_call("abs"):
            return sum(map(self._indices_in, node.operands))
        if node.op == "number":
            return abs(float(node.value)) / LONGEST
        return self._index_counts.get(node.value, math.inf) if node.op == "name" else math.inf

    @staticmethod
    def _apart(name: str) -> str:
        return f"{name}_" if name in _TAKEN else name
