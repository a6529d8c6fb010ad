"""Attention's products are checked against cuBLAS. It races PyTorch's cuDNN and flash back ends, and FlexAttention."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from warpwright import runtime
from warpwright.expr.bounds import bounds_of
from warpwright.expr.tree import Node
from warpwright.measure.compare import compare
from warpwright.measure.timing import Contender
from warpwright.measure.vendors import pytorch
from warpwright.measure.vendors.base import Rival, Trial, Vendor, pick, poison
from warpwright.model.function import Function, Tolerance
from warpwright.ops.attention import timed
from warpwright.ops.attention.formulas import INDICES
from warpwright.ops.base import Case, Sizes
from warpwright.runtime import references
from warpwright.runtime.backends import exact_results
from warpwright.runtime.errors import Unavailable
from warpwright.runtime.math import Values, real
from warpwright.runtime.problem import Problem

Tensors = Mapping[str, Any]  # a call's arguments, as PyTorch's tensors and as numbers
Routine = Callable[[Tensors], Any]

SAMPLED = 16  # queries of a timed result that are compared with float64
_BACK_ENDS = {"cuDNN": "CUDNN_ATTENTION", "flash": "FLASH_ATTENTION"}


class AttentionVendor(Vendor):
    name = "cuBLAS"

    def results(
        self, generated: runtime.Function[..., Any], function: Function, problem: Problem, values: Sequence[Any]
    ) -> list[Values]:
        import cupy

        def multiply(q: Values, k: Values) -> Values:
            if not (q.size and k.size):
                return references.head_products(q, k)
            pair = q, np.repeat(k, q.shape[1] // k.shape[1], axis=1).swapaxes(-1, -2)
            return real(cupy.matmul(*(cupy.asarray(np.ascontiguousarray(each, np.float32)) for each in pair)).get())

        return exact_results(generated.reference, problem, values, multiply=multiply)

    def drawn(self, function: Function, case: Case, dtype: str, seed: int) -> dict[str, Any]:
        import cupy

        arguments = super().drawn(function, case, dtype, seed)
        del arguments["scale"]
        positions = timed.positions(function, case.sizes).items()
        return arguments | {name: cupy.asarray(values.astype(arguments[name].dtype)) for name, values in positions}

    def check(self, trial: Trial, call: Callable[[], None], tolerance: Tolerance, **hooks: Any) -> str | None:
        """A head's scores may not fit in memory, and a smaller call has another mask. So this takes a few queries."""
        if not pytorch.installed():
            raise Unavailable("timing attention takes PyTorch, which has its rivals.")
        for output in trial.outputs(0):
            poison(output)
        call()
        arguments = pytorch.as_tensors(trial.sets[0] | {"out": trial.outputs(0)})
        if any(each.isnan().any() for each in arguments["out"]):
            return "some of the result is NaN, or was never written"
        return self.wrong(trial.function, trial.case.sizes, arguments, tolerance)

    def wrong(self, function: Function, sizes: Sizes, arguments: Tensors, tolerance: Tolerance) -> str | None:
        """`out` among the arguments has all the results."""
        return wrong_query(function, sizes, {**arguments, "out": arguments["out"][0]}, tolerance)

    def timed(self, function: Function, arguments: Tensors, prepare: Callable[[Tensors], Routine]) -> Callable[[], Any]:
        """A rival's call on one set of arguments, given what makes its forward pass."""
        return functools.partial(prepare(arguments), arguments)

    def rivals(self, trial: Trial, names: Sequence[str] | None) -> list[Rival]:
        function, sizes, sets = trial.function, trial.case.sizes, list(map(pytorch.as_tensors, trial.sets))

        def rival(name: str, prepare: Callable[[Tensors], Routine]) -> Rival:
            calls = [self.timed(function, each, prepare) for each in sets]
            results: dict[int, Any] = {}  # if they were freed, every call would write to one place, which stays in L2
            return Rival(Contender(name, lambda i: results.update({i: calls[i]()}), uses_torch=True))

        def flex() -> Rival:
            from torch.nn.attention.flex_attention import flex_attention

            compiled = pytorch.compiled(flex_attention)
            return rival("FlexAttention", lambda arguments: flexible(function, sizes, arguments, compiled))

        def library(name: str, causal: bool) -> Rival:
            return rival(name, lambda _: functools.partial(by_library, causal=causal, back_end=_BACK_ENDS[name]))

        causal = library_mask(function, sizes)
        libraries = {} if causal is None else {name: functools.partial(library, name, causal) for name in _BACK_ENDS}
        return pick({**libraries, "FlexAttention": flex}, names or list(libraries) or ["FlexAttention"])


