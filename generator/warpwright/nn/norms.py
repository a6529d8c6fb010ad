"""The norms. One kernel of their backward pass also adds the gradient that comes down the residual stream."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn import sharding
from warpwright.nn.calling import as_given, handle, without_autocast


class Norm(NamedTuple):
    """A layernorm if it is `centred`, and otherwise an RMSNorm, which has no bias."""

    weight: Tensor | None
    bias: Tensor | None
    eps: float
    centred: bool


def rms_norm(x: Tensor, weight: Tensor | None = None, eps: float = 1e-6, *, batch_invariant: bool = False) -> Tensor:
    """Normalises the last axis. The result has the type of x, and the weight has that type or float32."""
    return normalised(x, Norm(weight, None, eps, centred=False), batch_invariant)


def layer_norm(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    batch_invariant: bool = False,
) -> Tensor:
    """Normalises the last axis. The result has the type of x, and the weight and the bias have that type or float32."""
    return normalised(x, Norm(weight, bias, eps, centred=True), batch_invariant)


def normalised(x: Tensor, norm: Norm, batch_invariant: bool) -> Tensor:
    if sharding.is_distributed(x, norm.weight):
        return sharding.locally(
            lambda x, weight, bias: normalised(x, norm._replace(weight=weight, bias=bias), batch_invariant),
            (x, norm.weight, norm.bias),
            "...n,n,n->...n",
        )
    return forked(x, None, norm, batch_invariant)[0]


def forked(x: Tensor, addend: Tensor | None, norm: Norm, batch_invariant: bool) -> tuple[Tensor, Tensor]:
    """The norm of `x + addend`, and that sum. Carry on with the latter, and its gradient is added for free."""
    return without_autocast(_Fork.apply, x, addend, *norm, batch_invariant)  # type: ignore[no-any-return]


class _Fork(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, addend: Any, weight: Any, bias: Any, eps: float, centred: bool, invariant: bool
    ) -> tuple[Tensor, Tensor]:
        given: dict[str, Any] = {"weight": weight, "eps": eps, "handle": handle(invariant)}
        if addend is None:
            y, h = wk.layernorm(x, bias=bias, **given) if centred else wk.rmsnorm(x, **given), x.view_as(x)
        elif centred:
            y, h = wk.add_layernorm(x, residual=addend, bias=bias, **given)
        else:
            y, h = wk.add_rmsnorm(x, residual=addend, **given)
        ctx.save_for_backward(x if addend is None else h, weight)
        ctx.eps, ctx.centred = eps, centred
        if not torch.compiler.is_compiling():
            ctx.set_materialize_grads(False)
        return y, h

    @staticmethod
    @as_given
    def backward(ctx: Any, d_y: Tensor | None, d_h: Tensor | None) -> tuple[Tensor | None, ...]:
        """Autograd rounds the gradients of the weight and the bias, which are float32, to the types of those."""
        (h, weight), wants = ctx.saved_tensors, ctx.needs_input_grad
        given: dict[str, Any] = {"weight": weight, "eps": ctx.eps, "d_y": d_y, "d_h": d_h}
        d_weight = d_bias = None
        if not (wants[2] or wants[3]):
            d_x = (wk.add_layernorm_backward_frozen if ctx.centred else wk.add_rmsnorm_backward_frozen)(h, **given)
        elif ctx.centred:
            d_x, d_weight, d_bias = wk.add_layernorm_backward(h, **given)
        else:
            d_x, d_weight = wk.add_rmsnorm_backward(h, **given)
        found = d_x, d_x, d_weight, d_bias
        return *[each if wants[i] else None for i, each in enumerate(found)], None, None, None
