"""Follows a formula through one call, step by step: which branches it takes, and how far rounding can move it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike

from warpwright import runtime
from warpwright.expr.analysis import tests_of
from warpwright.expr.names import spelling
from warpwright.expr.primitives import primitive_of
from warpwright.expr.printers import to_numpy
from warpwright.expr.schedule import divides_by
from warpwright.expr.tree import Axes, Kind, Node
from warpwright.measure.compare import scale_of
from warpwright.model.function import Function, Tolerance
from warpwright.ops import OPS
from warpwright.runtime.backends import exact_results
from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.math import Values, real
from warpwright.runtime.problem import Problem

Names = dict[str, Any]

_CANCELLING_TRIAL = 2  # in which a sum that is within its error of zero is zero
_ROUNDINGS_PER_STEP = 4  # CUDA's functions are within a few units in the last place
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Rounding(NamedTuple):
    """What a right kernel may do to a value. `sums` bounds the error of the op's own sums, such as `acc`."""

    sums: Tolerance
    overflows: bool  # whether a step may also leave the range of the sums' type, at either end


class Trace:
    """One call's values of the names that a formula reads."""

    def __init__(self, function: Function, problem: Problem, values: Sequence[Any]) -> None:
        self._function, self._problem, self._values = function, problem, values

    @cached_property
    def _given(self) -> Names:
        """The names as the reference has them when it comes to the formula."""
        function, found = self._function, {"np": np, "rt": runtime}
        hooks, preamble = OPS[function.op].preamble(function)
        arguments = [spelling(each.name) for each in function.having("operand", "input", "scalar")]
        header = ", ".join([*arguments, *(each.name for each in function.signature.options), *hooks])
        scope: Names = {"np": np, "rt": runtime}
        exec("\n    ".join([f"def names({header}):", *preamble, "return _locals()"]), scope)
        scope["_locals"] = locals  # an input may be called `locals`

        def reference(*arrays: Values, **settings: Any) -> Any:
            found.update(scope["names"](*arrays, **settings))
            return self._as_returned([0.0] * len(function.results))

        exact_results(reference, self._problem, self._values)
        return found

    def branches(self) -> set[tuple[Node, bool]]:
        """Each test that some element reached, with the outcomes that it had."""
        steps = _Steps(self._function, self._given)
        taken: set[tuple[Node, bool]] = set()

        def visit(node: Node, reached: Values) -> None:
            for test in tests_of(node):
                outcomes = np.asarray(steps.value(test))
                taken.update((test, each) for each in (False, True) if (reached & (outcomes == each)).any())
            condition = np.asarray(steps.value(node.operands[0])) if node.op == "if" else None
            for i, operand in enumerate(node.operands):
                visit(operand, reached if condition is None or not i else reached & (condition == (i == 1)))

        with np.errstate(all="ignore"):
            for root in (*(node for _, node in self._function.needed_values), *self._function.results):
                visit(root, np.asarray(True))
        return taken

    def noise(self, wants: Sequence[Values], rounding: Rounding, trials: int) -> list[Values]:
        """For each element of each output, how far from `wants` the rounding of the formula's steps could put it.

        The formula is evaluated several times, with each step that must round moved a little. So this is large
        where terms cancel or a value lies on a jump, and elsewhere it is below any tolerance.
        """
        furthest = [np.zeros(want.shape) for want in wants]
        for results in self._trials(rounding, trials):
            for most, want, result in zip(furthest, wants, results, strict=True):
                with np.errstate(all="ignore"):
                    distance = np.nan_to_num(2 * np.abs(real(result) - want), nan=np.inf, posinf=np.inf)
                np.maximum(most, np.where((result == want) | np.isnan(result) & np.isnan(want), 0, distance), out=most)
        return furthest

    def _trials(self, rounding: Rounding, count: int) -> Iterator[list[Values]]:
        function, op = self._function, OPS[self._function.op]
        for trial in range(count):
            steps = _RoughSteps(function, self._given, resolve("sum", self._problem.dtype), rounding, trial)

            def reference(*_: Values, steps: _RoughSteps = steps, **__: Any) -> Any:
                scope = dict(self._given)
                if scope.get("rounding") is runtime.references.exactly:
                    scope["rounding"] = partial(steps.rounded, self._problem.dtype)

                def shown(node: Node) -> str:
                    scope[name := f"_value{len(scope)}"] = steps.value(node)
                    return name

                exec("\n    ".join(["def _ending():", *op.reference_ending(function, shown)]), scope)
                return scope["_ending"]()

            yield exact_results(reference, self._problem, self._values)

    @staticmethod
    def _as_returned(results: list[Any]) -> Any:
        return results if len(results) > 1 else results[0]


class _Steps:
    """Evaluates nodes in float64, one operation at a time and each only once."""

    def __init__(self, function: Function, given: Names) -> None:
        self._given = given
        self._known: dict[Node, Any] = {}
        self._named: Names = {}
        with np.errstate(all="ignore"):
            for name, node in function.needed_values:
                self._named[name] = self.value(node)

    def value(self, node: Node) -> Any:
        if node.op == "name":
            return self._named[str(node.value)] if node.value in self._named else self._read(node)
        if node not in self._known:
            operands = [np.asarray(self.value(each)) for each in node.operands]
            places = tuple(Node("name", each.kind, value=f"_{i}") for i, each in enumerate(node.operands))
            names = {f"_{i}": each for i, each in enumerate(operands)}
            exact = eval(to_numpy(replace(node, operands=places)), self._given | names)
            self._known[node] = self._finish(node, exact, operands)
        return self._known[node]

    def _read(self, node: Node) -> Any:
        return self._given[spelling(str(node.value))]

    def _finish(self, node: Node, exact: Any, operands: Sequence[Values]) -> Any:
        return exact