def at_places(function: Function, node: Node, sizes: Sizes, arguments: Tensors) -> Callable[..., Any]:
    """A part of the formula as a function of tensors: the indices batch, head, row and col, and for a score `acc`."""
    evaluate = pytorch.expression(function, node)
    constants = {**pytorch.left_out(function), "m": sizes["m"], "n": sizes["n"], **arguments}
    read = function.formula.needed_by([node])[1] & {*arguments}  # a mask may not touch what wants a gradient
    arrays = [each for each in function.read_inputs if each.role == "input" and each.name in read]

    def value(batch: Any, head: Any, row: Any, col: Any, acc: Any = None) -> Any:
        names = {**constants, "batch": batch, "head": head, "row": row, "col": col, "acc": acc}
        for each in arrays:
            names[each.name] = arguments[each.name][tuple([names[INDICES[axis]] for axis in each.axes])]
        return evaluate(names)

    return value


def wrong_query(function: Function, sizes: Sizes, arguments: Tensors, tolerance: Tolerance) -> str | None:
    """What is wrong with the first of a few queries, evenly spread, whose `out` differs from float64."""
    import torch

    scores_at = at_places(function, function.formula.result, sizes, arguments)
    q, k, v, out = (arguments[name] for name in ("q", "k", "v", "out"))
    for index in np.unique(np.linspace(0, q.shape[:3].numel() - 1, SAMPLED).astype(int)):
        batch, head, row = place = tuple(map(int, np.unravel_index(index, q.shape[:3])))
        kv_head, indices = head * sizes["kv_heads"] // sizes["heads"], torch.tensor(place, device=q.device)
        acc = k[batch, kv_head].double() @ q[place].double() * sizes["head_size"] ** -0.5
        scores = scores_at(*indices, torch.arange(sizes["n"], device=q.device), acc) + torch.zeros_like(acc)
        want = scores.softmax(0).nan_to_num() @ v[batch, kv_head].double()
        if not (outcome := compare(out[place].double().cpu().numpy(), want.cpu().numpy(), tolerance)).passed:
            return f"query {row} of head {head} in batch {batch}: {outcome.worst}"
    return None


def library_mask(function: Function, sizes: Sizes) -> bool | None:
    """Whether the timed call is causal, or else unmasked. It is None if the libraries have no such score or mask."""
    bounds, dense = bounds_of(function.formula), sizes["batch"] * sizes["heads"] * sizes["m"] * sizes["n"]
    if not function.formula.is_just("acc") or bounds.rest or bounds.first:
        return None
    last = timed.limit(function, sizes, bounds.last)
    if bounds.last and last is None:
        return None
    if timed.pairs(function, sizes) == dense:
        return False
    return True if sizes["m"] == sizes["n"] and np.array_equal(last, np.arange(sizes["m"])) else None


def by_library(arguments: Tensors, causal: bool, back_end: str) -> Any:
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.nn.functional import scaled_dot_product_attention

    q, k, v = (arguments[name] for name in "qkv")
    with sdpa_kernel(getattr(SDPBackend, back_end)):
        return scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1])


def flexible(function: Function, sizes: Sizes, arguments: Tensors, flex_attention: Callable[..., Any]) -> Routine:
    """FlexAttention, whose block mask is built here and so is not timed."""
    from torch.nn.attention.flex_attention import create_block_mask

    formula = function.formula
    options: dict[str, Any] = {"enable_gqa": sizes["heads"] != sizes["kv_heads"]}
    if not formula.is_just("acc"):
        score = at_places(function, formula.unmasked, sizes, arguments)
        options["score_mod"] = lambda acc, batch, head, row, col: score(batch, head, row, col, acc)
    if formula.mask:
        sees = at_places(function, formula.mask, sizes, arguments)
        read = replace(function, formula=replace(formula, result=formula.mask))
        axes = {axis for each in read.read_inputs for axis in each.axes}
        shape = [sizes[axis] if {axis, INDICES[axis]} & (axes | read.reads) else None for axis in ("batch", "heads")]
        options["block_mask"] = create_block_mask(
            lambda batch, head, row, col: sees(batch, head, row, col),
            *shape,
            sizes["m"],
            sizes["n"],
            arguments["q"].device,
        )
    return lambda given: flex_attention(given["q"], given["k"], given["v"], **options)
