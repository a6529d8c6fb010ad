"""Host logic as data, from which both the Python binding and the C launcher are printed.

Expressions are built with Python's operators: `&`, `|` and `~` stand for and, or and not. `//` and `%` take
operands that are not negative, so that both languages agree. Methods and functions are those of runtime/view.py and
runtime/run.py, and of their twin, emit/c/plan.hpp.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

Type = Literal["int", "float", "bool", "text", "view", "scalar", "run", "argument", "other"]
Constant = bool | int | float | str


@dataclass(frozen=True, eq=False)
class Value:
    """An expression. `op` is an operator, or constant, name, field, item, method, function, procedure or select."""

    op: str
    type: Type
    operands: tuple["Value", ...] = ()
    detail: "Constant | Procedure" = ""

    def _binary(self, op: str, other: "Like", swap: bool = False) -> "Value":
        left, right = (lift(other), self) if swap else (self, lift(other))
        neutral = {"+": 0, "-": 0, "*": 1, "//": 1, "and": True, "or": False}.get(op)
        if right.op == "constant" and right.detail == neutral:
            return left
        if left.op == "constant" and left.detail == neutral and op not in ("-", "//"):
            return right
        if op in ("+", "-", "*", "/", "//", "%"):
            return Value(op, "float" if op == "/" or "float" in (left.type, right.type) else "int", (left, right))
        return Value(op, "bool", (left, right))

    # fmt: off
    def __add__(self, other: "Like") -> "Value": return self._binary("+", other)
    def __radd__(self, other: "Like") -> "Value": return self._binary("+", other, swap=True)
    def __sub__(self, other: "Like") -> "Value": return self._binary("-", other)
    def __rsub__(self, other: "Like") -> "Value": return self._binary("-", other, swap=True)
    def __mul__(self, other: "Like") -> "Value": return self._binary("*", other)
    def __rmul__(self, other: "Like") -> "Value": return self._binary("*", other, swap=True)
    def __truediv__(self, other: "Like") -> "Value": return self._binary("/", other)
    def __rtruediv__(self, other: "Like") -> "Value": return self._binary("/", other, swap=True)
    def __floordiv__(self, other: "Like") -> "Value": return self._binary("//", other)
    def __rfloordiv__(self, other: "Like") -> "Value": return self._binary("//", other, swap=True)
    def __mod__(self, other: "Like") -> "Value": return self._binary("%", other)
    def __lt__(self, other: "Like") -> "Value": return self._binary("<", other)
    def __le__(self, other: "Like") -> "Value": return self._binary("<=", other)
    def __gt__(self, other: "Like") -> "Value": return self._binary(">", other)
    def __ge__(self, other: "Like") -> "Value": return self._binary(">=", other)
    def __and__(self, other: "Like") -> "Value": return self._binary("and", other)
    def __or__(self, other: "Like") -> "Value": return self._binary("or", other)
    def equals(self, other: "Like") -> "Value": return self._binary("==", other)
    def differs(self, other: "Like") -> "Value": return self._binary("!=", other)
    # fmt: on

    def __invert__(self) -> "Value":
        return lift(not self.detail) if self.op == "constant" else Value("not", "bool", (self,))

    def __bool__(self) -> bool:
        raise TypeError("a plan's value is known only when the plan runs; use Planner.when or select")

    def field(self, name: str, type: Type) -> "Value":
        return Value("field", type, (self,), name)

    def method(self, name: str, type: Type, *arguments: "Like") -> "Value":
        return Value("method", type, (self, *map(lift, arguments)), name)

    # What a view offers.

    def shape(self, axis: int) -> "Value":
        return Value("item", "int", (self.field("shape", "other"),), axis)

    def stride(self, axis: int) -> "Value":
        return Value("item", "int", (self.field("stride", "other"),), axis)

    @property
    def dtype(self) -> "Value":
        return self.field("dtype", "text")

    @property
    def itemsize(self) -> "Value":
        return self.field("itemsize", "int")

    @property
    def present(self) -> "Value":
        return self.field("present", "bool")

    def transposed(self) -> "Value":
        return self.method("transposed", "view")

    def slice(self, axis: int, start: "Like", length: "Like") -> "Value":
        return self.method("slice", "view", axis, start, length)

    def flipped(self, axis: int) -> "Value":
        return self.method("flipped", "view", axis)

    def permuted(self, *axes: int) -> "Value":
        return self.method("permuted", "view", *axes)

    def joinable(self, axis: int) -> "Value":
        return self.method("joinable", "bool", axis)

    def joined(self, axis: int) -> "Value":
        return self.method("joined", "view", axis)

    def rows_aligned(self, alignment: "Like" = 16) -> "Value":
        return self.method("rows_aligned", "bool", alignment)


Like = Value | Constant


def lift(value: Like) -> Value:
    if isinstance(value, Value):
        return value
    types: dict[type, Type] = {bool: "bool", int: "int", float: "float", str: "text"}
    return Value("constant", types[type(value)], detail=value)


def function(name: str, type: Type, *arguments: Like) -> Value:
    """A call of one of the runtime's functions."""
    return Value("function", type, tuple(map(lift, arguments)), name)


