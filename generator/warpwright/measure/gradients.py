"""Checks a backward pass against finite differences of the float64 reference, which share no rule with it."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from warpwright.emit.dry_run import DryRun
from warpwright.expr.tree import Kind, Node
from warpwright.measure.compare import scale_of, shares, worst_of
from warpwright.measure.verify import Backend, Generated, Verdict
from warpwright.model.function import Function, Tolerance
from warpwright.ops import OPS
from warpwright.ops.base import Case
from warpwright.ops.grouped.grouping import GroupedCase
from warpwright.runtime.backends import exact_results
from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.gradients import is_smooth
from warpwright.runtime.math import Values, real

REFERENCE = "finite differences"

_SIZES = {"m": 3, "n": 6, "k": 4, "outer": 2, "inner": 3, "batch": 2, "heads": 2, "kv_heads": 1, "head_size": 3}
_SIZES |= {"groups": 3}
_STEP = 1e-6
_KINK = 1e-3  # one-sided differences that are further apart than this share of the gradient's size lie on a kink
_ROUNDINGS = 16  # of the narrowest type, which the results of several kernels may be off by
_LEAST_TOLERANCE = 1e-5  # the differences themselves are little better
_LEAST_SCALE = 0.01  # of a gradient whose terms cancel
_DRAWS = 50


def verify_gradients(generated: Generated, function: Function, backend: Backend | str) -> Verdict:
    """Each dtype gets a small call with a batch and one without, in which every element is moved in turn."""
    op, verdict, compared = OPS[function.op], Verdict(), 0
    plain = replace(
        op.bench_case(function, [_SIZES[name] for name in op.size_names], function.layouts[0]), table_size=5
    )
    whole = replace(plain, data="unit", defaults=False)
    vectors = frozenset(each.name for each in function.having("input") if each.axes == ("n",))
    batched = replace(whole, leading=(2,), shared=vectors | {each.name for each in function.having("operand")[1:]})
    if op.takes_axis:
        batched = replace(whole, options={"axis": None})
    elif isinstance(whole, GroupedCase):  # it has no batch. Here rows repeat, and some lie past the last end
        batched = replace(whole, sizes={**whole.sizes, "m": 9}, split="short", given=frozenset({"gather"}), spare=-5)
    elif op.masks:  # it has a batch of its own. Here some queries have no key under a causal mask
        batched = replace(whole, sizes={**whole.sizes, "m": 5, "n": 3, "kv_heads": 2})
    for dtype in function.dtypes:
        for case in (whole, batched):
            verdict = replace(verdict, cases=verdict.cases + 1)
            for name, got, want in _gradients(generated, function, dtype, case, backend):
                known = np.isfinite(want)
                compared += int(np.count_nonzero(want[known]))
                errors = shares(got, want, _tolerance(function, dtype), max(scale_of([want]), _LEAST_SCALE))
                outcome = worst_of(np.where(known, errors, 0), got, want)
                verdict.errors[REFERENCE] = max(verdict.errors.get(REFERENCE, 0.0), outcome.error)
                if not outcome.passed:
                    verdict.failures.append(f"{dtype} {case}: the gradient of {name}: {outcome.worst}")
    if not compared:
        verdict.failures.append(
            "nothing was compared, because every difference is 0 or NaN. Give the inputs a `range`."
        )
    return verdict


def _gradients(
    generated: Generated, function: Function, dtype: str, case: Case, backend: str
) -> Iterator[tuple[str, Values, Values]]:
    """Each argument's name, its gradient, and its finite differences, which are NaN where they say nothing."""
    assert function.gradients
    rng = np.random.default_rng(zlib.crc32(f"{function.name} {dtype} {case}".encode()))
    reference = DryRun(_without_rounding(function), []).module["_reference"]
    for _ in range(_DRAWS):  # a result that is not finite would spoil every sum, unless it is an empty query's lse
        arguments = _drawn(function, case, dtype, rng)
        problem, values = generated.problem(**arguments, **case.options)
        problem = replace(problem, dtype="f64")
        usual = exact_results(reference, problem, values)
        if all(np.isfinite(each).all() for each in usual[: 1 if OPS[function.op].masks else None]):
            break

    outputs = function.having("output")
    weights = [
        rng.standard_normal(result.shape).astype(DTYPES[resolve(each.dtype, dtype)].numpy) if is_smooth(each) else None
        for each, result in zip(outputs, usual, strict=True)
    ]
    found = _pulled_back(generated, arguments, case.options, weights, backend)

    def rise(moved: list[Any]) -> float:
        pairs = zip(exact_results(reference, problem, moved), usual, strict=True)
        changes = zip(weights, (np.where(new == old, 0, new - old) for new, old in pairs), strict=True)
        return float(sum((real(weight) * change).sum() for weight, change in changes if weight is not None))

    for slot, parameter in enumerate(function.signature.parameters):
        if parameter.name in function.gradients.of:
            with np.errstate(all="ignore"):
                want = _differences(rise, values, slot)
            yield parameter.name, found.get(parameter.name, np.zeros_like(arguments[parameter.name])), want


