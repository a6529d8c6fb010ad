"""What the layers share in calling kernels: the handle, and the types that autocast asks for."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

from warpwright.runtime import Handle

HALVES = (torch.bfloat16, torch.float16)
REALS = (*HALVES, torch.float32)

_INVARIANT = Handle(batch_invariant=True)

Step = TypeVar("Step", bound=Callable[..., Any])


def handle(batch_invariant: bool) -> Handle | None:
    return _INVARIANT if batch_invariant else None


def wants_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(each is not None and each.requires_grad for each in tensors)


def product_dtype(x: Tensor) -> torch.dtype:
    """The type in which PyTorch would multiply by this tensor now."""
    device = "cuda" if x.is_cuda else "cpu"
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) and x.dtype in REALS else x.dtype


def narrowed(*tensors: Tensor | None) -> list[Any]:
    """The operands of a product, as autocast converts them."""
    if not torch._C._is_any_autocast_enabled():
        return list(tensors)
    return [each if each is None else each.to(product_dtype(each)) for each in tensors]


def without_autocast(step: Callable[..., Any], *arguments: Any) -> Any:
    """Keeps the kernels that a step calls from converting its tensors, whose types are settled already."""
    if not torch._C._is_any_autocast_enabled():
        return step(*arguments)
    is_cuda = any(isinstance(each, Tensor) and each.is_cuda for each in arguments)
    with torch.autocast("cuda" if is_cuda else "cpu", enabled=False):
        return step(*arguments)


def as_given(backward: Step) -> Step:
    """The same for a backward pass, which may be started under autocast."""

    @functools.wraps(backward)
    def guarded(ctx: Any, *gradients: Any) -> Any:
        return without_autocast(backward, ctx, *gradients)

    return guarded  # type: ignore[return-value]