def select(condition: Like, then: Like, otherwise: Like) -> Value:
    condition, then, otherwise = lift(condition), lift(then), lift(otherwise)
    if condition.op == "constant":
        return then if condition.detail else otherwise
    return Value("select", "float" if otherwise.type == "float" else then.type, (condition, then, otherwise))


def ceil_div(count: Like, piece: Like) -> Value:
    return function("ceil_div", "int", count, piece)


def round_up(count: Like, piece: Like) -> Value:
    return function("round_up", "int", count, piece)


def minimum(*values: Like) -> Value:
    return function("min", "float" if any(lift(value).type == "float" for value in values) else "int", *values)


def maximum(*values: Like) -> Value:
    return function("max", "float" if any(lift(value).type == "float" for value in values) else "int", *values)


def argument(kind: str, *values: Like) -> Value:
    """A kernel parameter: int32, int64, pointer, tensor, scalar, number, tensor_map, im2col_map or aggregate."""
    return function(kind, "argument", *values)


def int32s(*values: Like) -> list[Value]:
    """A kernel parameter for each."""
    return [argument("int32", value) for value in values]


class Kernel(NamedTuple):
    """A .cu file of the package, and the template arguments with which plans may launch the kernel `symbol` in it."""

    name: str  # unique among a function's kernels
    path: str  # below the package's cuda folder
    symbol: str
    text: str
    instances: tuple[tuple[str | int | bool, ...], ...]


class Note(NamedTuple):
    text: str


class Let(NamedTuple):
    name: str
    value: Value
    again: bool  # a new value for an existing name


class Do(NamedTuple):
    value: Value


class Return(NamedTuple):
    value: Value


class If(NamedTuple):
    condition: Value
    then: list["Step"]
    otherwise: list["Step"]


class For(NamedTuple):
    name: str
    start: Value
    stop: Value
    step: Value  # positive
    body: list["Step"]


class Launch(NamedTuple):
    kernel: Kernel
    template: tuple[Value, ...]
    arguments: tuple[Value, ...]
    grid: tuple[Value, ...]
    block: tuple[Value, ...]
    cluster: Value
    shared: Value
    overlap: bool


Step = Note | Let | Do | Return | If | For | Launch


@dataclass(frozen=True, eq=False)
class Procedure:
    """A variant's plan, or a part that several plans share. Its first parameter is the run."""

    name: str
    doc: str
    parameters: tuple[Value, ...]
    returns: Type | None
    body: list[Step]

    @cached_property
    def parts(self) -> list["Procedure | Kernel"]:
        """Every kernel and procedure that this one uses, each before its user, and last itself."""
        return [*_parts(self.body), self]


def _parts(thing: object) -> Iterator[Procedure | Kernel]:
    if isinstance(thing, Kernel):
        yield thing
    elif isinstance(thing, Procedure):
        yield from thing.parts
    elif isinstance(thing, Value):
        yield from _parts([*thing.operands, thing.detail])
    elif isinstance(thing, list | tuple):
        for item in thing:
            yield from _parts(item)
