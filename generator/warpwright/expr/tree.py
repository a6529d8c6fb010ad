"""A parsed formula: a graph of values, each with a kind and the axes along which it changes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Flag, IntEnum
from functools import cached_property

from warpwright.runtime.dtypes import DTYPES


class Kind(IntEnum):
    """What a value is. Where two meet, the higher wins."""

    TRUTH = 0
    INTEGER = 1
    REAL = 2


class Axes(Flag):
    """The directions in which a value changes: from row to row, and from column to column.

    A TOTAL is made of reductions down all the rows, so it is known only when the last row is done. In a product,
    a ROW_TOTAL is likewise known only when the last column is.
    """

    NONE = 0
    ROWS = 1
    COLUMNS = 2
    BOTH = 3
    TOTAL = 4
    ROW_TOTAL = 8


COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
UNFUSED = "unfused"  # the value of a + or - that must not be fused with a product
SIZES = ("m", "n", "k")
_MASK_HEADING = "\n# The mask:\n"
ROW_NUMBER = "row_number"  # counts through all the leading axes in row-major order; only `rand` reads it


@dataclass(frozen=True)
class Node:
    """One operation and its operands.

    `op` is an operator as Python spells it, or: "number" and "name" (which carry a `value`), "negate", "if" (condition,
    then, otherwise), "promote" (to `kind`), "call", "reduce" (across the row), "down" (the rows), "fold" (in a product,
    to its `own` axes), "cast" and "lookup", whose `value` names the function, the reduction, the type or the array. A
    schedule adds "length" (of the row) and "divisor" (its operand, as a reciprocal). `own` are the axes that a name or
    an array brings in.
    """

    op: str
    kind: Kind
    operands: tuple["Node", ...] = ()
    value: str | float = ""
    own: Axes = Axes.NONE

    @cached_property
    def axes(self) -> Axes:
        if self.op == "down":
            return Axes.COLUMNS | Axes.TOTAL
        axes = self.own
        for operand in () if self.op == "fold" else self.operands:
            axes |= operand.axes
        return Axes.ROWS | axes & Axes.TOTAL if self.op == "reduce" else axes

    def is_call(self, *functions: str) -> bool:
        return self.op == "call" and self.value in functions

    def is_number(self, number: float) -> bool:
        return self.op == "number" and self.value == number

    def walk(self) -> Iterator["Node"]:
        """This node and all below it."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def names(self) -> set[str]:
        """The names that this expression reads."""
        return {str(node.value) for node in self.walk() if node.op == "name"}

    def renamed(self, names: Mapping[str, str]) -> "Node":
        if self.op == "name":
            return replace(self, value=names.get(str(self.value), self.value))
        return replace(self, operands=tuple(operand.renamed(names) for operand in self.operands))


@dataclass(frozen=True)
class Formula:
    """Named values in order, and the value of the last line. With a `mask`, that value is -inf where it fails."""

    text: str
    values: tuple[tuple[str, Node], ...]
    result: Node
    mask: Node | None = None

    @property
    def unmasked(self) -> Node:
        return self.result.operands[1] if self.mask else self.result

    def is_just(self, name: str) -> bool:
        """Whether the value, its mask apart, is this name, perhaps by way of others."""
        node, values = self.unmasked, dict(self.values)
        while node.op == "name" and node.value in values:
            node = values[str(node.value)]
        return (node.op, node.value) == ("name", name)

    @property
    def texts(self) -> tuple[str, str]:
        """That of the formula itself, and that of its mask."""
        own, _, mask = self.text.partition(_MASK_HEADING) if self.mask else (self.text, "", "")
        return own, mask

    def masked_by(self, mask: "Formula") -> "Formula":
        """This formula may read the mask's named values."""
        test, nothing = truth(mask.result), Node("negate", Kind.REAL, (Node("call", Kind.REAL, value="infinity"),))
        result = Node("if", Kind.REAL, (test, promote(self.result, Kind.REAL), nothing))
        return Formula(f"{self.text}{_MASK_HEADING}{mask.text}", mask.values + self.values, result, test)

    def needed_by(self, results: Iterable[Node]) -> tuple[list[tuple[str, Node]], set[str]]:
        """The named values that `results` depend on, in order, and every name that is read on the way."""
        read = {name for result in results for name in result.names()}
        kept = []
        for name, node in reversed(self.values):
            if name in read:
                kept.append((name, node))
                read |= node.names()
        return kept[::-1], read

    def nodes(self, results: Iterable[Node]) -> list[Node]:
        """Every operation and operand on which `results` depend."""
        roots = list(results)
        roots += [node for _, node in self.needed_by(roots)[0]]
        return [part for root in roots for part in root.walk()]


def kind_of(dtype: str) -> Kind:
    """What a formula sees in an array of this type, or of this rule for a type."""
    if dtype == "bool":
        return Kind.TRUTH
    return Kind.INTEGER if dtype in DTYPES and DTYPES[dtype].integer else Kind.REAL


def varies(node: Node) -> bool:
    """Whether the node changes along the row."""
    return Axes.COLUMNS in node.axes


def named(name: str, kind: Kind, axes: Axes = Axes.NONE) -> Node:
    return Node("name", kind, value=name, own=axes)


def number(value: float) -> Node:
    return Node("number", Kind.INTEGER if isinstance(value, int) else Kind.REAL, value=value)


def promote(node: Node, kind: Kind) -> Node:
    """`node` as a value of a kind at least as high as its own."""
    if node.kind == kind:
        return node
    if node.op == "number":
        return Node("number", kind, value=float(node.value) if kind == Kind.REAL else int(node.value))
    return Node("promote", kind, (node,))


def truth(node: Node) -> Node:
    """Whether `node` is other than zero."""
    return node if node.kind == Kind.TRUTH else Node("!=", Kind.TRUTH, (node, promote(number(0), node.kind)))


def cast(node: Node, dtype: str) -> Node:
    """`node`, rounded to a type."""
    kind = kind_of(dtype)
    if kind == Kind.TRUTH:
        return truth(node)
    if kind == Kind.INTEGER and (node.kind == Kind.TRUTH or (node.kind, dtype) == (Kind.INTEGER, "i64")):
        return promote(node, kind)
    return Node("cast", kind, (promote(node, max(kind, node.kind)),), dtype)


def stored(node: Node, dtype: str) -> Node:
    """`node` as the value that an array of this type is given. The store itself rounds a real."""
    return promote(node, Kind.REAL) if kind_of(dtype) == Kind.REAL else cast(node, dtype)
