"""The calls on which a lesson checks and times its kernels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from warpwright.expr.tree import Kind, kind_of
from warpwright.model.function import Function
from warpwright.ops import OPS
from warpwright.ops.attention import timed
from warpwright.ops.base import Case
from warpwright.runtime.signature import Parameter

_TIMED_SHAPES = 3
_PRIMES = (67, 131, 37)  # sizes that no tile divides
_MOST_FLOPS, _MOST_ELEMENTS = 2**28, 2**22  # past these, the CPU reference would keep a student waiting


class Argument(NamedTuple):
    """`fill` is a C++ expression of an element's place `i` in memory and of `normal`, a standard normal number."""

    name: str
    shape: Sequence[int]
    strides: Sequence[int]
    fill: str


class Example(NamedTuple):
    """The fields of an rt::Example."""

    label: str
    flops: float
    axis: int
    settings: list[tuple[int, int]]
    arguments: list[Argument]


def examples(function: Function) -> tuple[list[Example], list[Example]]:
    """Those to check and those to time. The spec's smallest shapes are timed, and shrunk for the CPU to check."""
    op = OPS[function.op]
    timed = [_example(function, shape) for shape in function.shapes or op.default_shapes]
    chosen = sorted(zip(timed, function.shapes or op.default_shapes, strict=True), key=lambda pair: pair[0].flops)
    checked = [_example(function, _PRIMES[: len(op.size_names)])] if len(op.size_names) <= len(_PRIMES) else []
    for example, shape in chosen[:_TIMED_SHAPES]:
        sizes = list(shape)
        while example.flops > _MOST_FLOPS or sum(math.prod(each.shape) for each in example.arguments) > _MOST_ELEMENTS:
            sizes[sizes.index(max(sizes))] //= 2
            example = _example(function, op.nearest_shape(sizes))
        checked.append(example)
    return _distinct(checked), _distinct([example for example, _ in chosen[:_TIMED_SHAPES]])


def _distinct(found: Sequence[Example]) -> list[Example]:
    return list({example.label: example for example in found}.values())


def _example(function: Function, shape: Sequence[int]) -> Example:
    op, signature = OPS[function.op], function.signature
    case = replace(op.bench_case(function, shape, function.layouts[0]), data="unit")
    if signature.sparse:
        m, per_row = shape = shape[:2]  # every row has the same number of entries, whatever the spec's pattern
        case = replace(case, sizes={**case.sizes, "entries": m * per_row, "bounds": m + 1})
    settings = [case.options.get(option.name, option.default) for option in signature.options]
    return Example(
        " x ".join(map(str, shape)),
        float(op.flops(function, case.sizes)),
        case.options.get("axis", -1),
        [setting if isinstance(setting, tuple) else (int(setting),) * 2 for setting in settings],
        [_argument(function, parameter, case) for parameter in signature.parameters],
    )


def _argument(function: Function, parameter: Parameter, case: Case) -> Argument:
    if parameter.name in OPS[function.op].own_scalars:
        return Argument(parameter.name, (), (), repr(case.sizes["head_size"] ** -0.5))
    if parameter.role == "scalar":
        return Argument(parameter.name, (), (), repr(function.defaults.get(parameter.name, 1.0)))
    shape = list(case.shape(parameter))
    if parameter.role == "output" and function.signature.axis:
        del shape[case.options["axis"]]
    order = case.order(parameter.name, len(shape))
    strides = [math.prod(shape[later] for later in order[order.index(axis) + 1 :]) for axis in range(len(shape))]
    return Argument(parameter.name, shape, strides, _fill(function, parameter, case))


def _fill(function: Function, parameter: Parameter, case: Case) -> str:
    sizes = case.sizes
    match function.op, parameter.name:
        case _ if parameter.role == "output":
            return "NAN"  # which shows up an element that nothing wrote
        case _, "ends" if "ends" in OPS[function.op].own_inputs:
            return f"(i + 1) * {sizes['k' if function.op == 'grouped_outer' else 'm']} / {sizes['groups']}"
        case _ if parameter.indexes:
            return "i"
        case "spmv", "indptr":
            return f"i * {sizes['per_row']}"
        case "spmv", "indices":
            return f"i * 7919 % {sizes['n']}"
        case "trsm", "a":  # only a dominant diagonal makes a random triangle well-conditioned
            return f"i % {sizes['n'] + 1} ? {0.5 / sizes['n'] ** 0.5:.3g} * normal : 1.5"
        case "attention_backward", "saved_lse":  # above every score, as a true one is
            return "8"
        case "attention" | "attention_backward", name if name in (positions := timed.positions(function, sizes)):
            if np.ptp(positions[name]) == 0:
                return str(positions[name].max())
            length = timed.document_length(sizes)
            return f"i % {sizes['m']} / {length} * {length}"
        case _ if kind_of(parameter.dtype) != Kind.REAL:
            return "i % 2" if parameter.dtype == "bool" else "i % 4"
    spread = OPS[function.op].spread(parameter, case)
    return "normal" if spread == 1 else f"{spread:.3g} * normal"
