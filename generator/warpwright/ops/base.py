"""What every operation defines."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np

from warpwright.expr.names import spelling
from warpwright.expr.primitives import REDUCTIONS
from warpwright.expr.tree import ROW_NUMBER, SIZES, Axes, Formula, Kind, Node
from warpwright.model.function import Algorithm, Function, Quantised, Resources, Tolerance
from warpwright.model.plan import Value, argument
from warpwright.model.planner import Planner
from warpwright.ops import drawing
from warpwright.ops.folding import halves
from warpwright.runtime.checks import bind
from warpwright.runtime.dtypes import DTYPES, DType, resolve
from warpwright.runtime.math import Values, real
from warpwright.runtime.options import Option
from warpwright.runtime.problem import Problem
from warpwright.runtime.shapes import dense_strides
from warpwright.runtime.signature import Given, Layout, Parameter, Signature

Data = Literal["normal", "positive", "unit", "small", "spike", "integers"]
Sizes = Mapping[str, int]

ANY_LAYOUT = "any"  # the one layout of an op whose kernels take every memory order

# A tolerance for each type that covers a reordered f32 sum (f64 for f64) and one rounding of the result.
_USUAL_TOLERANCE = {
    "f64": Tolerance(1e-12, 1e-12),
    "f32": Tolerance(2e-5, 5e-5),
    "tf32": Tolerance(2e-3, 3e-3),
    "f16": Tolerance(2e-3, 3e-3),
    "bf16": Tolerance(8e-3, 3e-3),
    "e4m3": Tolerance(8e-3, 3e-3),
}
# What covers one rounding of a value to a type. Whole numbers are exact, and a value on the way to them is an f32.
_ROUNDING = _USUAL_TOLERANCE | {"e4m3": Tolerance(7e-2, 3e-3), "e5m2": Tolerance(0.13, 3e-3)}
# The sums of exact products on tensor cores, which round towards zero, and for e4m3 keep only about 14 bits.
_TENSOR_CORE_SUMS = {"f16": Tolerance(2e-4, 2e-4), "bf16": Tolerance(2e-4, 2e-4), "e4m3": Tolerance(2e-3, 3e-3)}


@dataclass(frozen=True)
class Case:
    """One call that `verify` makes."""

    sizes: Sizes
    data: Data = "normal"
    leading: tuple[int, ...] = ()
    shared: frozenset[str] = frozenset()  # arrays without the leading axes
    column_major: frozenset[str] = frozenset()
    channels_last: frozenset[str] = frozenset()  # arrays whose second axis lies innermost
    padded: bool = True  # rows start on 16 bytes; otherwise they follow each other directly
    shifted: bool = False  # every array starts one element past an aligned address
    defaults: bool = False  # whatever may be left out is left out
    options: Mapping[str, Any] = field(default_factory=dict)  # further keyword arguments
    planted: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # values among those of some arguments
    gain: float = 1.0  # multiplies the first operand
    extreme: bool = False  # a step of the formula may overflow or underflow, which is then not the kernel's fault
    table_size: int = 11  # along each axis that is a table's own

    def __str__(self) -> str:
        shape = "x".join(map(str, (*self.leading, *self.sizes.values())))
        notes = [self.data, *["tight"] * (not self.padded), *["shifted"] * self.shifted, *["defaults"] * self.defaults]
        notes += [f"{name} has {' '.join(f'{each:g}' for each in values)}" for name, values in self.planted.items()]
        notes += [f"times {self.gain:g}"] * (self.gain != 1)
        return f"{shape} ({', '.join([*notes, *(f'{key}={value}' for key, value in self.options.items())])})"

    def order(self, name: str, rank: int) -> list[int]:
        """An array's axes as they lie in memory, outermost first."""
        inner = 1 if name in self.channels_last else rank - 2 if name in self.column_major else None
        return sorted(range(rank), key=lambda axis: axis == inner)

    def shape(self, parameter: Parameter) -> tuple[int, ...]:
        leading = () if parameter.name in self.shared else self.leading
        return (*leading, *map(self.size, parameter.axes))

    def size(self, axis: str) -> int:
        return int(axis) if axis.isdigit() else self.sizes.get(axis, self.table_size)


