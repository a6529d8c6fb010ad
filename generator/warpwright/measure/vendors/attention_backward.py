"""Attention's backward pass races those of the forward pass's rivals, through PyTorch's autograd."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from warpwright.measure.compare import compare, scale_of
from warpwright.measure.vendors import pytorch
from warpwright.measure.vendors.attention import SAMPLED, AttentionVendor, Routine, Tensors, at_places
from warpwright.model.function import Function, Tolerance
from warpwright.ops.base import Case, Sizes

_MOST_SCORES = 1 << 26  # that the dense forward pass holds at once


class BackwardVendor(AttentionVendor):
    def drawn(self, function: Function, case: Case, dtype: str, seed: int) -> dict[str, Any]:
        import cupy

        arguments = super().drawn(function, case, dtype, seed)
        cupy.cuda.runtime.deviceSynchronize()
        save_forward(function, case.sizes, pytorch.as_tensors(arguments))
        cupy.cuda.runtime.deviceSynchronize()
        return arguments

    def wrong(self, function: Function, sizes: Sizes, arguments: Tensors, tolerance: Tolerance) -> str | None:
        return wrong_gradient(function, sizes, arguments, tolerance)

    def timed(self, function: Function, arguments: Tensors, prepare: Callable[[Tensors], Routine]) -> Callable[[], Any]:
        """Autograd runs a backward pass on its forward pass's stream, so the first call makes that too."""
        import torch
        from torch._functorch import config

        names = [each.name.removeprefix("d_") for each in function.having("output")]
        leaves = {
            name: arguments[name].detach().requires_grad_() for name in names if torch.is_tensor(arguments.get(name))
        }
        routine, results = prepare({**arguments, **leaves}), list[Any]()

        def call() -> Any:
            # A backward pass that reuses the memory of what it saved cannot be run twice.
            with config.patch(donated_buffer=False):
                results[:] = results or [routine({**arguments, **leaves})]
                return torch.autograd.grad(results, [*leaves.values()], arguments["d_out"], retain_graph=True)

        return call


def save_forward(function: Function, sizes: Sizes, arguments: Tensors) -> None:
    """Fills in `saved_out` and `saved_lse` by the dense definition, a few queries at a time."""
    import torch

    scores_at = at_places(function, function.formula.result, sizes, arguments)
    q, k, v = (arguments[name] for name in "qkv")
    places = [torch.arange(sizes[axis], device=q.device) for axis in ("batch", "heads", "m", "n")]
    for batch, head in np.ndindex(q.shape[:2]):
        keys, values = (each[batch, head * sizes["kv_heads"] // sizes["heads"]].float() for each in (k, v))
        for rows in places[2].split(max(1, _MOST_SCORES // sizes["n"])):
            acc = q[batch, head, rows].float() @ keys.T * sizes["head_size"] ** -0.5
            scores = scores_at(places[0][batch], places[1][head], rows[:, None], places[3], acc).expand_as(acc)
            arguments["saved_out"][batch, head, rows] = (scores.softmax(1).nan_to_num() @ values).to(q.dtype)
            arguments["saved_lse"][batch, head, rows] = scores.logsumexp(1)


def wrong_gradient(function: Function, sizes: Sizes, arguments: Tensors, tolerance: Tolerance) -> str | None:
    """What is wrong with the gradients of a few queries and keys, evenly spread, against autograd's in float64."""
    import torch

    for name, got in zip("qkv", arguments["out"], strict=False):
        indices = np.unique(np.linspace(0, got.shape[:3].numel() - 1, SAMPLED).astype(int))
        places = [tuple(map(int, np.unravel_index(index, got.shape[:3]))) for index in indices]
        pair = [got[place] for place in places], [_gradient(function, sizes, arguments, name, *each) for each in places]
        ours, exact = (torch.stack(each).double().cpu().numpy() for each in pair)
        pooled = scale_of([exact])
        # Under a causal mask the first key's gradient is many times the others, and so is its rounding.
        for place, row, want in zip(places, ours, exact, strict=True):
            if not (outcome := compare(row, want, tolerance, max(pooled, scale_of([want])))).passed:
                return f"d_{name}, in row {place[2]} of head {place[1]} in batch {place[0]}: {outcome.worst}"
    return None


def _gradient(function: Function, sizes: Sizes, given: Tensors, name: str, batch: int, head: int, place: int) -> Any:
    """That of one query, key or value. Only its own pairs count, once the saved results are held constant."""
    import torch

    group, one = sizes["heads"] // sizes["kv_heads"], slice(place, place + 1)
    heads = slice(head, head + 1) if name == "q" else slice(head * group, (head + 1) * group)
    rows, cols = (one, slice(None)) if name == "q" else (slice(None), one)
    of_queries = [each for each in ("q", "saved_out", "saved_lse", "d_out", "d_lse") if each in given]
    part: Mapping[str, Any] = {each: given[each][batch, heads, rows].double() for each in of_queries} | {
        each: given[each][batch, heads.start // group, cols].double() for each in "kv"
    }
    part[name].requires_grad_()
    batches, *others = (torch.arange(sizes[axis], device=part["q"].device) for axis in ("batch", "heads", "m", "n"))
    indices = batches[batch], others[0][heads, None, None], others[1][rows, None], others[2][cols]
    acc = part["q"] @ part["k"].T * sizes["head_size"] ** -0.5
    scores = at_places(function, function.formula.result, sizes, given)(*indices, acc) + 0 * acc
    delta = (part["d_out"] * part["saved_out"]).sum(-1) - part.get("d_lse", 0)
    weights = (scores - part["saved_lse"].nan_to_num(neginf=0)[..., None]).exp()
    total = (weights * (part["d_out"] @ part["v"].T - delta[..., None])).sum()
    return torch.autograd.grad(total, part[name])[0].flatten()