class _RoughSteps(_Steps):
    """The same, as a kernel that computes in `dtype` might. Equal values are moved alike, so they stay equal."""

    def __init__(self, function: Function, given: Names, dtype: str, rounding: Rounding, trial: int) -> None:
        self._type, self._rounding, self._trial = DTYPES[dtype], rounding, trial
        self._step = _ROUNDINGS_PER_STEP * 2.0**-self._type.precision
        op = OPS[function.op]
        self._sums = {name for name, kind in op.formula_names.items() if kind == Kind.REAL and not op.reduces}
        self._divides = any(map(divides_by, function.nodes))  # then even an infinite term may make a sum NaN
        super().__init__(function, given)

    def rounded(self, dtype: str, values: Values, sizes: Values | None = None) -> Values:
        """What takes the place of `references.exactly`."""
        if sizes is not None:
            return self._moved(values, self._step * sizes)
        least = float(ml_dtypes.finfo(DTYPES[dtype].numpy).smallest_subnormal)  # type: ignore[no-untyped-call]
        half_step = np.maximum(2.0 ** -DTYPES[dtype].precision * np.abs(values), least / 2)
        return self._moved(values, np.minimum(half_step, np.abs(values)))

    def _read(self, node: Node) -> Any:
        value, (rtol, atol) = super()._read(node), self._rounding.sums
        if node.value not in self._sums:
            return value
        most = (rtol * np.abs(value) + atol * scale_of([value])) / 4
        cancels = (self._trial == _CANCELLING_TRIAL) & np.isfinite(most) & (np.abs(value) <= most)
        return np.where(cancels, 0.0, self._moved(value, most))

    def _finish(self, node: Node, exact: Any, operands: Sequence[Values]) -> Any:
        primitive = primitive_of(node)
        if node.kind != Kind.REAL or node.op in ("cast", "lookup") or (primitive and not primitive.rounds):
            return exact
        exact = real(exact)
        if node.op in ("reduce", "down", "fold"):
            return self._summed(node, exact, np.abs(operands[0]))
        if node.op in ("+", "-") and self._trial == _CANCELLING_TRIAL:
            most = self._step * (np.abs(operands[0]) + np.abs(operands[1]))  # the error that the terms bring with them
            exact = np.where(np.isfinite(most) & (np.abs(exact) <= most), 0.0, exact)
            for each in operands:  # a term that is too small to count leaves the other as it was
                exact = np.where(np.abs(np.abs(exact) - np.abs(each)) <= most / 4, np.sign(exact) * np.abs(each), exact)
        # Arithmetic does not round a result that the type can hold. Nor does any function at 0 or 1.
        held = node.op != "call" and self._type.name == "f32" and exact.astype(np.float32) == exact
        return self._moved(exact, np.where(held | np.isin(exact, (-1, 0, 1)), 0, self._step * np.abs(exact)))

    def _summed(self, node: Node, exact: Values, terms: Values) -> Values:
        def over_terms(reduction: str, values: ArrayLike) -> Values:
            if node.op == "fold":
                return runtime.math.fold(reduction, values, self._given["acc"], -1 - (Axes.TOTAL in node.own))
            return (runtime.math.down if node.op == "down" else runtime.math.across)(
                reduction, values, self._given["x"]
            )

        reduction, largest, count = node.value, over_terms("max", terms), np.maximum(over_terms("sum", 1.0), 1)
        if reduction == "logsumexp":  # the logarithm turns the sum's relative error into an absolute one
            return self._moved(exact, self._step * (np.abs(exact) + 1 + np.log(count)))
        if reduction == "var":  # each deviation is measured from a rounded mean
            total, size = count * exact, exact + largest * (np.sqrt(exact) + self._step * largest)
        else:  # the errors of many terms mostly cancel
            total, divisor = over_terms("sum", terms), count if reduction == "mean" else 1
            size = np.minimum(total, np.abs(exact) * divisor + 8 * largest * count**0.5) / divisor
        too_large = (total > np.finfo(self._type.numpy).max) & (np.isfinite(largest) | self._divides)
        lost = self._rounding.overflows and too_large
        return np.where(lost, np.nan, self._moved(exact, self._step * size))

    def _moved(self, value: Values, most: Values) -> Values:
        """The first trial moves every value up and the second down. In the others, a value's own bits decide."""
        mixed = (np.array(value, np.float64, ndmin=1).view(np.uint64) + np.uint64(self._trial)) * _MIXER
        mixed = (mixed ^ mixed >> np.uint64(29)) * _MIXER
        share = (1, -1)[self._trial] if self._trial < 2 else (mixed.view(np.int64) / 2.0**63).reshape(np.shape(value))
        moved = np.where(np.isfinite(most), value + np.sign(share) * np.sqrt(np.abs(share)) * most, value)
        if not self._rounding.overflows or self._trial % 3 == 2:
            return real(moved)
        limits = np.finfo(self._type.numpy)
        least = float(limits.smallest_normal if self._trial % 3 else limits.smallest_subnormal)
        return real(np.where(np.abs(moved) > float(limits.max), moved * np.inf, moved * (np.abs(moved) >= least)))
