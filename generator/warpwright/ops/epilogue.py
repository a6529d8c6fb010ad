"""The loads and stores of an epilogue. Each owns its member of the kernel's struct, its shared memory and its code.

A kernel finishes its sums in one of three ways, and every object has its part in each: an *element* at a time, a
*piece* of a few rows in one thread's registers (device/tiles/piece.cuh), or on Hopper a *round* of a warpgroup's
fragment (device/hopper/epilogue.cuh). The macros of epilogue.j2 only put those parts in order.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from warpwright.expr.names import spelling
from warpwright.expr.tree import ROW_NUMBER
from warpwright.model.architecture import KB
from warpwright.model.function import Function, Target
from warpwright.model.plan import Value, argument, lift, maximum, select
from warpwright.model.planner import Planner
from warpwright.ops.rendering import absent, cpp_type, environment, table_type, value_type
from warpwright.runtime.dtypes import DTYPES, INDEX_DTYPES
from warpwright.runtime.signature import Parameter

PARTIALS = "partials_"  # the member through which an epilogue that reduces leaves its partial results


def member(parameter: Parameter, value: Value) -> Value:
    """The member of a struct that holds a parameter."""
    if value.type == "argument":
        return value
    if value.type == "int":  # a Scalar<int64> that the plan supplies has no address
        return argument("aggregate", argument("int64", 0), argument("int64", value))
    if parameter.role == "scalar":
        return argument("whole_scalar" if parameter.dtype in INDEX_DTYPES else "scalar", value)
    if parameter.also:
        is_second = select(value.dtype.equals(parameter.also), 1, 0)
        return argument("aggregate", argument("tensor", value), argument("int64", is_second))
    return argument("tensor", value)


@dataclass(frozen=True)
class Access:
    """One parameter of the epilogue. `real` is the type in which the formula computes."""

    parameter: Parameter
    real: str

    @property
    def name(self) -> str:
        """With a suffix, this names what belongs to the parameter."""
        return self.parameter.name

    @property
    def member(self) -> str:
        return spelling(self.parameter.name)

    @property
    def type(self) -> str:
        return cpp_type(self.parameter)

    @property
    def value_type(self) -> str:
        """Of a value as the formula sees it."""
        return value_type(self.parameter, self.real)

    def declaration(self, batch_axes: Sequence[str]) -> str:
        axes, const = [*batch_axes, *self.parameter.axes], "const " * (self.parameter.role != "output")
        return f"Tensor<{const}{self.type}, {len(axes)}> {self.member};  // [{', '.join(axes)}]"

    def element(self, indices: Mapping[str, str], batch_axes: Sequence[str]) -> str:
        """The array's element at one place. `indices` names the index along each axis."""
        return f"{self.member}({', '.join([*batch_axes, *(indices[axis] for axis in self.parameter.axes)])})"

    def passed(self, value: Value) -> Value:
        """Its member, as a plan fills it in."""
        return member(self.parameter, value)

    def shared_bytes(self, target: Target, warps: int, box_columns: int) -> int:
        """What its rounds need for this many consumer warps."""
        return 0


class Load(Access):
    def value(self, indices: Mapping[str, str], batch_axes: Sequence[str]) -> str:
        """Its value for one element."""
        value = f"convert<{self.value_type}>({self.element(indices, batch_axes)})"
        return (
            f"{self.member}.data ? {value} : {absent(self.parameter, self.real)}" if self.parameter.optional else value
        )

    def or_default(self, value: str, owner: str) -> str:
        """Pieces and rounds give 0 for an array that was left out. `owner` is how they reach the struct's members."""
        if not self.parameter.default:
            return value
        return f"{owner}{self.member}.data ? {value} : {absent(self.parameter, self.real)}"

    def round_value(self) -> str:
        """Its value for the i-th sum of a round."""
        return self.or_default(f"{self.name}_values[i]", "epilogue.")

    def piece_statements(self) -> list[str]:
        """What reads all that a piece needs. Members are reached through `this`, since users choose their names."""
        raise NotImplementedError

    def piece_value(self) -> str:
        """Its value for row i and column j of that piece."""
        raise NotImplementedError

    def reader(self) -> str:
        """The declaration of the object that serves its rounds."""
        raise NotImplementedError


