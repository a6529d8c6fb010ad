"""Linear layers, whose products also add the bias, the residual, or the gradient that is summed so far."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn import sharding
from warpwright.nn.calling import HALVES, as_given, handle, narrowed, wants_gradient, without_autocast


class Weights(NamedTuple):
    """Those of a linear layer. `weight` is [outputs, inputs], in either order in memory."""

    weight: Tensor
    bias: Tensor | None = None


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    residual: Tensor | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """`residual + x @ weight.T + bias`, in one kernel."""
    if sharding.is_distributed(x, weight):
        y = sharding.locally(
            lambda x, weight: linear(x, weight, batch_invariant=batch_invariant), (x, weight), "...i,oi->...o", "io"
        )
        return plus(plus(y, bias), residual)
    if x.ndim == 1:
        return plus(linear(x[None], weight, bias, batch_invariant=batch_invariant)[0], residual)
    x, weight, bias = narrowed(x, weight, bias)
    fused, later = addends(residual, x, weight.shape[0])
    if not wants_gradient(x, weight, bias, fused):
        return plus(product(x, weight.T, bias, fused, handle=handle(batch_invariant)), later)
    return plus(without_autocast(_Linears.apply, x, fused, batch_invariant, weight, bias)[0], later)


def linears(x: Tensor, layers: Sequence[Weights], batch_invariant: bool) -> Sequence[Tensor]:
    """Several layers of one input, whose gradient is then summed by their products."""
    if sharding.is_distributed(x, *[each.weight for each in layers]):
        return [linear(x, *each, batch_invariant=batch_invariant) for each in layers]
    x, *parameters = narrowed(x, *[each for layer in layers for each in layer])
    if not wants_gradient(x, *parameters):
        return _products(x, None, batch_invariant, parameters)
    return without_autocast(_Linears.apply, x, None, batch_invariant, *parameters)  # type: ignore[no-any-return]


def addends(residual: Tensor | None, x: Tensor, width: int) -> tuple[Tensor | None, Tensor | None]:
    """The residual comes first if a product's epilogue can add it, and second if it has another type or shape."""
    fits = residual is not None and residual.dtype == x.dtype and residual.shape == (*x.shape[:-1], width)
    return (residual, None) if fits else (None, residual)


def plus(y: Tensor, addend: Tensor | None) -> Tensor:
    return y if addend is None else addend + y


def product(a: Tensor, b: Tensor, bias: Tensor | None = None, residual: Tensor | None = None, **call: Any) -> Tensor:
    """A product with nothing to add takes the kernel that keeps no shared memory for that."""
    if bias is None and residual is None and a.dtype in HALVES:
        return wk.backward_product_f16_bf16(a, b, **call)
    return wk.linear_residual(a, b, bias=bias, residual=residual, **call)


def as_rows(tensor: Tensor) -> Tensor:
    return tensor.flatten(0, -2)


def weight_gradient(d_y: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """It lies in memory as the weight does, so that autograd can keep it without a copy."""
    if weight.stride(0) < weight.stride(1):
        return product(as_rows(x).T, as_rows(d_y)).T
    return product(as_rows(d_y).T, as_rows(x))


def bias_gradient(d_y: Tensor) -> Tensor:
    return wk.reduce_sum(as_rows(d_y), axis=0)


def _products(x: Tensor, residual: Tensor | None, invariant: bool, parameters: Sequence[Any]) -> tuple[Tensor, ...]:
    pairs = zip(parameters[::2], parameters[1::2], strict=True)
    return tuple([product(x, weight.T, bias, residual, handle=handle(invariant)) for weight, bias in pairs])


class _Linears(torch.autograd.Function):  # type: ignore[misc]
    """`parameters` are a weight and a bias for each layer. Only a single layer may have a residual."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, residual: Tensor | None, invariant: bool, *parameters: Any) -> tuple[Tensor, ...]:
        ctx.save_for_backward(x if any(ctx.needs_input_grad[3::2]) else None, *parameters[::2])
        return _products(x, residual, invariant, parameters)

    @staticmethod
    @as_given
    def backward(ctx: Any, *d_ys: Tensor) -> tuple[Tensor | None, ...]:
        (x, *weights), wants = ctx.saved_tensors, ctx.needs_input_grad
        d_x, found = None, []
        # The first layer is the queries', whose long product best hides the loading of the sum so far.
        for i in range(len(weights))[::-1] if wants[0] else ():
            d_x = product(d_ys[i], weights[i], residual=d_x)
        for i, (d_y, weight) in enumerate(zip(d_ys, weights, strict=True)):
            found.append(weight_gradient(d_y, x, weight) if wants[3 + 2 * i] else None)
            found.append(bias_gradient(d_y) if wants[4 + 2 * i] else None)
        return d_x, d_ys[0] if wants[1] else None, None, *found
