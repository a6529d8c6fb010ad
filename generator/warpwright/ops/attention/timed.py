"""The call that times a shape: its whole-number inputs, and how many pairs of a query and a key it works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from warpwright import runtime
from warpwright.expr.bounds import bounds_of
from warpwright.expr.names import spelling
from warpwright.expr.printers import to_numpy
from warpwright.expr.tree import Kind, Node, kind_of
from warpwright.model.function import Function
from warpwright.ops.base import Case, Sizes, is_timed_with
from warpwright.runtime.math import Values

DOCUMENTS = 4  # in a timed sequence


@dataclass(frozen=True)
class ModelCase(Case):
    """Its operands lie as [batch, length, heads, head size], as a model's projections leave them."""

    def order(self, name: str, rank: int) -> list[int]:
        has_heads = name.rpartition("_")[2] in ("q", "k", "v", "out") and rank == 4
        return [0, 2, 1, 3] if has_heads else super().order(name, rank)


def positions(function: Function, sizes: Sizes) -> dict[str, Values]:
    """The whole-number arrays that set the mask's bounds, where random values would make the work random too.

    One that gives each query its first key cuts the sequence into DOCUMENTS equal ones. Any other is n, or the top of
    its range.
    """
    bounds, found = bounds_of(function.formula), {}
    starts, ends = (function.formula.needed_by([each] if each else [])[1] for each in (bounds.first, bounds.last))
    for each in function.having("input"):
        if each.name in starts | ends and kind_of(each.dtype) == Kind.INTEGER and is_timed_with(function, each):
            shape = [sizes[axis] for axis in each.axes]
            if each.name in starts and each.axes[-1] == "m":
                length = document_length(sizes)
                found[each.name] = np.broadcast_to(np.arange(sizes["m"]) // length * length, shape)
            else:
                usual = 0 if each.name in starts else sizes["n"]
                found[each.name] = np.full(shape, int(np.clip(usual, *function.ranges.get(each.name, (usual, usual)))))
    return found


def document_length(sizes: Sizes) -> int:
    return max(1, sizes["m"] // DOCUMENTS)


def pairs(function: Function, sizes: Sizes) -> int:
    """Those within the bounds of the first head, for every head. A bound that is not known counts as none."""
    bounds, n = bounds_of(function.formula), sizes["n"]
    first, last = (limit(function, sizes, each) for each in (bounds.first, bounds.last))
    counts = np.minimum(n if last is None else last, n - 1) - np.maximum(0 if first is None else first, 0) + 1
    return sizes["batch"] * sizes["heads"] * int(np.broadcast_to(np.maximum(counts, 0), sizes["m"]).sum())


def limit(function: Function, sizes: Sizes, bound: Node | None) -> Any:
    """A bound's value for the queries of the first head. It is None if it reads an array whose values are drawn."""
    if bound is None or not sizes["batch"] * sizes["heads"]:
        return None
    known: dict[str, Any] = {"m": sizes["m"], "n": sizes["n"], "row": np.arange(sizes["m"]), "head": 0, "batch": 0}
    known |= function.defaults
    arrays = positions(function, sizes)
    for each in (each for each in function.having("input") if each.name in arrays):
        known[each.name] = arrays[each.name][(0,) * len({"batch", "heads"} & {*each.axes})]
    values, read = function.formula.needed_by([bound])
    if any(node.op == "lookup" for node in function.formula.nodes([bound])) or read - {*known, *dict(values)}:
        return None
    scope = {"np": np, "rt": runtime} | {spelling(name): value for name, value in known.items()}
    for name, node in values:
        scope[spelling(name)] = eval(to_numpy(node), scope)
    return eval(to_numpy(bound), scope)
