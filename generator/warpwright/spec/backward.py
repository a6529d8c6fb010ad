"""Writes the spec of `op: rows` that differentiates a function's formula. For a product, its `x` is the saved `acc`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from warpwright.expr.derivative import differentiate
from warpwright.expr.primitives import CASTS, FUNCTIONS, REDUCTIONS
from warpwright.expr.printers import to_text
from warpwright.expr.steps import NoGradient, Steps
from warpwright.expr.tree import SIZES, Axes, Kind, Node, kind_of, named, number, varies
from warpwright.model.function import Function
from warpwright.ops import OPS
from warpwright.runtime.gradients import SHAPE, is_smooth
from warpwright.runtime.grouped_gradients import LAST_END
from warpwright.runtime.signature import Parameter
from warpwright.spec.schema import SAME
from warpwright.spec.signature import RESERVED

Spec = dict[str, Any]

_LIKE_X = {"shape": "x", "dtype": SAME}
_COST_OF_SUMS = 1.5  # arrays: unlike an argument or a result, `acc` must first be written
# What the derived formulas may need, so a user's name that is among these gets another there.
BUILT_IN = {"x", "row", "col", "rand", "inf", "nan", "pi", *SIZES, *FUNCTIONS, *REDUCTIONS, *CASTS, *RESERVED}


class BackwardSpec:
    """Its function turns the results' gradients into those of `of`, or of the sums that they make.

    `reads` and `gives` are those of a runtime.Pass. A formula that only hands its gradient on has an empty `spec`.
    """

    def __init__(self, function: Function, of: Sequence[str], ending: str = "") -> None:
        self._function, op = function, OPS[function.op]
        self._steps = steps = Steps(BUILT_IN)
        self._sources: dict[str, str] = {}
        self._entries: dict[str, Spec] = {}
        first, *others = sums = [name for name, kind in op.formula_names.items() if kind == Kind.REAL]
        names = {first: named("x", Kind.REAL, Axes.BOTH)}
        self._sources["x"] = first
        if function.op == "gemv":  # its results make one row
            names |= {"row": named("col", Kind.INTEGER, Axes.COLUMNS), "m": named("n", Kind.INTEGER)}
        if any(each.name == "k" for each in function.supplied):
            names["k"] = self._input("k", "k", {"dtype": "i64", "range": [1, 4096]}, Kind.INTEGER)
        names |= {name: self._input(name, name, {"shape": "x", "dtype": SAME}) for name in others}
        for each in (each for each in function.having("input", "scalar") if each.name not in op.own_inputs):
            names[each.name] = self._input(each.name, each.name, input_entry(function, each, "x"), kind_of(each.dtype))

        values = function.needed_values
        names = steps.add_values(values, names)
        for name, _ in values:
            steps.entitle(names[name], name)
        pairs = zip(function.having("output"), function.results, strict=True)
        results = {output: steps.add(result, names) for output, result in pairs if is_smooth(output)}
        seeds = [self._seed(output, result, len(function.results) > 1) for output, result in results.items()]

        operands = {each.name for each in function.having("operand")}
        wanted = [*(sums if operands & set(of) else ()), *(name for name in of if name not in operands)]
        found = differentiate(steps, seeds, [str(names[name].value) for name in wanted])
        gradients = {name: found[str(names[name].value)] for name in wanted if names[name].value in found}
        if not gradients:
            raise NoGradient(f"no real result depends on {' or '.join(of)}, so there is nothing to derive.")
        if "ends" in op.own_inputs:
            gradients |= self._within_groups({name: gradients[name] for name in gradients if name not in sums})
        entries = {name: self._entries.get(str(names[name].value), _LIKE_X) for name in gradients}
        self.totals = [name for name, entry in entries.items() if entry.get("shape") == "[n]"]
        self._read_results_if_fewer(results, [*gradients.values()])
        self._write(*self._outputs(gradients, entries), ending)

    def _input(self, name: str, source: str, entry: Spec, kind: Kind = Kind.REAL) -> Node:
        name = self._steps.fresh(f"given_{name}" if name in BUILT_IN else name)
        self._sources[name], self._entries[name] = source, entry
        return named(name, kind, {None: Axes.NONE, "[m]": Axes.ROWS}.get(entry.get("shape"), Axes.BOTH))

    def _within_groups(self, gradients: Mapping[str, Node]) -> dict[str, Node]:
        """The rows past the last end are zeros whatever the inputs, so they add nothing to the inputs' gradients."""
        if not gradients:
            return {}
        last = self._input("last_end", LAST_END, {"dtype": "i32", "range": [0, 8]}, Kind.INTEGER)
        inside = Node("<", Kind.TRUTH, (named("row", Kind.INTEGER, Axes.ROWS), last))
        masked = {name: Node("if", Kind.REAL, (inside, each, number(0.0))) for name, each in gradients.items()}
        return {name: self._steps.add(each) for name, each in masked.items()}

    def _seed(self, output: Parameter, result: Node, optional: bool) -> tuple[Node, Node]:
        """A result, and the input that is its gradient."""
        if Axes.TOTAL in result.axes:
            raise NoGradient(f"{output.name} reduces with axis=0, which has no gradient. Use an `op: reduce`.")
        whole = output.axes == OPS[self._function.op].output_axes and self._function.op != "reduce"
        entry = {"shape": "x" if whole else "[m]", "dtype": as_written(output.dtype)}
        seed = self._input(f"d_{output.name}", f"d:{output.name}", entry | ({"optional": True} if optional else {}))
        return (self._steps.add(_for_each_element(result)) if whole else result), seed

    def _read_results_if_fewer(self, results: Mapping[Parameter, Node], gradients: Sequence[Node]) -> None:
        """A result may stand for several arrays, as `h = x + residual` does. Then fewer are saved and read."""
        steps, op = self._steps, OPS[self._function.op]
        saved = {
            str(node.value): output
            for output, node in results.items()
            if node.value in steps.lines and varies(node) and as_written(output.dtype) == SAME
        }
        costs = {name: 1.0 for name, entry in self._entries.items() if entry.get("shape") == "x"} | {"x": 1.0}
        sums = (name for name, source in self._sources.items() if op.summed_axes and source in op.formula_names)
        costs |= dict.fromkeys(sums, _COST_OF_SUMS)

        def cost(known: Sequence[str]) -> float:
            return sum(costs.get(name, name in known) for name in steps.read_by(gradients, known))

        for line in min([[], *([line] for line in saved), [*saved]], key=cost):
            steps.lines[line] = self._input(f"saved_{saved[line].name}", saved[line].name, _LIKE_X)

    def _outputs(self, gradients: Mapping[str, Node], entries: Mapping[str, Spec]) -> tuple[dict[str, Node], Spec]:
        """The spec's results and their entries. Equal gradients share one, and one that is handed on needs none."""
        steps, real = self._steps, "f64" if "f64" in self._function.dtypes else "f32"
        made: dict[tuple[Node, str], str] = {}
        self.gives: dict[str, str] = {}
        for source, gradient in gradients.items():
            is_whole, dtype = entries[source].get("shape") == "x", entries[source].get("dtype")
            if is_whole and self._entries.get(str(gradient.value)) == {"shape": "x", "dtype": dtype}:
                self.gives[source] = self._sources[str(gradient.value)]
                continue
            if is_whole:
                gradient = steps.add(_for_each_element(gradient))
            elif source in self.totals:
                gradient = steps.add(Node("down", Kind.REAL, (gradient,), "sum"))
            # The caller rounds a gradient if it may have more to add up, or if the argument has two types.
            key = gradient, dtype if isinstance(dtype, str) and (is_whole or source in self.totals) else real
            self.gives[source] = made[key] = made.get(key) or steps.fresh(f"d_{source}")
        outputs = {name: {} if dtype == SAME else {"dtype": dtype} for (_, dtype), name in made.items()}
        return {name: gradient for (gradient, _), name in made.items()}, outputs

    def _write(self, results: Mapping[str, Node], outputs: Spec, ending: str) -> None:
        function, self.spec, self.reads = self._function, Spec(), dict[str, str]()
        if not results:
            return
        values = self._steps.written(results)
        read = {str(node.value) for _, value in values for node in value.walk() if node.op in ("name", "lookup")}

        # If the formula does not need x, another array of its shape takes its place, and nothing is saved for it.
        if "x" not in read:
            other = next((name for name, entry in self._entries.items() if name in read and entry == _LIKE_X), "")
            values = [(name, _as_x(node, other)) for name, node in values]
            self._sources["x"], read = self._sources.get(other, SHAPE), read - {other}
        self.reads = {name: source for name, source in self._sources.items() if name in read or name == "x"}
        computed = ", ".join(name for name, source in self.gives.items() if source in results)
        self.spec = {
            "name": f"{function.name}_backward{ending}",
            "op": "rows",
            "doc": f"The backward pass of {function.name}: the gradients of {computed}.{self._what_x_is()}",
            "dtype": ["f32" if dtype == "tf32" else dtype for dtype in function.dtypes],
            "inputs": {name: dict(entry) for name, entry in self._entries.items() if name in read},
            "formula": "\n".join(f"{name} = {to_text(node)}" for name, node in values),
            "outputs": outputs,
        }
        if self._sources["x"] in function.ranges:
            self.spec["operands"] = {"x": {"range": list(function.ranges["x"])}}
        if function.shapes and function.op in ("rows", "gemm", "dual_gemm"):
            self.spec["shapes"] = [list(shape) for shape in dict.fromkeys(shape[:2] for shape in function.shapes)]

    def _what_x_is(self) -> str:
        source = self._sources["x"]
        if source == SHAPE:
            return " Only the shape of x matters."
        return "" if source == "x" else f" Here x is {source.replace('d:', 'the gradient of ')}."


