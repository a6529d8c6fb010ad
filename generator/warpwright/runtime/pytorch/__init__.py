"""All of the runtime that imports PyTorch. Only `libraries.py` leads here, once a caller has passed a tensor.

A call takes the cheapest of three ways. Most run directly, since PyTorch's dispatcher costs more than a launch. One
that wants a gradient adds a node to autograd's graph. One that PyTorch compiles or traces goes through a custom op.
Dynamo traces `make`, so this module keeps to plain Python.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch.autograd import forward_ad

from warpwright.runtime.arguments import Call
from warpwright.runtime.dispatch import INVARIANT
from warpwright.runtime.pytorch.autocast import autocast
from warpwright.runtime.pytorch.autograd import differentiated
from warpwright.runtime.pytorch.library import PLAIN, PyTorch, torch_stream

if TYPE_CHECKING:
    from warpwright.runtime.calls import Function

__all__ = ["PyTorch", "make", "must_see", "operator_of"]

_DIRECT, _AUTOGRAD, _OPERATOR = range(3)


def must_see(call: Call[Any]) -> bool:
    """Whether `make` would do anything but run the call."""
    return _way(call.arrays) != _DIRECT or torch._C._is_any_autocast_enabled()


def make(function: "Function[..., Any]", call: Call[Any]) -> Any:
    way = _way(call.arrays)
    if way == _OPERATOR or torch._C._is_any_autocast_enabled():
        if call.stream is not None:
            return _on_its_stream(function, call)
        call = autocast(function.signature, call)
    if way == _DIRECT:
        return function.run(call)
    if call.stream is not None:
        return _on_its_stream(function, call)

    # A product keeps its sums for the backward pass. If the call names a variant, that pass multiplies again.
    backward, callee, unnamed = function.backward, function, call.variant is None or call.variant == INVARIANT
    if backward and backward.saving and unnamed and (way == _AUTOGRAD or _wants_gradient(call.values)):
        callee = backward.saving
    if way == _AUTOGRAD:
        results = differentiated(callee, call, *call.values)
    else:
        from warpwright.runtime.pytorch.operator import through_operator  # it imports Dynamo, which takes a second

        results = through_operator(callee, call)
    if backward and callee is not function:
        results = results[0] if len(backward.results) == 1 else results[: len(backward.results)]
    if call.out is None:
        return results
    if isinstance(results, torch.Tensor):
        return _copy(results, call.out)
    return tuple([_copy(result, out) for result, out in zip(results, call.out, strict=True)])


def operator_of(function: "Function[..., Any]") -> Any:
    from warpwright.runtime.pytorch.operator import operator

    return operator(function)


def _way(values: Sequence[Any]) -> int:
    if torch.compiler.is_dynamo_compiling():
        return _OPERATOR
    way, differentiating = _DIRECT, torch.is_grad_enabled()
    for value in values:
        if type(value) in PLAIN:
            if differentiating and value.requires_grad:
                way = _AUTOGRAD
        elif value is not None and type(value) is not float and isinstance(value, torch.Tensor):
            return _OPERATOR
    is_traced = (
        values[0].is_meta
        or torch._C._len_torch_dispatch_stack()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_tracing()
        or forward_ad._current_level >= 0
    )
    return _OPERATOR if is_traced else way


def _wants_gradient(values: Sequence[Any]) -> bool:
    wanted = [isinstance(value, torch.Tensor) and value.requires_grad for value in values]
    return torch.is_grad_enabled() and any(wanted)


def _on_its_stream(function: "Function[..., Any]", call: Call[Any]) -> Any:
    """PyTorch's own work, such as a conversion or the backward pass, follows the current stream."""
    first = call.values[0]
    with torch.cuda.stream(torch_stream(call.stream, first.device.index) if first.is_cuda else None):
        return make(function, call._replace(stream=None))


def _copy(result: Any, out: Any) -> Any:
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"out has dtype {out.dtype}; expected {result.dtype}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}; expected {tuple(result.shape)}")
    return out.copy_(result)