def _drawn(function: Function, case: Case, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
    """A product saves its sums in its operands' type, which can carry one across a kink. Quarters add up exactly."""
    assert function.gradients
    arguments = OPS[function.op].draw(function, case, dtype, rng)
    for each in function.having("operand") if OPS[function.op].summed_axes else ():
        if each.name not in function.ranges:
            arguments[each.name][...] = rng.integers(-6, 7, arguments[each.name].shape) / 4
    for each in (each for each in function.having("scalar") if each.name in function.gradients.of):
        arguments[each.name] = np.array([arguments[each.name]], DTYPES[resolve(each.dtype, dtype)].numpy)
    return arguments


def _pulled_back(
    generated: Generated, arguments: Mapping[str, Any], options: Mapping[str, Any], weights: list[Any], backend: str
) -> dict[str, Values]:
    def placed(value: Any) -> Any:
        if backend != "gpu" or not isinstance(value, np.ndarray):
            return value
        import cupy

        return cupy.asarray(value.copy().view(f"u{value.itemsize}")).view(value.dtype)

    passed = {name: placed(value) for name, value in arguments.items()}
    _, pullback = generated.vjp(**passed, **options, backend="cuda" if backend == "gpu" else backend)
    found = pullback(tuple(map(placed, weights)) if len(weights) > 1 else placed(weights[0]))
    return {name: each.get() if backend == "gpu" else each for name, each in found.items()}


def _differences(rise: Callable[[list[Any]], float], values: list[Any], slot: int) -> Values:
    centre = real(values[slot])
    slopes = np.zeros((2, *centre.shape))
    for index in np.ndindex(slopes.shape):
        moved, step = centre.copy(), (-_STEP, _STEP)[index[0]] * max(abs(float(centre[index[1:]])), _LEAST_SCALE)
        moved[index[1:]] += step
        slopes[index] = rise([*values[:slot], moved, *values[slot + 1 :]]) / step
    left, right = slopes
    size = np.minimum(abs(left), abs(right)) + _LEAST_SCALE
    return real(np.where(abs(left - right) <= _KINK * size, (left + right) / 2, np.nan))


def _is_rounding(node: Node) -> bool:
    return node.op == "cast" and node.kind == Kind.REAL


def _without_rounding(function: Function) -> Function:
    """A cast hands its gradient on, though its finite differences are 0."""

    def smooth(node: Node) -> Node:
        return (
            smooth(node.operands[0])
            if _is_rounding(node)
            else replace(node, operands=tuple(map(smooth, node.operands)))
        )

    values = tuple((name, smooth(node)) for name, node in function.formula.values)
    formula = replace(function.formula, values=values, result=smooth(function.formula.result))
    return replace(function, formula=formula, variants=())


def _tolerance(function: Function, dtype: str) -> Tolerance:
    types = [resolve(each.dtype, dtype) for each in function.signature.parameters if is_smooth(each)]
    types += [str(node.value) for node in function.nodes if _is_rounding(node)]
    bits = min(11 if name == "tf32" else DTYPES[name].precision for name in types)
    share = max(_ROUNDINGS * 2.0**-bits, _LEAST_TOLERANCE)
    return Tolerance(share, share)