def _as_x(node: Node, array: str) -> Node:
    value = "x" if node.op in ("name", "lookup") and node.value == array else node.value
    return replace(node, value=value, operands=tuple(_as_x(each, array) for each in node.operands))


def input_entry(function: Function, parameter: Parameter, whole: str) -> Spec:
    """An input as a spec writes it, where the result's shape is called `whole`."""
    op, entry = OPS[function.op], dict[str, Any]()
    if parameter.role == "input":
        shapes = {axes: shape for shape, axes in op.input_shapes.items() if shape not in op.shared_shapes}
        shape = f"[{', '.join(parameter.axes)}]" if parameter.shared else shapes[parameter.axes]
        dtypes = [as_written(each) for each in (parameter.dtype, parameter.also) if each]
        if shape == "out" or (shape, whole) == ("[groups, n]", "x"):  # there each row gets its group's values
            shape = whole
        entry = {"shape": shape, "dtype": dtypes if parameter.also else dtypes[0]}
        entry |= {"optional": True, "default": parameter.default} if parameter.optional else {}
    elif parameter.dtype != "sum":
        entry["dtype"] = parameter.dtype
    entry |= {"default": function.defaults[parameter.name]} if parameter.name in function.defaults else {}
    return entry | ({"range": list(function.ranges[parameter.name])} if parameter.name in function.ranges else {})


def _for_each_element(node: Node) -> Node:
    """A formula's result has the shape of x only if it changes along the row. This one seems to."""
    if varies(node):
        return node
    always = Node(">=", Kind.TRUTH, (named("col", Kind.INTEGER, Axes.COLUMNS), number(0)))
    return Node("if", Kind.REAL, (always, node, number(0.0)))


def as_written(dtype: str) -> str:
    return SAME if dtype in ("T", "stored") else dtype
