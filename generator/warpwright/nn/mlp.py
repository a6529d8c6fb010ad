"""The two kinds of MLP. Their activations run in the epilogues of their products, forward and backward."""

from typing import Any

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn import sharding
from warpwright.nn.calling import as_given, handle, narrowed, wants_gradient, without_autocast
from warpwright.nn.products import addends, bias_gradient, linear, plus, product, weight_gradient

# Each is z * sigmoid(slope * z + cubic * z**3), as the spec of glu_hidden has it.
ACTIVATIONS = {"silu": (1.0, 0.0), "gelu_tanh": (1.5957691216, 0.0713548163)}


def gated_mlp(
    x: Tensor,
    gate: Tensor,
    up: Tensor,
    down: Tensor,
    *,
    activation: str = "silu",
    residual: Tensor | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """`residual + (activation(x @ gate.T) * (x @ up.T)) @ down.T`, in bf16 or f16.

    The activation is "silu" or "gelu_tanh". The backward pass works the hidden values out again, so they are not saved.
    """
    if activation not in ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}; expected {' or '.join(map(repr, ACTIVATIONS))}")
    if sharding.is_distributed(x, gate, up, down):
        y = sharding.locally(
            lambda *local: gated_mlp(*local, activation=activation, batch_invariant=batch_invariant),
            (x, gate, up, down),
            "...i,hi,hi,oh->...o",
            "h",
        )
        return plus(y, residual)
    x, gate, up, down = narrowed(x, gate, up, down)
    # One kernel is quicker where nothing is saved. It rounds differently, so a batch-invariant call never takes it.
    if not (batch_invariant or wants_gradient(x, gate, up, down)):
        return linear((wk.swiglu if activation == "silu" else wk.geglu)(x, gate.T, up.T), down, residual=residual)
    fused, later = addends(residual, x, down.shape[0])
    return plus(without_autocast(_Gated.apply, x, gate, up, down, fused, activation, batch_invariant), later)


def gelu_mlp(
    x: Tensor,
    up: Tensor,
    up_bias: Tensor,
    down: Tensor,
    down_bias: Tensor | None = None,
    *,
    residual: Tensor | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """`residual + gelu_tanh(x @ up.T + up_bias) @ down.T + down_bias`, in bf16 or f16."""
    if sharding.is_distributed(x, up, up_bias, down):
        y = sharding.locally(
            lambda *local: gelu_mlp(*local, batch_invariant=batch_invariant),
            (x, up, up_bias, down),
            "...i,hi,h,oh->...o",
            "h",
        )
        return plus(plus(y, down_bias), residual)
    x, up, up_bias, down, down_bias = narrowed(x, up, up_bias, down, down_bias)
    if not (batch_invariant or wants_gradient(x, up, up_bias, down)):
        return linear(wk.linear_gelu(x, up.T, bias=up_bias), down, down_bias, residual=residual)
    fused, later = addends(residual, x, down.shape[0])
    return plus(without_autocast(_Gelu.apply, x, up, up_bias, down, down_bias, fused, batch_invariant), later)


class _Gated(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gate: Tensor, up: Tensor, down: Tensor, residual: Any, activation: str, invariant: bool
    ) -> Tensor:
        slope, cubic = ACTIVATIONS[activation]
        gate_sums = product(x, gate.T, handle=handle(invariant))
        hidden, up_sums = wk.glu_hidden(x, up.T, gate=gate_sums, slope=slope, cubic=cubic, handle=handle(invariant))
        ctx.save_for_backward(x, gate, up, down, gate_sums, up_sums)
        ctx.activation = activation
        return product(hidden, down.T, None, residual, handle=handle(invariant))

    @staticmethod
    @as_given
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, gate, up, down, gate_sums, up_sums), wants = ctx.saved_tensors, ctx.needs_input_grad
        slope, cubic = ACTIVATIONS[ctx.activation]
        d_gate, d_up, hidden = wk.glu_gradients(d_y, down, gate=gate_sums, up=up_sums, slope=slope, cubic=cubic)
        return (
            product(d_up, up, residual=product(d_gate, gate)) if wants[0] else None,
            weight_gradient(d_gate, x, gate) if wants[1] else None,
            weight_gradient(d_up, x, up) if wants[2] else None,
            weight_gradient(d_y, hidden, down) if wants[3] else None,
            d_y if wants[4] else None,
            None,
            None,
        )


class _Gelu(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, up: Tensor, up_bias: Tensor, down: Tensor, down_bias: Any, residual: Any, invariant: bool
    ) -> Tensor:
        hidden, slope = wk.gelu_hidden(x, up.T, bias=up_bias, handle=handle(invariant))
        ctx.save_for_backward(x, up, down, slope, hidden if ctx.needs_input_grad[3] else None)
        return product(hidden, down.T, down_bias, residual, handle=handle(invariant))

    @staticmethod
    @as_given
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, up, down, slope, hidden), wants = ctx.saved_tensors, ctx.needs_input_grad
        d_sums = wk.gelu_gradient(d_y, down, slope=slope)
        return (
            product(d_sums, up) if wants[0] else None,
            weight_gradient(d_sums, x, up) if wants[1] else None,
            bias_gradient(d_sums) if wants[2] else None,
            weight_gradient(d_y, hidden, down) if wants[3] else None,
            bias_gradient(d_y) if wants[4] else None,
            d_y if wants[5] else None,
            None,
        )