def is_timed_with(function: Function, parameter: Parameter) -> bool:
    """A timed call leaves out what it may, but for an array that has a default of its own, such as a norm's weight."""
    if parameter.role == "scalar":
        return parameter.name not in function.defaults
    return not parameter.optional or parameter.name in function.fallbacks


class Op:
    """An operation: its signature, its reference and its test cases."""

    name: ClassVar[str]
    operands: ClassVar[tuple[Parameter, ...]]
    structured: ClassVar[tuple[str, ...]] = ()  # operands whose values the op must choose, so they take no range
    output_axes: ClassVar[tuple[str, ...]]
    summed_axes: ClassVar[tuple[str, ...]] = ()  # over which products of the operands are added up
    size_names: ClassVar[tuple[str, ...]]  # the order of an entry of `shapes`
    input_shapes: ClassVar[Mapping[str, tuple[str, ...]]]  # as a spec writes them, and the axes that they mean
    shared_shapes: ClassVar[tuple[str, ...]] = ()  # those that differ from another only in having no leading axes
    formula_key: ClassVar[str] = "epilogue"
    reduces: ClassVar[bool] = False  # whether the formula has sum, max and the like
    counts_elements: ClassVar[bool] = False  # whether it has subscripts, `rand`, `axis=0` and inputs of either type
    folds: ClassVar[bool] = False  # whether its epilogue has tables and `rand`, and may reduce along either axis
    any_type: ClassVar[bool] = False  # whether results, and inputs of their shape, may have whole and 8-bit types
    masks: ClassVar[bool] = False  # whether a spec has the keys `mask` and `lse`, and its formula has tables
    # The scalars of the op itself, which come after the operands. Each has what a call's None stands for, and why.
    own_scalars: ClassVar[Mapping[str, tuple[str, str]]] = {}
    # The arrays that the op itself reads and a formula cannot. A call names them. Each has its description.
    own_inputs: ClassVar[Mapping[str, str]] = {}
    is_form: ClassVar[bool] = False  # whether other keys make it of a product, so that `op` cannot name it
    is_derived: ClassVar[bool] = False  # whether its specs are meant to come from the key `gradients`
    output_values: ClassVar[Mapping[str, str]] = {}  # the named value of each output that is not called as it is
    takes_axis: ClassVar[bool] = False
    takes_formula: ClassVar[bool] = True
    further_names: ClassVar[tuple[str, ...]] = ()  # that its call or its kernels use, and so no input may have
    options: ClassVar[Mapping[Option, str]] = {}  # each with its description
    formula_names: ClassVar[Mapping[str, Kind]]  # the first is the default formula
    dtypes: ClassVar[tuple[str, ...]]
    layouts: ClassVar[tuple[str, ...]] = (ANY_LAYOUT,)
    algorithms: ClassVar[Sequence[type[Algorithm]]]
    default_shapes: ClassVar[tuple[tuple[int, ...], ...]]
    covering_shapes: ClassVar[tuple[tuple[int, ...], ...]] = ()  # with those, they stand for problems of any size
    plain_tile: ClassVar[tuple[int, ...]] = (32, 32, 32)  # sizes the cases of a kernel whose own tile is not known

    def fold(self, read: set[str]) -> str | None:
        """The axis that leading axes may join, given the names that the formula reads."""
        return None

    def arrays(self, quantised: Mapping[str, Quantised]) -> list[Parameter]:
        """The operands, and then the op's own inputs."""
        return list(self.operands)

    def parameters(self, declared: Sequence[Parameter], lse: bool) -> list[Parameter]:
        """A function's parameters, given the op's operands and what its spec declares."""
        return list(declared)

    def signature(self, function: Function) -> Signature:
        """The function's signature, with all that depends on its formula settled."""
        subscripted = {node.value for node in function.nodes if node.op == "lookup"}
        parameters = tuple(
            each._replace(subscripted=each.name in subscripted) for each in function.signature.parameters
        )
        if kept := halves.kept_axes(function):
            axes = dict(zip(function.having("output"), map(halves.output_axes, function.results), strict=True))
            parameters = tuple(each._replace(axes=axes.get(each, each.axes)) for each in parameters)
        supplied = {each.name for each in function.supplied}
        # Like `row`, these need the matrices of a batch to be kept apart.
        counted = {"row"} if "n" in kept or supplied & {"m", ROW_NUMBER} else set()
        fold, numbered = self.fold(function.reads | counted), ROW_NUMBER in supplied
        return function.signature._replace(parameters=parameters, fold=fold, numbered=numbered)

    def completed(self, function: Function) -> Function:
        """One of this op's functions, whose signature has had only its parameters so far."""
        return replace(function, signature=self.signature(function)._replace(autocast=self.autocast(function)))

    def callee(self, caller: Function, parameters: Sequence[Parameter], formula: Formula) -> Function:
        """A function of this op that is built from values, for a plan to call. It has the caller's name and types."""
        signature = Signature(caller.dtypes, tuple(parameters))
        return self.completed(replace(caller, op=self.name, signature=signature, formula=formula))

    def refusal(self, algorithm: Algorithm, function: Function) -> str | None:
        """Why an algorithm is not for this kind of function, whatever its parameters."""
        if algorithm.folds == bool(halves.kept_axes(function)):
            return None
        if algorithm.folds:
            return f"{algorithm.name} is for an epilogue that reduces. `algorithm: naive` works."
        return (
            f"{algorithm.name} stores every element, so its epilogue cannot reduce. `algorithm: naive_reducing` works."
        )

    def autocast(self, function: Function) -> Literal["narrow", "wide"] | None:
        """What PyTorch's autocast does to operators like this one: products get 16 bits, and sums get f32."""
        if self.summed_axes:
            return "narrow" if {"f16", "bf16"} & set(function.dtypes) else None
        sums = any(node.op in ("reduce", "down") and REDUCTIONS[str(node.value)].rounds for node in function.nodes)
        return "wide" if sums and "f32" in function.dtypes else None

    def axes_of(self, parameter: Parameter) -> Axes:
        """Along which an operand's or an input's values change, as the formula sees them."""
        if len(parameter.axes) == 1:
            return Axes.COLUMNS if parameter.axes[0] in ("n", "filters") else Axes.ROWS
        return Axes.BOTH if parameter.axes else Axes.NONE

    def sizes(self) -> dict[str, str]:
        """The sizes that a formula may read, each with its expression in the reference."""
        return {
            axis: f"{each.name}.shape[{each.axes.index(axis) - len(each.axes)}]"
            for each in reversed(self.operands)
            for axis in SIZES
            if axis in each.axes
        }

    def supplied(self, p: Planner, function: Function, name: str) -> Value:
        """One of `function.supplied` in a plan."""
        if name == ROW_NUMBER:  # the struct RowNumbers of random.cuh
            a = p[self.operands[0].name]
            return argument("aggregate", argument("int64", a.field("first_row", "int")), argument("int64", a.shape(1)))
        array = next(each for each in function.having("operand", "output") if name in each.axes)
        return p[array.name].shape(function.signature.batch_axes + array.axes.index(name))

    def mistakes(self, function: Function) -> Iterator[str]:
        """What this op cannot do with a formula that is otherwise sound."""
        return halves.mistakes(function)

    def usual_tolerance(self, dtype: str, outputs: Sequence[str]) -> Tolerance:
        """The loosest of the types' own tolerances. A variant may state this much in a spec that gives none."""
        return max([_USUAL_TOLERANCE[dtype], *(_ROUNDING[name] for name in outputs if name in _ROUNDING)])

    def sum_tolerance(self, dtype: str, roundings: Sequence[str] = ()) -> Tolerance:
        """What covers the sums of exact operands, and then rounding them to each of some types."""
        tolerance = _USUAL_TOLERANCE[dtype if dtype == "tf32" else resolve("sum", dtype)]
        if any(algorithm.unit == "tensor cores" for algorithm in self.algorithms):
            tolerance = _TENSOR_CORE_SUMS.get(dtype, tolerance)
        return max([tolerance, *(_ROUNDING[name] for name in roundings if name in _ROUNDING)])

    def least_atol(self, dtype: str) -> float:
        """Below this, the rounding inside a sum fails elements that cancel to nearly zero."""
        return {"f64": 1e-15, "tf32": 1e-3, "e4m3": 1e-4}.get(dtype, 1e-6)

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        """The reference's own keyword parameters, and Python lines that define `formula_names` and align the inputs."""
        raise NotImplementedError

    def preamble(self, function: Function) -> tuple[list[str], list[str]]:
        """As `reference`, with lines for the sizes too."""
        hooks, lines = self.reference(function)
        sizes = self.sizes()
        if self.folds and function.signature.numbered:
            lines.append(f"{ROW_NUMBER} = rt.math.row_numbers({', '.join(each.name for each in self.operands)})")
        for each in function.subscripted if self.folds else ():  # its leading axes must line up with a batch's
            lines.append(f"{spelling(each.name)} = np.expand_dims({spelling(each.name)}, {-1 - len(each.axes)})")
        return hooks, [f"{each.name} = {sizes[each.name]}" for each in function.supplied if each.name in sizes] + lines

    def reference_ending(self, function: Function, shown: Callable[[Node], str]) -> list[str]:
        """The reference's last lines, which return the results. `shown` gives a value as a Python expression."""
        pairs = zip(function.having("output"), function.results, strict=True)
        return [f"return {', '.join(self.reference_result(output, shown(result)) for output, result in pairs)}"]

    def reference_result(self, output: Parameter, expression: str) -> str:
        """What the reference returns for an output, given the Python expression of its value."""
        if self.folds and len(output.axes) == 1:
            return f"({expression})[..., {'0' if output.axes == ('m',) else '0, :'}]"
        return expression

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        """The calls that check one variant in one layout."""
        raise NotImplementedError

    def probes(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        """The calls that check one setting of a variant's open parameters. They may be fewer than `cases`."""
        return self.cases(function, resources, layout, sm_count)

    def further_faults(self, arguments: Mapping[str, Any], dtype: str, results: Sequence[Any]) -> Iterator[str]:
        """What else is wrong with a call's results, beyond their distance from the reference."""
        return iter(())

    def bench_case(self, function: Function, shape: Sequence[int], layout: str) -> Case:
        """The call that times a shape."""
        return Case(dict(zip(self.size_names, shape, strict=True)), padded=False, defaults=True)

    def nearest_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The shape itself, or if its sizes do not go together, a similar one that the op takes."""
        return tuple(shape)

    def bench_problem(self, function: Function, shape: Sequence[int], dtype: str, layout: str) -> Problem:
        """That call as dispatch sees it, with no memory behind its arrays."""
        case, signature = self.bench_case(function, shape, layout), function.signature

        def given(parameter: Parameter) -> Given:
            if parameter.role == "scalar":
                return float
            if parameter.role == "output" or not is_timed_with(function, parameter):
                return None
            sizes, element = case.shape(parameter), DTYPES[resolve(parameter.dtype, dtype)].numpy
            strides = dense_strides(sizes, case.order(parameter.name, len(sizes))[-1:])
            return Layout(sizes, tuple(step * element.itemsize for step in strides), element, 0, 0)

        settings = [each.checked(case.options.get(each.name, each.default)) for each in signature.options]
        return bind(signature, list(map(given, signature.parameters)), case.options.get("axis", -1), settings)

    def elements(self, function: Function, case: Case) -> int:
        """How many values a case's operands and results hold."""
        return sum(math.prod(case.shape(each)) for each in function.having("operand", "output"))

    def flops(self, function: Function, sizes: Sizes) -> int:
        raise NotImplementedError

    def intensity(self, function: Function, resources: Resources, itemsize: int) -> float:
        """Operations per byte that one block loads."""
        raise NotImplementedError

    def spread(self, parameter: Parameter, case: Case) -> float:
        """The standard deviation of a parameter's values. With "unit" data, a sum of products comes to about 1."""
        if parameter.role != "operand":
            return 1.0
        terms = math.prod(case.sizes[axis] for axis in self.summed_axes)
        return {"small": 3e-3, "unit": float(max(terms, 1) ** -0.25)}.get(case.data, 1.0)

    def draw(self, function: Function, case: Case, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
        """A case's arguments: arrays of the right types, and numbers."""
        arguments: dict[str, Any] = {}
        # Half of the cases give every input its first type, since such calls have a kernel of their own.
        mixed = any(each.also for each in function.having("input")) and rng.random() < 0.5
        for parameter in function.having("operand", "input", "scalar"):
            if case.defaults and (parameter.optional or parameter.name in function.defaults):
                continue
            second = parameter.also if mixed and rng.random() < 0.75 else None
            element = DTYPES[second or resolve(parameter.dtype, dtype)]
            bounds = function.ranges.get(parameter.name) or self.usual_range(function, parameter, case)
            if parameter.role == "scalar" and element.integer:
                low, high = map(int, bounds or (1, 4))
                planted = drawing.usable(case.planted.get(parameter.name, ()), element, bounds)
                arguments[parameter.name] = int(planted[0] if planted else rng.integers(low, high + 1))
                continue
            if parameter.role == "scalar":
                usual = 2.0 if case.data == "integers" and not bounds else rng.uniform(*bounds or (0.5, 1.5))
                planted = drawing.usable(case.planted.get(parameter.name, ()), element, bounds)
                arguments[parameter.name] = float([*planted, usual][0])
                continue
            if bounds:
                values = drawing.within(bounds, case.shape(parameter), element, rng)
            else:
                values = drawing.held(self.values(parameter, case, element, rng), element)
            drawing.plant(drawing.usable(case.planted.get(parameter.name, ()), element, bounds), values, rng)
            arguments[parameter.name] = values
        return arguments

    def usual_range(self, function: Function, parameter: Parameter, case: Case) -> drawing.Bounds | None:
        """Where values are drawn if the spec does not say: a subscript spans its axis, and one more at each end."""
        tables = {each.name: case.shape(each)[-len(each.axes) :] for each in function.subscripted}
        for node in (node for node in function.nodes if node.op == "lookup") if tables else ():
            for subscript, size in zip(node.operands, tables[str(node.value)], strict=True):
                if (subscript.op, subscript.value) == ("name", parameter.name):
                    return -(parameter.dtype != "u8"), min(size, 127) if parameter.dtype in ("i8", "u8") else size
        return None

    def values(self, parameter: Parameter, case: Case, element: DType, rng: np.random.Generator) -> Values:
        """The values of an array that has no range."""
        shape = case.shape(parameter)
        if element.integer or case.data == "integers":
            values = real(rng.integers(-3, 4, shape))
        elif case.data == "positive":
            values = real(rng.random(shape))
        else:
            values = real(rng.standard_normal(shape) * self.spread(parameter, case))
        if parameter == self.operands[0] and values.size:
            values[..., -1] *= 30 if case.data == "spike" else 1
            values *= case.gain
        return values
