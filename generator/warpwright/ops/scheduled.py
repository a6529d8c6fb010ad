"""A function whose formula has reductions, as the templates and plans of rows and reduce see it."""

from collections.abc import Iterable

from warpwright.expr.names import spelling
from warpwright.expr.primitives import REDUCTIONS, uses_math
from warpwright.expr.schedule import Gather, Pass, Schedule, Stretch
from warpwright.expr.simplify import simplified
from warpwright.expr.totals import Totals, is_total
from warpwright.expr.tree import ROW_NUMBER, Kind, Node, named, varies
from warpwright.model.function import Function, Target
from warpwright.model.plan import Value, argument
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import member, require_short_tables
from warpwright.runtime.signature import Parameter

ACROSS = "across: rt.math.Across = rt.math.across"  # the parameter through which a reference reduces

# What the templates declare where a user's names are also in scope.
_TAKEN = {"add", "arrays", "empty", "fetch", "finish", "first", "index", "j", "lines", "load", "m", "n", "other"}
_TAKEN |= {"piece", "add_across", "load_across", "passes", "skipped", "span", "start_copy", "store_once", "uint32"}
_TAKEN |= {"derive", "finite_or_nan", "prepared", "of"}
_TAKEN_BY_TOTALS = {"count", "totals"}
# Of the accumulators that have several.
_FIELDS = {"Moments": 3, "Rescaled": 3, "ExpSum": 2, "Mean": 2, "PlaceOfLargest": 2, "PlaceOfSmallest": 2}
_TAKE_PIECES = ("Mean", "Rescaled", "PlaceOfLargest", "PlaceOfSmallest")


def operations(function: Function) -> int:
    """For each element: the operators, functions and reductions that the formula has."""
    return sum(node.op not in ("name", "number", "promote") for node in function.nodes)


def fields_of(gathers: Iterable[Gather]) -> int:
    """How many numbers these accumulators hold."""
    return sum(_FIELDS.get(gather.accumulator, 1) for gather in gathers)