class ScalarLoad(Load):
    def declaration(self, batch_axes: Sequence[str]) -> str:
        return f"Scalar<{self.type}> {self.member};"

    def value(self, indices: Mapping[str, str], batch_axes: Sequence[str]) -> str:
        return f"{self.member}.get()"

    def piece_statements(self) -> list[str]:
        return [f"const {self.value_type} {self.name}_value = this->{self.member}.get();"]

    def piece_value(self) -> str:
        return f"{self.name}_value"

    def reader(self) -> str:
        kind = f"WholeReader<{self.type}, Rounds>" if self.value_type == "int64" else "ScalarReader<Rounds>"
        return f"{kind} {self.name}_reader{{epilogue.{self.member}}};"


class VectorLoad(Load):
    """A value for each column of the result, or for each row."""

    @property
    def for_each_column(self) -> bool:
        return self.parameter.axes == ("n",)

    def piece_statements(self) -> list[str]:
        sizes, matrix = ("1, COLUMNS", "as_rows") if self.for_each_column else ("ROWS, 1", "as_columns")
        piece = f"{self.name}_piece"
        return [f"Piece<{self.type}, {sizes}> {piece};", f"{piece}.read(tiles::{matrix}(this->{self.member}), corner);"]

    def piece_value(self) -> str:
        place = "[0][j]" if self.for_each_column else "[i][0]"
        return self.or_default(f"convert<{self.value_type}>({self.name}_piece.rows{place})", "this->")

    def reader(self) -> str:
        kind = f"{self.type}, {self.value_type}, /*FOR_EACH_COLUMN=*/{str(self.for_each_column).lower()}, Rounds"
        return f"VectorReader<{kind}> {self.name}_reader{{epilogue.{self.member}}};"


class Placed(Load):
    """A value that follows from an element's place, so it needs no reader."""

    def at(self, owner: str, batch: str, row: str) -> str:
        raise NotImplementedError

    def value(self, indices: Mapping[str, str], batch_axes: Sequence[str]) -> str:
        return self.at("this->", batch_axes[0], indices.get("m", "0"))

    def piece_statements(self) -> list[str]:
        return []

    def piece_value(self) -> str:
        return self.at("this->", "corner.batch", "corner.row + i")

    def round_value(self) -> str:
        return self.at("epilogue.", "rounds.work.batch", "rounds.row(round, i)")


class RowNumberLoad(Placed):
    def declaration(self, batch_axes: Sequence[str]) -> str:
        return f"functions::RowNumbers {self.member};"

    def at(self, owner: str, batch: str, row: str) -> str:
        return f"{owner}{self.member}({batch}, {row})"


class TableLoad(Placed):
    """The formula gets the whole table, and subscripts it."""

    def declaration(self, batch_axes: Sequence[str]) -> str:
        return f"SizedTensor<{self.type}, {len(self.parameter.axes)}> {self.member};"

    def at(self, owner: str, batch: str, row: str) -> str:
        return f"{table_type(self.parameter, self.real)}::of({owner}{self.member}, {batch}, 0)"

    def passed(self, view: Value) -> Value:
        """Every row has the same table."""
        axes = range(1, 1 + len(self.parameter.axes))
        numbers = [view.stride(0), lift(0), *map(view.stride, axes), *map(view.shape, axes)]
        return argument("aggregate", argument("pointer", view), *(argument("int64", each) for each in numbers))


class Boxed(Access):
    """An array of the result's shape. Its rounds pass through two boxes of shared memory for each warp, and TMA."""

    @property
    def is_direct(self) -> bool:
        """Whether they do not after all, since boxes take neither single bytes nor results of i64."""
        element = DTYPES.get(self.parameter.dtype)
        return bool(element and (element.itemsize == 1 or (element.name, self.parameter.role) == ("i64", "output")))

    def shared_bytes(self, target: Target, warps: int, box_columns: int) -> int:
        return warps * 2 * 16 * box_columns * target.widest(self.parameter).itemsize

    def boxes(self) -> str:
        """The type of its shared memory."""
        raise NotImplementedError

    def _mover(self, kind: str, role: str) -> str:
        sources = f"epilogue.{self.member}, maps.{self.name}_map, shared.{self.name}_boxes"
        return f"{kind}, decltype(shared.{self.name}_boxes), Rounds> {self.name}_{role}{{{sources}}};"


class MatrixLoad(Load, Boxed):
    def piece_statements(self) -> list[str]:
        piece = f"{self.name}_piece"
        return [f"Piece<{self.type}, ROWS, COLUMNS> {piece};", f"{piece}.read(this->{self.member}, corner);"]

    def piece_value(self) -> str:
        return self.or_default(f"convert<{self.value_type}>({self.name}_piece.rows[i][j])", "this->")

    def shared_bytes(self, target: Target, warps: int, box_columns: int) -> int:
        return super().shared_bytes(target, warps, box_columns) + KB  # its barriers, and their padding

    def boxes(self) -> str:
        return f"InputBoxes<{self.type}, BOX_COLUMNS, CONSUMER_WARPS, SWAPPED>"

    def reader(self) -> str:
        if self.is_direct:
            return f"DirectReader<{self.type}, {self.value_type}, Rounds> {self.name}_reader{{epilogue.{self.member}}};"
        return self._mover(f"MatrixReader<{self.type}, {self.value_type}", "reader")


