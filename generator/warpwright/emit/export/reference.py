"""Lays a function's formula out as the loops of a CPU reference, which function.j2 prints.

An op can be exported once it has a file in references/, which defines the names that the op gives its formula.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from warpwright.emit.project import UsageError
from warpwright.expr.names import spelling
from warpwright.expr.printers import to_cuda
from warpwright.expr.totals import Totals, is_total
from warpwright.expr.tree import ROW_NUMBER, Kind, Node, named
from warpwright.model.function import Function
from warpwright.ops import OPS
from warpwright.ops.attention.backward.slopes import PAIR_AXES, shares_of
from warpwright.runtime.dtypes import INDEX_DTYPES
from warpwright.runtime.signature import Parameter

_INDICES = {"m": "row", "n": "col", "images": "image", "filters": "filter", "out_height": "top", "out_width": "left"}
_INDICES |= {"batch": spelling("batch"), "heads": "head", "groups": "group"}


class Scope(NamedTuple):
    """What must be defined before some expressions can be worked out at one place."""

    given: list[str]
    loads: list[Parameter]
    values: list[tuple[str, Node]]
    numbers_rows: bool  # of a product, for `rand`


class Reference:
    """Each reduction is named and worked out first. Then outputs with the same axes share a nest of loops."""

    def __init__(self, function: Function) -> None:
        self.template = f"references/{function.op}.j2"
        if not (Path(__file__).parent / self.template).is_file():
            raise UsageError(f"{function.name} cannot be exported: the op {function.op} has no CPU reference in C++.")
        self._read = function.having("operand", "input", "scalar")
        self._taken = {each.name for each in function.signature.parameters} | set(dict(function.formula.values))
        names = OPS[function.op].formula_names
        self._given = [
            name for name, kind in names.items() if (kind == Kind.REAL or name == "acc") and name not in self._taken
        ]

        self.tables = {each: self._fresh(f"{each.name}_at") for each in function.subscripted}
        self.folds: dict[Node, str] = {}  # the reductions of a product's epilogue
        self.reductions: dict[Node, str] = {}
        results = dict(zip(function.having("output"), function.results, strict=True))
        of_columns = {output: node for output, node in results.items() if output.is_total}
        totals = Totals(function.formula, list(of_columns.values()), self._taken)
        self.total_results = dict(zip(of_columns, totals.results, strict=True))
        by_rows = (pair for pair in function.needed_values if not (of_columns and is_total(pair[1])))
        values = {name: self._without_reductions(node) for name, node in by_rows}
        self._formula = replace(function.formula, values=tuple((values | dict(totals.values)).items()))
        self.totals = [each._replace(term=self._without_reductions(each.term)) for each in totals.gathered]
        self.nests: dict[tuple[str, ...], dict[Parameter, Node]] = {}
        for output, result in (pair for pair in results.items() if pair[0] not in of_columns):
            self.nests.setdefault(output.axes, {})[output] = self._without_reductions(result)

        self.shares = shares_of(function) if OPS[function.op].is_derived else []
        self.reduced = function.signature.parameters[0].axes[-1]
        axes = [
            *(axis for nest in self.nests for axis in nest),
            *[self.reduced] * bool(self.reductions or self.totals),
            *"mn" * bool(self.folds),
            *["groups"] * ("ends" in OPS[function.op].own_inputs),
        ]
        axes = [*PAIR_AXES] if OPS[function.op].masks else axes
        self.index = {axis: self._fresh(_INDICES.get(axis, "i")) for axis in dict.fromkeys(axes)}
        self.row_is_leading = function.signature.whole_last and "row" in function.reads
        self._numbers_rows = function.signature.numbered and OPS[function.op].folds
        self._has_axis = {axis for each in function.having("operand", "output") for axis in each.axes}

    def cpp(self, node: Node) -> str:
        return to_cuda(self._without_reductions(node), "double")

    def scope(self, nodes: Sequence[Node]) -> Scope:
        values, read = self._formula.needed_by(nodes)
        given, loads = [name for name in self._given if name in read], [p for p in self._read if p.name in read]
        return Scope(given, loads, values, self._numbers_rows and ROW_NUMBER in read)

    def element(self, parameter: Parameter) -> str:
        """A parameter's element at the loops' present place."""
        if parameter.role == "scalar" and parameter.dtype in INDEX_DTYPES:
            return f"arrays.{spelling(parameter.name)}.whole"
        indices = [] if parameter.role == "scalar" else ["batch", *(self.index[axis] for axis in parameter.axes)]
        return f"arrays.{spelling(parameter.name)}({', '.join(indices)})"

    def size(self, name: str) -> str:
        """A size that the formula reads. One that is no array's named axis is the last of the leading axes."""
        if name in self._has_axis:
            return f'problem.length("{name}")'
        return "problem.leading.empty() ? 1 : problem.leading.back()"

    def _fresh(self, wish: str) -> str:
        name = next(name for i in count(1) if (name := wish if i == 1 else f"{wish}_{i}") not in self._taken)
        self._taken.add(name)
        return name

    def _without_reductions(self, node: Node) -> Node:
        node = replace(node, operands=tuple(map(self._without_reductions, node.operands)))
        if node.op == "lookup":
            return replace(node, value=next(name for each, name in self.tables.items() if each.name == node.value))
        if node.op == "fold":
            self.folds[node] = self.folds.get(node) or self._fresh(f"folded_{node.value}")
            return named(self.folds[node], node.kind, node.axes)
        if node.op != "reduce":
            return node
        if node not in self.reductions:
            self.reductions[node] = self._fresh(f"row_{node.value}")
        return named(self.reductions[node], node.kind, node.axes)
