"""What a patched module remembers, and the tests of whether its parts can be fused.

Those tests run at every call, so an adapter or a hook that is added after `patch` is seen too.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from warpwright.nn.calling import HALVES, REALS, product_dtype
from warpwright.nn.hf.report import Report

Forward = Callable[..., Any]

_PLAIN = (Tensor, torch.nn.Parameter)


@dataclass
class State:
    """The attribute `warpwright` of a patched module."""

    name: str
    report: Report
    batch_invariant: bool
    keep_logits: bool
    cache_name: str  # the keyword under which this release of transformers passes the cache
    checkpoints_in_forward: bool  # whether it checkpoints a layer in `forward`, which we replace, or in `__call__`
    foreseen: bool = False  # whether the report has what `patch` expected of the module, which its first call replaces


def leaves(module: Module, reason: str | None) -> bool:
    """Whether there is a reason to leave some of the module's work to the original code. The report gets it."""
    if not torch.compiler.is_compiling():
        state: State = module.warpwright
        if state.foreseen:
            state.foreseen = False
            state.report.left.pop(state.name, None)
        if reason is not None and state.report.leave(state.name, reason) and state.batch_invariant:
            warnings.warn(f"some layers may not be batch-invariant, because {reason}", stacklevel=1)
    return reason is not None


def original(module: Module, /, *arguments: Any, **keywords: Any) -> Any:
    return type(module).forward(module, *arguments, **keywords)


def runs(module: Module, forward: Forward) -> bool:
    """Whether calling the module does nothing but call this function, so that another may stand in for it."""
    return getattr(module.forward, "__func__", None) is forward and not has_hooks(module)


def has_hooks(module: Module) -> bool:
    hooks = module._forward_hooks, module._forward_pre_hooks, module._backward_hooks, module._backward_pre_hooks
    return any(len(each) > 0 for each in hooks)


def why_not_plain(tensor: Tensor) -> str | None:
    if type(tensor) not in _PLAIN:
        return f"its weight is a {type(tensor).__name__}"
    return None if tensor.is_cuda or tensor.is_cpu else f"it is on the device {tensor.device.type}"


def why_not_real(x: Tensor) -> str | None:
    return None if x.dtype in REALS else f"it runs in {x.dtype}"


def why_not_half(x: Tensor) -> str | None:
    dtype = product_dtype(x)
    return None if dtype in HALVES else f"its kernels take bfloat16 or float16, and without autocast it has {dtype}"