class Scheduled(Schedule):
    """The schedule, and the function's parameters by the part that they play in it."""

    def __init__(self, function: Function, online: bool) -> None:
        self.function = function
        self.kept: dict[str, Node] = {}  # values that a piece holds beside the inputs: see rows/keeping.py
        read = [*function.having("operand"), *function.read_inputs]
        self.members = [*read, *function.having("output")]
        self.lined = [each for each in self.members if each.axes and not each.is_total]  # a row has a part of each
        self.held = [each for each in read if each.axes and not each.shared]  # these have the shape of x
        self.columns = [each for each in read if each.shared]
        self.per_row_inputs = [each for each in read if not each.axes]
        # An op without the indices leaves their names to the user.
        users = {*(each.name for each in read), *(name for name, _ in function.formula.values)}
        pairs = list(zip(function.having("output"), function.results, strict=True))
        self.totals = Totals(function.formula, [node for _, node in pairs if is_total(node)], users)
        self._reserved = _TAKEN | (users & {"row", "col"}) | (_TAKEN_BY_TOTALS if self.totals.gathered else set())
        self.reads_row = "row" in function.reads - users
        by_rows = {output: node for output, node in pairs if not is_total(node)}
        terms = [each.term for each in self.totals.gathered]
        super().__init__(function.formula, [*by_rows.values(), *terms], online, self.apart)
        self.numbers_rows = any(each.name == ROW_NUMBER for each in function.supplied)
        self.finds_places = any(node.op == "reduce" and node.kind == Kind.INTEGER for node in function.nodes)
        outputs = list(zip(by_rows, self.results, strict=False))
        self.total_outputs = list(
            zip((each for each, node in pairs if is_total(node)), self.totals.results, strict=True)
        )
        # Nothing is measured from a mean down the rows, so a plain sum serves it.
        kinds = (REDUCTIONS[each.reduction.replace("mean", "sum")].cuda for each in self.totals.gathered)
        names = (each.name for each in self.totals.gathered)
        self.down = Pass(list(map(Gather, names, kinds, self.results[len(by_rows) :])))
        self.element_outputs: list[tuple[Parameter, Node]] = [pair for pair in outputs if varies(pair[1])]
        self.row_outputs: list[tuple[Parameter, Node]] = [pair for pair in outputs if not varies(pair[1])]

    def name(self, parameter: Parameter) -> str:
        return spelling(self.apart(parameter.name))

    def pack(self, source: Parameter | Stretch) -> str:
        """The name of a local pack of a parameter's or a stretch's elements."""
        return self.fresh(f"{source.name}_pack")

    def table(self, array: str) -> str:
        """The name of the member through which an array is subscripted."""
        return spelling(self.tables[array])

    def subscripts(self, stretch: Stretch) -> list[Node]:
        """Those of a piece's first element."""
        return [
            *stretch.subscripts,
            simplified(Node("+", Kind.INTEGER, (named("first", Kind.INTEGER), stretch.offset))),
        ]

    @property
    def reads_length(self) -> bool:
        """Whether this is a row's formula that reads `n`. A row's length fits in 32 bits."""
        return self.function.op == "rows" and any(each.name == "n" for each in self.function.supplied)

    @property
    def first(self) -> str:
        """A piece's first column. If neither it nor `n` can be negative, the compiler compares the two in 32 bits."""
        return "uint32(first)" if self.reads_length else "first"

    def takes_pieces(self, gather: Gather) -> bool:
        """Whether an accumulator takes all the terms of a piece at once."""
        return gather.accumulator in _TAKE_PIECES

    def arguments(self, gathers: Iterable[Gather], across: bool) -> list[Node]:
        """All that one element works out for some accumulators."""
        whole = (gather.arguments if across or not self.counts_places(gather) else [gather.term] for gather in gathers)
        return [node for nodes in whole for node in nodes]

    def counts_places(self, gather: Gather) -> bool:
        """Whether an accumulator needs only the column of a piece's first term."""
        return gather.accumulator.startswith("PlaceOf")

    def terms(self, gather: Gather) -> str:
        """The name of a local array of the terms that one piece adds to an accumulator."""
        return spelling(self.fresh(f"{gather.name.rstrip('_')}_terms"))

    def is_among(self, parameter: Parameter, names: set[str]) -> bool:
        return self.apart(parameter.name) in names

    def arrays(self, p: Planner) -> Value:
        """The struct `Arrays<T>` of statistics.j2."""
        members = [member(each, p[each.name]) for each in self.members]
        require_short_tables(p, self.function)
        for each in self.function.subscripted:
            sizes = (argument("int64", p[each.name].shape(2 + axis)) for axis in range(len(each.axes)))
            members.append(argument("aggregate", argument("tensor", p[each.name]), *sizes))
        return argument("aggregate", *members)

    def in_kernel(self, node: Node) -> Node:
        """A node of the formula that the schedule has not seen, with the names that the kernel has."""
        return node.renamed({name: self.apart(name) for name in node.names()})

    @property
    def totals_use_math(self) -> bool:
        roots = [*self.totals.results, *dict(self.totals.values).values()]
        return any(uses_math(node) for root in roots for node in root.walk())

    def apart(self, name: str) -> str:
        """A name of the formula, kept apart from those of the templates."""
        return f"{name}_" if name in self._reserved else name

    @property
    def fields(self) -> int:
        """How many numbers the accumulators of a row hold."""
        return fields_of(gather for each in self.passes for gather in each.gathers)

    def held_bytes(self, target: Target) -> int:
        """For one element of the row, at the widest types."""
        return sum(target.widest(each).itemsize for each in self.held)


def scheduled_reduction(function: Function) -> Scheduled:
    """A function of reduce, in as few passes as can be."""
    return Scheduled(function, online=True)
