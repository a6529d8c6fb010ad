"""A checked spec: one function and the variants that compute it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from warpwright.expr.primitives import uses_math
from warpwright.expr.schedule import Gather
from warpwright.expr.tree import ROW_NUMBER, SIZES, Formula, Kind, Node, named, stored
from warpwright.model.architecture import Architecture
from warpwright.model.planner import Planner
from warpwright.runtime.dispatch import Tuned
from warpwright.runtime.dtypes import DTYPES, DType, resolve
from warpwright.runtime.signature import Parameter, Signature
from warpwright.runtime.table import Row

AUTO = "auto"
EITHER = "_either"  # ends the name of the kernel that takes either type of each input that has two


class Tolerance(NamedTuple):
    """An element passes when |got - want| <= rtol * |want| + atol * (the RMS of want)."""

    rtol: float
    atol: float


class Quantised(NamedTuple):
    """An operand's own type. One scale serves `depth` values of K by `span` of M or N; without scales both are 0."""

    dtype: str
    depth: int = 0
    span: int = 0
    offset: bool = False


class Resources(NamedTuple):
    """What one block of a variant uses. `tile` is the part of the problem that it takes in one step."""

    threads: int
    shared_bytes: int
    registers: int  # per thread, estimated from above
    tile: tuple[int, ...]
    stages: int = 1


class Target(NamedTuple):
    """What an algorithm is asked to compute: a function, for the types and layouts of one variant."""

    function: "Function"
    name: str
    doc: str
    dtypes: tuple[str, ...]
    layouts: tuple[str, ...]

    @property
    def itemsize(self) -> int:
        """Of the widest element type."""
        return max(DTYPES[dtype].itemsize for dtype in self.dtypes)

    def widest(self, parameter: Parameter) -> DType:
        """The widest type that a parameter has in any instance."""
        return max((DTYPES[resolve(parameter.dtype, dtype)] for dtype in self.dtypes), key=lambda each: each.itemsize)


class Algorithm(BaseModel):
    """A way to compute an op. Its fields are the keys that a variant may set; its docstring is shown to users."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    name: ClassVar[str]
    dtypes: ClassVar[tuple[str, ...] | None] = None  # None: all of the op's
    capabilities: ClassVar[tuple[int, ...] | None] = None  # None: every GPU
    folds: ClassVar[bool] = False  # whether it is for the reductions that span blocks: see `Op.refusal`
    unit: ClassVar[str] = "CUDA cores"  # what does the arithmetic
    rounds: ClassVar[Mapping[str, str]] = {}  # the types that it multiplies as a less precise one, and that one

    _open: frozenset[str] = PrivateAttr(frozenset())

    @property
    def open(self) -> frozenset[str]:
        """The parameters that the spec gave as `auto`. Those that a plan cannot choose for each call take defaults."""
        return self._open

    def opened(self, keys: Iterable[str]) -> Self:
        copy = self.model_copy()
        copy._open = frozenset(keys)
        return copy

    def written(self) -> dict[str, Any]:
        """The parameters as a spec writes them."""
        return self.model_dump(mode="json") | dict.fromkeys(sorted(self.open), AUTO)

    def summary(self) -> tuple[str, str]:
        """A name and a sentence for its plan."""
        return self.name, (type(self).__doc__ or "").partition("\n")[0]

    def pinned(self, settled: Mapping[str, Any]) -> Self:
        """The same with what a call settled for its open parameters."""
        return self.model_validate(self.model_dump() | dict(settled))

    def samples(self, target: Target, random: Random, most_kernels: int | None) -> list[list[Self]]:
        """Settings of its open parameters for `verify`, by kernel, with the ends of their ranges among them."""
        return []

    def candidate(self, target: Target, candidates: Sequence[Row]) -> Row:
        """What makes an open variant, which has these candidates, run with this algorithm's own parameters."""
        raise NotImplementedError

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        """Pairs of a key and what is wrong with it, with a value that works. Shared memory is checked elsewhere."""
        return iter(())

    def is_useful(self, target: Target) -> bool:
        """Whether a function that it can compute gains anything by having it among its automatic variants."""
        return True

    def settled(self, target: Target) -> Self:
        """This algorithm with the defaults that depend on the function filled in. It has no mistakes."""
        return self

    def resources(self, target: Target) -> Resources:
        raise NotImplementedError

    def fitted(self, case_sizes: Mapping[str, int]) -> Mapping[str, int]:
        """The nearest sizes that this algorithm takes, with which `verify` replaces those of a case."""
        return case_sizes

    def plan(self, p: Planner, target: Target) -> None:
        """Writes the host logic: conditions, cost and launches."""
        raise NotImplementedError


@dataclass(frozen=True)
class Variant:
    """An algorithm with its parameters settled."""

    name: str
    doc: str
    algorithm: Algorithm
    dtypes: tuple[str, ...]
    layouts: tuple[str, ...]
    architectures: tuple[Architecture, ...]  # those on which it fits
    capabilities: tuple[int, ...] | None  # those to which its algorithm or its `arch` limits it
    tolerance: Mapping[str, Tolerance]
    by_name_only: bool  # because the spec says so, or because it is less precise
    tuned: tuple[Tuned, ...] = ()  # the calls that it won
    from_table: bool = False  # a tuning table defines it, not the spec
    automatic: bool = False  # it is one of the op's automatic variants


class Backward(NamedTuple):
    """A derived function, by its name. runtime/gradients.py says what the rest means."""

    function: str
    reads: Mapping[str, str]
    gives: Mapping[str, str]


