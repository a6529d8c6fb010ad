"""Host logic as data, from which both the Python binding and the C launcher are printed.

Expressions are built with Python's operators: `&`, `|` and `~` stand for and, or and not. `//` and `%` take
operands that are not negative, so that both languages agree. Methods and functions are those of runtime/view.py and
runtime/run.py, and of their twin, emit/c/plan.hpp. A column has one number for each of a variant's candidates, and
arithmetic on it is done for all of them.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal, NamedTuple

Type = Literal["int", "float", "bool", "text", "view", "scalar", "run", "sizes", "argument", "column", "other"]
Constant = bool | int | float | str


@dataclass(frozen=True, eq=False)
class Value:
    """An expression.

    `op` is an operator, or constant, named, name, parameter, field, item, method, function, procedure, label or select.
    """

    op: str
    type: Type
    operands: tuple["Value", ...] = ()
    detail: "Constant | Named | Procedure" = ""

    def _binary(self, op: str, other: "Like", swap: bool = False) -> "Value":
        left, right = (lift(other), self) if swap else (self, lift(other))
        neutral = {"+": 0, "-": 0, "*": 1, "//": 1, "and": True, "or": False}.get(op)
        if right.op == "constant" and right.detail == neutral:
            return left
        if left.op == "constant" and left.detail == neutral and op not in ("-", "//"):
            return right
        if "column" in (left.type, right.type):
            return Value(op, "column", (left, right))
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


class Named(NamedTuple):
    """A figure that plans use by name. `doc` says what it is, and in which unit."""

    name: str
    value: int | float
    doc: str


def named(name: str, value: int | float, doc: str) -> Value:
    return Value("named", lift(value).type, detail=Named(name, value, doc))


def function(name: str, type: Type, *arguments: Like) -> Value:
    """A call of one of the runtime's functions."""
    return Value("function", type, tuple(map(lift, arguments)), name)


def select(condition: Like, then: Like, otherwise: Like) -> Value:
    condition, then, otherwise = lift(condition), lift(then), lift(otherwise)
    if condition.op == "constant":
        return then if condition.detail else otherwise
    if then.op == otherwise.op == "constant" and then.detail == otherwise.detail:
        return then
    if condition.type == "column":
        return function("where", "column", condition, then, otherwise)
    return Value("select", "float" if otherwise.type == "float" else then.type, (condition, then, otherwise))


def _type_of_reals(*values: Value) -> Type:
    return "column" if any(each.type == "column" for each in values) else "float"


def ceil(value: Value) -> Value:
    return function("ceil", _type_of_reals(value), value)


def floor(column: Value) -> Value:
    return function("floor", "column", column)


def soft_maximum(*values: Value) -> Value:
    return function("soft_maximum", _type_of_reals(*values), *values)


def ceil_div(count: Like, piece: Like) -> Value:
    return function("ceil_div", "int", count, piece)


def round_up(count: Like, piece: Like) -> Value:
    return function("round_up", "int", count, piece)


def minimum(*values: Like) -> Value:
    return _extreme("min", values)


def maximum(*values: Like) -> Value:
    return _extreme("max", values)


def _extreme(name: str, values: Sequence[Like]) -> Value:
    types = {lift(value).type for value in values}
    if "column" in types:
        return reduce(lambda x, y: function(f"{name}imum", "column", x, y), map(lift, values))
    return function(name, "float" if "float" in types else "int", *values)


def labelled(values: Mapping[str, Like | tuple[Like, ...]]) -> list[Value]:
    """Arguments that are printed with their names."""
    return [
        Value("label", "other", (function("", "other", *value) if isinstance(value, tuple) else lift(value),), name)
        for name, value in values.items()
    ]


def argument(kind: str, *values: Like) -> Value:
    """A kernel parameter: int32, int64, pointer, tensor, scalar, number, tensor_map, im2col_map or aggregate."""
    return function(kind, "argument", *values)


def int32s(*values: Like) -> list[Value]:
    """A kernel parameter for each."""
    return [argument("int32", value) for value in values]


def int32_members(**members: Like) -> Value:
    """Neighbouring members of a struct, by their names."""
    return argument("int32s", *labelled(members))


class Kernel(NamedTuple):
    """A .cu file of the package, and the template arguments with which plans may launch the kernel `symbol` in it."""

    name: str  # unique among a function's kernels
    path: str  # below the package's cuda folder
    symbol: str
    text: str
    instances: tuple[tuple[str | int | bool, ...], ...]


class Instance(NamedTuple):
    """A kernel, and the last of its template arguments. A launch gives the others."""

    kernel: Kernel
    last: tuple[int | bool, ...] = ()


Cell = Constant | Instance


class Table(NamedTuple):
    """Rows of parameters. `name` is for the reader of the plan."""

    name: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @classmethod
    def of(cls, name: str, rows: Sequence[Mapping[str, Cell]]) -> "Table":
        return cls(name, tuple(rows[0]), tuple(tuple(row.values()) for row in rows))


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


class Settle(NamedTuple):
    """Reports the values of an algorithm's parameters."""

    labels: tuple[Value, ...]


class Launch(NamedTuple):
    kernel: Kernel | str  # or the parameter that holds it
    template: tuple[Value, ...]
    arguments: tuple[Value, ...]
    grid: tuple[Value, ...]
    block: tuple[Value, ...]
    cluster: Value
    shared: Value
    overlap: bool


Step = Note | Let | Do | Return | If | For | Settle | Launch


@dataclass(frozen=True, eq=False)
class Procedure:
    """A variant's plan, or a part that several plans share. Its first parameter is the run, or a call's sizes."""

    name: str
    doc: str
    parameters: tuple[Value, ...]
    returns: Type | None
    body: list[Step]

    @cached_property
    def parts(self) -> list["Part"]:
        """Every constant, kernel and procedure that this one uses, each before its user, and last itself."""
        return [*_parts(self.body), self]


Part = Named | Kernel | Procedure


@dataclass(frozen=True)
class Plan:
    """A variant's host logic: a procedure, which other variants may share, and what tells this variant from them.

    That is its `parameters`, or else its `candidates`. Each entry of those stands for every combination of one row
    from each of its tables.
    """

    procedure: Procedure
    parameters: Mapping[str, Cell]
    candidates: tuple[tuple[Table, ...], ...]

    @property
    def parts(self) -> list[Part]:
        return [*_parts([*self.parameters.values(), self.candidates]), *self.procedure.parts]

    @property
    def choices(self) -> list[Instance]:
        """The instances of a kernel among which its candidates choose."""
        cells = (cell for tables in self.candidates for table in tables for row in table.rows for cell in row)
        return list(dict.fromkeys(cell for cell in cells if isinstance(cell, Instance) and cell.last))

    @cached_property
    def rows(self) -> list[dict[str, Cell]]:
        """The candidates, one by one."""
        return [
            {
                name: cell
                for table, row in zip(tables, rows, strict=True)
                for name, cell in zip(table.columns, row, strict=True)
            }
            for tables in self.candidates
            for rows in itertools.product(*(table.rows for table in tables))
        ]


def _parts(thing: object) -> Iterator[Part]:
    if isinstance(thing, Kernel | Named):
        yield thing
    elif isinstance(thing, Procedure):
        yield from thing.parts
    elif isinstance(thing, Value):
        yield from _parts([*thing.operands, thing.detail])
    elif isinstance(thing, list | tuple):
        for item in thing:
            yield from _parts(item)
