"""`op: attention_backward`, which `gradients` derives from a spec of attention."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from warpwright import runtime
from warpwright.expr.names import spelling
from warpwright.expr.printers import to_numpy
from warpwright.expr.tree import Node
from warpwright.model.function import Function, Resources
from warpwright.ops.attention import Attention
from warpwright.ops.attention.backward.mma import Mma
from warpwright.ops.attention.backward.slopes import (
    PAIR_AXES,
    SLOPE,
    gradient_axes,
    places_in,
    shares_of,
    source_of,
)
from warpwright.ops.attention.backward.wgmma import Wgmma
from warpwright.ops.base import Case, Sizes
from warpwright.runtime import references
from warpwright.runtime.signature import Parameter, Signature

_Q, _K, _V = Attention.operands
_LSE = Parameter("saved_lse", "operand", _Q.axes[:-1], "f32")


class AttentionBackward(Attention):
    """`f(q, k, v, saved_out, saved_lse, d_out, scale=None)` gives `d_q`, `d_k` and `d_v`.

    The score names its derivative by `acc` as `d_acc`. Each of `outputs` is called `d_` and an input, is the value that
    has the score's derivative by that input, and becomes a further gradient. With `lse`, `d_lse` follows `d_out`.
    """

    name = "attention_backward"
    operands = (_Q, _K, _V, _Q._replace(name="saved_out"), _LSE, _Q._replace(name="d_out"))
    structured = ("saved_out", "saved_lse")
    further_names = ("d_lse", "d_q", "d_k", "d_v", "multiply", "rounding")
    output_values: ClassVar = {"d_q": SLOPE, "d_k": SLOPE}
    is_derived = True
    algorithms = (Mma, Wgmma)

    def parameters(self, declared: Sequence[Parameter], lse: bool) -> list[Parameter]:
        given = [each for each in declared[len(self.operands) :] if each.role != "output"]
        further = [each._replace(dtype="f32") for each in declared if each.role == "output" and each.name != "out"]
        gradients = [each._replace(name=f"d_{each.name}", role="output") for each in (_Q, _K, _V)]
        return [*self.operands, *[_LSE._replace(name="d_lse")] * lse, *given, *gradients, *further]

    def signature(self, function: Function) -> Signature:
        signature = super().signature(function)
        shaped = (
            each._replace(axes=gradient_axes(source)) if (source := source_of(function, each)) else each
            for each in signature.parameters
        )
        return signature._replace(parameters=tuple(shaped))

    def mistakes(self, function: Function) -> Iterator[str]:
        if SLOPE not in dict(function.formula.values):
            yield f"the score does not name its derivative by acc. Add a line `{SLOPE} = ...` before its last."
        for output in function.having("output")[3:]:
            if (source := source_of(function, output)) is None:
                yield f"{output.name} is the gradient of no input. Call it d_ and the input's name."
            elif source.shared and len(places_in(function, source)) != 1:
                yield f"a table has a gradient if the score reads it in one place. Pass {source.name} once for each."

    def reference_ending(self, function: Function, shown: Callable[[Node], str]) -> list[str]:
        d_lse = "d_lse" if len(function.having("operand")) > len(self.operands) else "0"
        slope, _, score, *_ = map(shown, function.results)
        results = ["scale * _pairs.of_queries(_slopes, k)", "scale * _pairs.of_keys(_slopes, q)", "_pairs.of_values()"]
        for output, share, place in shares_of(function):
            source = source_of(function, output)
            if source and source.subscripted:
                subscripts = ", ".join(map(shown, place))
                results.append(f"_pairs.of_table({shown(share)}, {spelling(source.name)}, {subscripts})")
            else:
                results.append(f"_pairs.of_input({shown(share)}, {[axis in output.axes for axis in PAIR_AXES]})")
        return [
            f"_scores, _slopes = {score}, {slope}",
            f"_pairs = rt.references.Pairs(_scores, (v, saved_out, saved_lse, d_out, {d_lse}), multiply, rounding)",
            "return (",
            *(f"    {each}," for each in results),
            ")",
        ]

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        """Tiny operands would have gradients that f16 cannot hold."""
        for case in super().cases(function, resources, layout, sm_count):
            yield replace(case, data="normal") if case.data == "small" else case

    def flops(self, function: Function, sizes: Sizes) -> int:
        """The five products that it cannot do without, as is usual. Those that a kernel repeats do not count."""
        return super().flops(function, sizes) * 5 // 2

    def draw(self, function: Function, case: Case, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
        """The saved results are those of the forward pass."""
        arguments = super().draw(function, case, dtype, rng)
        names: dict[str, Any] = {"np": np, "rt": runtime, "multiply": references.head_products}
        usual = {**function.defaults, "scale": runtime.inverse_root(arguments["q"])}
        for each in function.having("operand", "input", "scalar"):
            absent = np.full([1] * len(each.axes), usual.get(each.name, each.default))
            value = np.asarray(absent if arguments.get(each.name) is None else arguments[each.name])
            names[spelling(each.name)] = runtime.math.widened(value, each.dtype)
        values = (f"{spelling(name)} = {to_numpy(node)}" for name, node in function.needed_values)
        with np.errstate(all="ignore"):
            exec("\n".join([*self.preamble(function)[1], *values]), names)
            scores = eval(to_numpy(function.formula.result), names)
            arguments["saved_out"][...] = references.weighted_values(scores, names["acc"], names["v"])
            arguments["saved_lse"][...] = references.log_sum_exp(scores, names["acc"])
        return arguments