class Gradients(NamedTuple):
    """How a function's backward pass is made from derived functions, which `specs` defines."""

    of: tuple[str, ...]
    passes: tuple[Backward, ...]
    saving: str
    product: str
    specs: tuple[Mapping[str, Any], ...]
    adding: str = ""  # for a dual product
    outer: str = ""  # these two are for a grouped product
    total: str = ""

    @property
    def names(self) -> list[str]:
        return [spec["name"] for spec in self.specs]


@dataclass(frozen=True)
class Function:
    """What one spec file describes."""

    name: str
    op: str
    doc: str
    path: Path  # of the spec, relative to the specs folder
    signature: Signature
    defaults: Mapping[str, float]  # of the scalars that have one
    layouts: tuple[str, ...]
    formula: Formula
    tolerance: Mapping[str, Tolerance]
    shapes: tuple[tuple[int, ...], ...] = ()
    variants: tuple[Variant, ...] = field(default=(), repr=False)
    search: tuple[Algorithm, ...] = field(default=(), repr=False)  # what `tune` tries; not all of it need fit
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # where test values are drawn, by name
    fallbacks: frozenset[str] = frozenset()  # the optional arrays whose `default` the spec states
    # Where this is the part of a reducing epilogue that each element runs: the accumulators that its outputs without
    # axes are added to, and the axis that is not reduced.
    gathers: tuple[Gather, ...] = ()
    kept: str = ""
    # For each dtype whose tolerance the spec leaves out, a tolerance for each output, which may be tighter.
    output_tolerances: Mapping[str, tuple[Tolerance, ...]] = field(default_factory=dict)
    output_values: Mapping[str, str] = field(default_factory=dict)  # as the op has them
    quantised: Mapping[str, Quantised] = field(default_factory=dict)  # by the operand's name
    gradients: Gradients | None = field(default=None, repr=False)
    derived_spec: Mapping[str, Any] | None = field(default=None, repr=False)  # if it is part of a backward pass

    @property
    def dtypes(self) -> tuple[str, ...]:
        return self.signature.dtypes

    def having(self, *roles: str) -> list[Parameter]:
        """The parameters with one of these roles, in order."""
        return [parameter for parameter in self.signature.parameters if parameter.role in roles]

    @property
    def results(self) -> list[Node]:
        """The expression of each output. The only output of a spec without `outputs` is called out."""
        names = {name: named(name, node.kind, node.axes) for name, node in self.formula.values}
        names |= {output: names[value] for output, value in self.output_values.items() if value in names}
        return [stored(names.get(each.name, self.formula.result), each.dtype) for each in self.having("output")]

    @property
    def read_inputs(self) -> list[Parameter]:
        """The inputs and scalars on which some output depends, and then the `supplied` ones."""
        reads = self.reads
        return [parameter for parameter in self.having("input", "scalar") if parameter.name in reads] + self.supplied

    @property
    def supplied(self) -> list[Parameter]:
        """The whole numbers that the formula reads and a plan works out. Kernels get them as they get scalars."""
        built_in = self.reads - {parameter.name for parameter in self.signature.parameters}
        return [Parameter(name, "scalar", dtype="i64") for name in (*SIZES, ROW_NUMBER) if name in built_in]

    @property
    def reads(self) -> set[str]:
        """The inputs, and the op's own names, on which some output depends. An array's subscripts do not read it.

        They count as reading `col`, since with them too it matters where a row begins.
        """
        values, read = self.formula.needed_by(self.results)
        return read - {name for name, _ in values} | ({"col"} if self.subscripted else set())

    @property
    def subscripted(self) -> list[Parameter]:
        return [parameter for parameter in self.signature.parameters if parameter.subscripted]

    @property
    def needed_values(self) -> list[tuple[str, Node]]:
        """The formula's named values on which some output depends, in order."""
        return self.formula.needed_by(self.results)[0]

    @property
    def nodes(self) -> list[Node]:
        """Every operation and operand on which some output depends."""
        return self.formula.nodes(self.results)

    @property
    def has_whole_sums(self) -> bool:
        """Whether its formula sees the sums of a product as whole numbers."""
        return any((node.op, node.value, node.kind) == ("name", "acc", Kind.INTEGER) for node in self.nodes)

    @property
    def calls_functions(self) -> bool:
        """Whether its CUDA needs the alias `math`."""
        return any(uses_math(node) for node in self.nodes)

    @property
    def usual(self) -> "Function":
        """The same function for the calls that give each input with two types, and give it the first of them."""
        plain = {"also": None, "optional": False, "default": 0}
        parameters = tuple(each._replace(**plain) if each.also else each for each in self.signature.parameters)  # type: ignore[arg-type]
        return replace(self, signature=self.signature._replace(parameters=parameters))

    def variant(self, name: str) -> Variant:
        """Raises KeyError if there is none of that name."""
        return {variant.name: variant for variant in self.variants}[name]

    def tolerances(self, variant: Variant, dtype: str) -> tuple[Tolerance, ...]:
        """What `verify` holds each output to. A variant that states no tolerance shares the function's very object."""
        if dtype in self.output_tolerances and variant.tolerance[dtype] is self.tolerance[dtype]:
            return self.output_tolerances[dtype]
        return (variant.tolerance[dtype],) * len(self.results)

    def is_looser(self, variant: Variant) -> bool:
        """Whether the variant's tolerance is looser than the function's."""
        pairs = (zip(variant.tolerance[dtype], self.tolerance[dtype], strict=True) for dtype in variant.dtypes)
        return any(own > usual for pair in pairs for own, usual in pair)

    def target(self, variant: Variant) -> Target:
        return Target(self, variant.name, variant.doc, variant.dtypes, variant.layouts)