@dataclass(frozen=True)
class Store(Boxed):
    """A result, of which `count` leave through boxes. It is `alone` if the formula gives nothing else."""

    count: int
    alone: bool

    @property
    def result(self) -> str:
        """Its value, within the `results` of the formula."""
        return "results" if self.alone else f"results.{self.member}"

    def boxes(self) -> str:
        held = "float" if self.parameter.dtype == "i32" else self.type  # see hopper/whole_writer.cuh
        return f"OutputBoxes<{held}, BOX_COLUMNS, CONSUMER_WARPS, {self.count}, SWAPPED>"

    def writer(self) -> str:
        if self.is_direct:
            return f"DirectWriter<{self.type}, {self.value_type}, Rounds> {self.name}_writer{{epilogue.{self.member}}};"
        kind = "WholeWriter<" if self.parameter.dtype == "i32" else f"MatrixWriter<{self.type}, "
        return self._mover(f"{kind}TMA_STORES", "writer")


class Partials(Access):
    def declaration(self, batch_axes: Sequence[str]) -> str:
        return f"Gathered<Pass<T>> {PARTIALS};"


def _in_one_group(parameter: Parameter) -> Parameter:
    """To an epilogue, a grouped product's groups are its batch."""
    return parameter._replace(axes=parameter.axes[parameter.axes[:1] == ("groups",) :])


class Epilogue(NamedTuple):
    """All that a function's epilogue loads and stores."""

    loads: list[Load]
    stores: list[Store]
    terms: dict[str, str]  # the results that are added to accumulators, each with its value within `results`

    @classmethod
    def of(cls, function: Function, real: str = "float") -> "Epilogue":
        kinds = {0: ScalarLoad, 1: VectorLoad}
        inputs = map(_in_one_group, function.read_inputs)
        loads: list[Load] = [kinds.get(len(each.axes), MatrixLoad)(each, real) for each in inputs]
        if any(each.name == ROW_NUMBER for each in function.supplied):  # which comes last
            loads[-1] = RowNumberLoad(loads[-1].parameter, real)
        loads += [TableLoad(each, real) for each in function.subscripted]
        outputs = list(map(_in_one_group, function.having("output")))
        stored, alone = [each for each in outputs if each.axes], len(outputs) == 1
        terms = {
            each.name: "results" if alone else f"results.{spelling(each.name)}" for each in outputs if not each.axes
        }
        count = sum(not Boxed(each, real).is_direct for each in stored)
        return cls(loads, [Store(each, real, count, alone) for each in stored], terms)

    @property
    def accesses(self) -> list[Access]:
        return [*self.loads, *self.stores, *[Partials(Parameter(PARTIALS, "output"), "")] * bool(self.terms)]

    @property
    def fetched(self) -> list[Load]:
        """The loads that bring values for a whole piece or round."""
        return [each for each in self.loads if not isinstance(each, Placed)]

    @property
    def matrices(self) -> list[MatrixLoad]:
        """Those that come through boxes."""
        return [each for each in self.loads if isinstance(each, MatrixLoad) and not each.is_direct]

    @property
    def vectors(self) -> list[VectorLoad]:
        return [each for each in self.loads if isinstance(each, VectorLoad)]

    @property
    def boxed(self) -> list[Boxed]:
        return [*self.matrices, *(each for each in self.stores if not each.is_direct)]


def require_short_tables(p: Planner, function: Function) -> None:
    """The struct `Table` of table.cuh keeps its sizes in 32 bits."""
    first = function.signature.batch_axes
    if sizes := [p[each.name].shape(first + axis) for each in function.subscripted for axis in range(len(each.axes))]:
        p.require(maximum(0, *sizes) < 2**31, "takes tables whose sizes fit in 32 bits")


def epilogue(p: Planner, target: Target) -> Value:
    """The struct `Epilogue<T>`, as a kernel's parameter."""
    accesses = Epilogue.of(target.function).accesses
    require_short_tables(p, target.function)
    return argument("aggregate", *(each.passed(p[each.name]) for each in accesses))


environment(Path(__file__).parent).globals["Epilogue"] = Epilogue  # templates begin with Epilogue.of(function)
