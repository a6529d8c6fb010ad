"""Writes a plan step by step."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager

from warpwright.expr.names import spelling
from warpwright.model import plan
from warpwright.model.plan import (
    Cell,
    Constant,
    Instance,
    Kernel,
    Like,
    Plan,
    Procedure,
    Step,
    Table,
    Type,
    Value,
    lift,
)


class Planner:
    """Collects the steps of one procedure. `p["a"]` is its parameter a."""

    def __init__(self, name: str, doc: str, parameters: Mapping[str, Type], first: Type = "run") -> None:
        self.run = Value("name", first, detail=first)
        self._name, self._doc = name, doc
        self._parameters = {name: Value("name", type, detail=spelling(name)) for name, type in parameters.items()}
        self._names = {str(value.detail) for value in self._parameters.values()}
        self._supplied: dict[str, Value] = {}
        self._blocks: list[list[Step]] = [[]]
        self._returns: Type | None = None
        self._row: dict[str, Cell] = {}
        self._ending = ""  # of the names of parameters
        self._candidates: tuple[tuple[Table, ...], ...] = ()

    def __getitem__(self, name: str) -> Value:
        return self._supplied[name] if name in self._supplied else self._parameters[name]

    def supply(self, name: str, value: Value) -> None:
        """Makes `p[name]` a value that the kernels get as they get a parameter, such as a size that a formula reads."""
        self._supplied[name] = self.variable(f"formula_{name.rstrip('_')}", value)

    @contextmanager
    def calling(self, arguments: Mapping[str, Value]) -> Iterator[None]:
        """A block for the plan of another function, in which `p[name]` is what that function gets for a parameter."""
        own = self._parameters
        self._parameters = {name: self.let(f"called_{name}", value) for name, value in arguments.items()}
        yield
        self._parameters = own

    def procedure(self) -> Procedure:
        """All that was written."""
        return Procedure(self._name, self._doc, (self.run, *self._parameters.values()), self._returns, self._blocks[0])

    def plan(self) -> Plan:
        """The same, with the variant's parameters or candidates."""
        return Plan(self.procedure(), self._row, self._candidates)

    def parameter(self, name: str, value: Constant) -> Value:
        """A value in which the variants of an algorithm differ. Going through this lets them share one plan."""
        name += self._ending if self._row.get(name) != value else ""
        self._row[name] = value
        return self.row(name, lift(value).type)

    def own_kernel(self, name: str, kernel: Kernel) -> str:
        """The same for the variant's kernel. `launch` takes the result."""
        self._row[name + self._ending] = Instance(kernel)
        return name + self._ending

    @contextmanager
    def apart(self, ending: str) -> Iterator[None]:
        """For a second copy of an algorithm's steps, whose parameters must not take the place of the first's."""
        self._ending = ending
        yield
        self._ending = ""

    def offer(self, candidates: Sequence[Sequence[Table]]) -> None:
        """Gives the variant these candidates, for the plan to score by `column` and choose from by `take_cheapest`."""
        self._candidates = tuple(map(tuple, candidates))

    def column(self, name: str) -> Value:
        """A parameter of all the candidates."""
        return Value("parameter", "column", detail=name)

    def scoring(self, *question: Like) -> AbstractContextManager[None]:
        """A block that ends with `take_cheapest`. It is skipped if these numbers, its only inputs, have come before."""
        return self.when(self.run.method("must_score", "bool", *question))

    def take_cheapest(self, microseconds: Value) -> None:
        self.do(self.run.method("take_cheapest", "other", microseconds))

    def row(self, name: str, type: Type = "int") -> Value:
        """A parameter of the candidate that was taken."""
        return Value("parameter", type, detail=name)

    def taken(self, column: Value) -> Value:
        """A column's whole number for the candidate that was taken."""
        return self.run.method("taken", "int", column)

    def settle(self, **parameters: Like | tuple[Like, ...]) -> None:
        """Reports what the algorithm's parameters have come to."""
        self._add(plan.Settle(tuple(plan.labelled(parameters))))

    def device(self, figure: str) -> Value:
        """A field of runtime.steps.Device."""
        return self.run.field("device", "other").field(figure, "float" if figure == "bandwidth" else "int")

    def sum_dtype(self, dtypes: Sequence[str]) -> Like:
        """The type of the call's sums, in a variant that takes these types."""
        return plan.select(self.run.dtype.equals("f64"), "f64", "f32") if "f64" in dtypes else "f32"

    def option(self, name: str, *side: int) -> Value:
        """A flag of the call as 0 or 1, or one side of a pair."""
        return self.run.method("option", "int", name, *side)

    def note(self, text: str) -> None:
        """Opens a paragraph with a comment."""
        self._add(plan.Note(text))

    def let(self, name: str, value: Like) -> Value:
        """Names a value until the end of the enclosing block. Constants and names need no new name."""
        value = lift(value)
        return value if value.op in ("constant", "named", "name", "parameter") else self.variable(name, value)

    def variable(self, name: str, value: Like) -> Value:
        """As `let`, for a name that `assign` will change."""
        name = self._fresh(name)
        self._add(plan.Let(name, lift(value), again=False))
        return Value("name", lift(value).type, detail=name)

    def assign(self, variable: Value, value: Like) -> None:
        self._add(plan.Let(str(variable.detail), lift(value), again=True))

    def do(self, value: Value) -> None:
        self._add(plan.Do(value))

    def give(self, value: Like) -> None:
        """Returns from the procedure."""
        self._returns = lift(value).type
        self._add(plan.Return(lift(value)))

    def call(self, procedure: Procedure, *arguments: Like) -> Value:
        return Value("procedure", procedure.returns or "other", (self.run, *map(lift, arguments)), procedure)

    def require(self, condition: Like, reason: str) -> None:
        """Turns the call down unless `condition` holds. The reason completes "variant NAME ..."."""
        self.do(self.run.method("require", "other", condition, reason))

    def spend(self, microseconds: Like) -> None:
        self.do(self.run.method("spend", "other", microseconds))

    def scratch(self, name: str, dtype: Like, *shape: Like) -> Value:
        """A row-major array in the workspace, whose rows are aligned."""
        return self.let(name, self.run.method("scratch", "view", dtype, *shape))

    def zero(self, scratch: Value) -> None:
        self.do(self.run.method("zero", "other", scratch))

    def note_copy(self, view: Value) -> None:
        self.do(self.run.method("note_copy", "other", view))

    def launch(
        self,
        kernel: Kernel | str,
        template: Sequence[Like],
        *arguments: Value,
        grid: Like | tuple[Like, ...],
        block: Like | tuple[Like, ...],
        cluster: Like = 1,
        shared: Like = 0,
        overlap: bool = False,
    ) -> None:
        """With `overlap`, the kernel must call ptx::wait_for_previous_kernel before it touches global memory."""
        sizes = [tuple(map(lift, size if isinstance(size, tuple) else [size])) for size in (grid, block)]
        values = tuple(map(lift, template))
        self._add(plan.Launch(kernel, values, arguments, sizes[0], sizes[1], lift(cluster), lift(shared), overlap))

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        self._add(step := plan.If(condition, [], []))
        with self._inside(step.then):
            yield

    @contextmanager
    def otherwise(self) -> Iterator[None]:
        """Follows a `when` block directly."""
        step = self._blocks[-1][-1]
        assert isinstance(step, plan.If)
        with self._inside(step.otherwise):
            yield

    @contextmanager
    def each(self, name: str, start: Like, stop: Like, step: Like = 1) -> Iterator[Value]:
        self._add(loop := plan.For(self._fresh(name), lift(start), lift(stop), lift(step), []))
        with self._inside(loop.body):
            yield Value("name", "int", detail=loop.name)

    @contextmanager
    def _inside(self, block: list[Step]) -> Iterator[None]:
        self._blocks.append(block)
        outer_names = set(self._names)
        yield
        self._names = outer_names
        self._blocks.pop()

    def _add(self, step: Step) -> None:
        self._blocks[-1].append(step)

    def _fresh(self, name: str) -> str:
        """A user's input may have any name that a plan would like to use."""
        while name in self._names:
            name += "2" if name.endswith("_") else "_"
        self._names.add(name)
        return name
