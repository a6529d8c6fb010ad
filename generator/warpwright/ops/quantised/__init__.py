"""A gemm whose `operands` have narrow types of their own, and perhaps a scale for each block of their values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np

from warpwright.expr.tree import Kind
from warpwright.model.function import Algorithm, Function, Quantised, Resources, Tolerance
from warpwright.ops.base import Case
from warpwright.ops.folding.halves import kept_axes
from warpwright.ops.gemm import Gemm
from warpwright.ops.quantised.formats import DEPTH, Formats
from warpwright.ops.quantised.hopper.packed import Unpacking
from warpwright.ops.quantised.hopper.scaled import Scaled
from warpwright.ops.quantised.hopper.whole import PingPong, Wgmma
from warpwright.ops.quantised.mma import Mma
from warpwright.ops.quantised.naive import Naive
from warpwright.runtime import nibbles
from warpwright.runtime.dtypes import DType
from warpwright.runtime.math import Values
from warpwright.runtime.run import ceil_div
from warpwright.runtime.signature import Parameter, Signature
from warpwright.runtime.sizes import Sizes

_SUMMED_LIKE = {"e5m2": "e4m3", "i8": "f16"}  # the types whose tolerances these take
_USUAL_MAGNITUDE = {"i8": 64, "i4": 4}
_LONGEST_EXACT_SUM = 2**17 - 1  # of products that are at most 2^14


@dataclass(frozen=True)
class BlockCase(Case):
    """An axis such as k/128 counts blocks."""

    def size(self, axis: str) -> int:
        whole, _, block = axis.partition("/")
        return ceil_div(self.sizes[whole], int(block)) if block else super().size(axis)


@dataclass(frozen=True)
class _BlockCounts:
    """Counts the blocks of the operands."""

    formats: Formats

    def __call__(self, sizes: Sizes) -> None:
        if self.formats.is_packed:
            blocks = sizes.named("blocks", (sizes.of("k") + (DEPTH - 1)) // DEPTH)
            for limit in (sizes.at_least, sizes.at_most):
                limit(nibbles.AXES[0], blocks, "as the first size of b, which `pack` gives it for the k of a")
        axes = (axis for each in self.formats.scales.values() for axis in each.parameter.axes)
        for axis in dict.fromkeys(axis for axis in axes if "/" in axis):
            whole, block = axis.split("/")
            sizes.define(axis, (sizes.of(whole) + (int(block) - 1)) // int(block))


class QuantisedGemm(Gemm):
    """`f(a, b, a_scale=..., b_scale=..., b_offset=None)`, which `op: gemm` gives when `operands` names narrow types."""

    name = "quantised_gemm"
    is_form = True
    own_inputs: ClassVar = {
        "a_scale": "What each block of `a` is multiplied by.",
        "b_scale": "What each block of `b` is multiplied by.",
        "b_offset": "What is first subtracted from each block of `b`. If left out, nothing is.",
    }
    dtypes: ClassVar[tuple[str, ...]] = ("f16", "bf16", "e4m3", "e5m2", "i8")
    layouts = ("row_col",)
    algorithms: ClassVar[Sequence[type[Algorithm]]] = (Naive, Mma, Scaled, Unpacking)

    def arrays(self, quantised: Mapping[str, Quantised]) -> list[Parameter]:
        (a, b), formats = self.operands, Formats.of(quantised)
        b = b._replace(dtype=formats.b_dtype, axes=nibbles.AXES if formats.is_packed else b.axes)
        return [a, b, *(each.parameter for each in formats.scales.values())]

    def signature(self, function: Function) -> Signature:
        """A batch joins the rows only if that leaves each row its own scale."""
        signature, formats = super().signature(function), Formats.of(function)
        fold = signature.fold if formats.a is None or formats.a.span <= 1 else None
        return signature._replace(fold=fold, sizes=self._sizes(formats))

    def _sizes(self, formats: Formats) -> Callable[[Sizes], None] | None:
        return _BlockCounts(formats) if formats.is_packed or formats.scales else None

    def mistakes(self, function: Function) -> Iterator[str]:
        if kept_axes(function):
            yield "a quantised product's epilogue cannot reduce. Store its elements, and reduce them with op: rows."

    def sizes(self) -> dict[str, str]:
        return {"m": "a.shape[-2]", "n": "b.shape[-1]", "k": "a.shape[-1]"}

    def preamble(self, function: Function) -> tuple[list[str], list[str]]:
        """Once the operands are what they stand for, it is that of any product."""
        (hooks, lines), formats = super().preamble(function), Formats.of(function)
        first = ["b = rt.references.unpacked(b, a.shape[-1])"] * formats.is_packed
        for name, each in reversed(formats.scales.items()):
            blocks = f"rt.references.for_each_value({name}, {each.block}, {name[0]})"
            first.append(f"{name[0]} = {name[0]} {'-' if name == 'b_offset' else '*'} {blocks}")
        return hooks, first + lines

    def usual_tolerance(self, dtype: str, outputs: Sequence[str]) -> Tolerance:
        return super().usual_tolerance(_SUMMED_LIKE.get(dtype, dtype), outputs)

    def sum_tolerance(self, dtype: str, roundings: Sequence[str] = ()) -> Tolerance:
        return super().sum_tolerance(_SUMMED_LIKE.get(dtype, dtype), roundings)

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        return (self._with_blocks(function, each) for each in super().cases(function, resources, layout, sm_count))

    def probes(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        return (self._with_blocks(function, each) for each in super().probes(function, resources, layout, sm_count))

    def bench_case(self, function: Function, shape: Sequence[int], layout: str) -> Case:
        """The scales lie as PyTorch wants them."""
        case = self._with_blocks(function, super().bench_case(function, shape, layout))
        by_columns = {
            name for name, each in Formats.of(function).scales.items() if (name[0] == "a") == (each.span == 1)
        }
        return replace(case, column_major=case.column_major | by_columns)

    def _with_blocks(self, function: Function, case: Case) -> Case:
        """The fast kernels take one matrix of packed weights for a whole batch."""
        case = BlockCase(**{each.name: getattr(case, each.name) for each in fields(Case)})
        if Formats.of(function).is_packed:
            return replace(case, column_major=case.column_major - {"b"}, shared=case.shared | {"b"})
        return case

    def draw(self, function: Function, case: Case, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
        """Scales bring whole numbers down to about 1, and zero points are whole."""
        arguments, formats = super().draw(function, case, dtype, rng), Formats.of(function)
        for name in (name for name in formats.scales if name in arguments):
            shape, magnitude = arguments[name].shape, _USUAL_MAGNITUDE.get(function.quantised[name[0]].dtype, 1)
            if name == "b_offset":
                arguments[name][...] = rng.integers(-2 * magnitude, 2 * magnitude, shape)
            elif case.data != "integers":
                arguments[name][...] = rng.uniform(0.25, 2, shape) / magnitude
        return arguments

    def values(self, parameter: Parameter, case: Case, element: DType, rng: np.random.Generator) -> Values:
        """Whole operands span their types."""
        if parameter.role != "operand" or not element.integer or (case.data == "integers" and element.name == "i8"):
            return super().values(parameter, case, element, rng)
        least = -128 if element.name == "i8" else 0
        return rng.integers(max(least, 0) if case.data == "positive" else least, least + 256, case.shape(parameter))


class IntegerGemm(QuantisedGemm):
    """`f(a, b)`, which `op: gemm` gives when both are i8 without scales. `acc` is a whole number, and exact."""

    name = "integer_gemm"
    own_inputs: ClassVar = {}
    formula_names: ClassVar = {**Gemm.formula_names, "acc": Kind.INTEGER}
    dtypes = ("i8",)
    algorithms = (Naive, Mma, Wgmma, PingPong)

    def _sizes(self, formats: Formats) -> Callable[[Sizes], None]:
        return _short_enough

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        hooks, lines = super().reference(function)
        exact = "acc = rt.math.integer(product(rt.math.real(a), rt.math.real(b)))"
        return hooks, [exact if line.startswith("acc =") else line for line in lines]

    def usual_tolerance(self, dtype: str, outputs: Sequence[str]) -> Tolerance:
        return super().usual_tolerance("f32", outputs)

    def sum_tolerance(self, dtype: str, roundings: Sequence[str] = ()) -> Tolerance:
        return super().sum_tolerance("f32", roundings)


def _short_enough(sizes: Sizes) -> None:
    """Refuses a sum that could overflow."""
    sizes.at_most("k", _LONGEST_EXACT_SUM, "for sums that are exact in 32 bits")
