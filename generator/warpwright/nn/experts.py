"""A mixture of experts. Its forward pass copies no token to its experts, and nothing is added up by atomics."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn.calling import as_given, handle, narrowed, wants_gradient, without_autocast
from warpwright.nn.products import linear

_WIDE = 2048  # from this many hidden values on, a product is so long that copying its rows costs less than gathering


class _Routes(NamedTuple):
    """A choice is one token's use of one expert. The products have a row for each, in the order of the experts."""

    order: Tensor  # the choice in each row
    tokens: Tensor  # and its token
    ends: Tensor  # of each expert's rows
    rows: Tensor  # the row of each choice
    token_ends: Tensor  # of each token's choices


def expert_mlp(
    x: Tensor, gate_up: Tensor, down: Tensor, chosen: Tensor, weights: Tensor, *, batch_invariant: bool = False
) -> Tensor:
    """Each token's weighted sum of the SwiGLU MLPs of its chosen experts, in bf16 or f16.

    Args:
        x: [..., width].
        gate_up: [experts, 2 * hidden, width]. Each expert's gate comes before its up projection.
        down: [experts, width, hidden].
        chosen: [..., choices], of whole numbers. One that names no expert adds nothing.
        weights: The router's weight for each of those.
        batch_invariant: Whether the bits of a token's result must not depend on the other tokens.
    """
    _check(x, gate_up, down, chosen, weights)
    x, gate_up, down = narrowed(x, gate_up, down)
    tokens, weights = x.reshape(math.prod(x.shape[:-1]), x.shape[-1]), weights.flatten().float()
    routes = _routes(chosen.flatten(), tokens.shape[0], chosen.shape[-1], gate_up.shape[0])
    # Both ways round alike, so a batch-invariant call may take either.
    if wants_gradient(x, gate_up, down, weights):
        y = without_autocast(_Experts.apply, tokens, gate_up, down, weights, batch_invariant, *routes)
    else:
        y = without_autocast(_without_saving, tokens, gate_up, down, weights, batch_invariant, routes)
    return y.reshape(x.shape)


class MixtureOfExperts(torch.nn.Module):  # type: ignore[misc]
    """A router and its experts. Each token takes the `choices` experts to which a softmax gives most weight.

    With `normalise`, a token's weights are scaled to add up to 1. The parameters have the names and shapes of the
    experts of transformers' Mixtral and Qwen3-MoE.
    """

    def __init__(
        self,
        width: int,
        hidden: int,
        experts: int,
        choices: int,
        *,
        normalise: bool = True,
        batch_invariant: bool = False,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if not 1 <= choices <= experts:
            raise ValueError(f"choices is {choices}; expected from 1 to the {experts} experts")
        self.choices, self.normalise, self.batch_invariant = choices, normalise, batch_invariant
        self.gate = torch.nn.Linear(width, experts, bias=False, device=device, dtype=dtype)
        self.gate_up_proj = torch.nn.Parameter(torch.empty(experts, 2 * hidden, width, device=device, dtype=dtype))
        self.down_proj = torch.nn.Parameter(torch.empty(experts, width, hidden, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Each expert starts as torch.nn.Linear would."""
        for each in (self.gate_up_proj, self.down_proj):
            torch.nn.init.uniform_(each, -(each.shape[-1] ** -0.5), each.shape[-1] ** -0.5)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The result, and the router's logits, which a load-balancing loss needs."""
        logits = linear(x, self.gate.weight, batch_invariant=self.batch_invariant)
        weights, chosen = logits.float().softmax(-1).topk(self.choices)
        weights = weights / weights.sum(-1, keepdim=True) if self.normalise else weights
        y = expert_mlp(x, self.gate_up_proj, self.down_proj, chosen, weights, batch_invariant=self.batch_invariant)
        return y, logits


def _check(x: Tensor, gate_up: Tensor, down: Tensor, chosen: Tensor, weights: Tensor) -> None:
    if gate_up.ndim != 3 or gate_up.shape[1] % 2 or gate_up.shape[2] != x.shape[-1]:
        raise ValueError(f"gate_up has shape {tuple(gate_up.shape)}; expected [experts, 2 * hidden, {x.shape[-1]}]")
    if down.shape != (wanted := (gate_up.shape[0], x.shape[-1], gate_up.shape[1] // 2)):
        raise ValueError(f"down has shape {tuple(down.shape)}; expected {wanted}")
    if chosen.is_floating_point() or chosen.dtype == torch.bool:
        raise TypeError(f"chosen has dtype {chosen.dtype}; expected whole numbers")
    if chosen.ndim != x.ndim or chosen.shape[:-1] != x.shape[:-1]:
        raise ValueError(f"chosen has shape {tuple(chosen.shape)}; expected a row for each token of {tuple(x.shape)}")
    if weights.shape != chosen.shape:
        raise ValueError(f"weights has shape {tuple(weights.shape)}; expected {tuple(chosen.shape)}, as chosen has")


def _routes(chosen: Tensor, tokens: int, choices: int, experts: int) -> _Routes:
    """A choice of no expert goes past the last end. Narrow keys take the sort fewer passes."""
    narrow, device = torch.int16 if experts < 2**15 else torch.int32, chosen.device
    chosen = chosen.long()
    keys, order = torch.where((chosen >= 0) & (chosen < experts), chosen, experts).to(narrow).sort(stable=True)
    ends = torch.searchsorted(keys, torch.arange(experts, dtype=narrow, device=device), right=True, out_int32=True)
    rows = torch.empty_like(order).scatter_(0, order, torch.arange(order.shape[0], device=device))
    token_ends = torch.arange(1, tokens + 1, dtype=torch.int32, device=device) * choices
    return _Routes(order, order // max(choices, 1), ends, rows, token_ends)


def _halves(gate_up: Tensor) -> tuple[Tensor, Tensor]:
    hidden = gate_up.shape[1] // 2
    return gate_up[:, :hidden].mT, gate_up[:, hidden:].mT


def _combined(hidden: Tensor, down: Tensor, weights: Tensor, invariant: bool, routes: _Routes) -> Tensor:
    own = handle(invariant)
    y = wk.backward_grouped_product_f16_bf16(hidden, down.mT, ends=routes.ends, handle=own)
    return wk.backward_grouped_sum(y, ends=routes.token_ends, gather=routes.rows, weight=weights, handle=own)


def _without_saving(
    x: Tensor, gate_up: Tensor, down: Tensor, weights: Tensor, invariant: bool, routes: _Routes
) -> Tensor:
    hidden = wk.grouped_swiglu(x, *_halves(gate_up), ends=routes.ends, gather=routes.tokens, handle=handle(invariant))
    return _combined(hidden, down, weights, invariant, routes)


class _Experts(torch.autograd.Function):  # type: ignore[misc]
    """Only the sums before the activation are saved. The router's gradient needs no expert's result."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gate_up: Tensor, down: Tensor, weights: Tensor, invariant: bool, *given: Tensor
    ) -> Tensor:
        routes = _Routes(*given)
        hidden, gate, up = wk.grouped_swiglu_saving(
            x, *_halves(gate_up), ends=routes.ends, gather=routes.tokens, handle=handle(invariant)
        )
        ctx.save_for_backward(x, gate_up, down, weights, gate, up, *routes)
        return _combined(hidden, down, weights, invariant, routes)

    @staticmethod
    @as_given
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, gate_up, down, weights, gate, up, *given), wants = ctx.saved_tensors, ctx.needs_input_grad
        order, tokens, ends, rows, token_ends = given
        product, outer = wk.backward_grouped_product_f16_bf16, wk.backward_grouped_outer_f16_bf16

        if gate.shape[1] >= _WIDE:
            x, d_y, tokens = x[tokens] if wants[1] else x, d_y[tokens], None

        # The two halves' gradients lie side by side, as their weights do, so that one product serves both.
        d_hidden, width = product(d_y, down, ends=ends, gather=tokens), gate.shape[1]
        d_sums, hidden, d_weights = (
            gate.new_empty(gate.shape[0], 2 * width),
            torch.empty_like(gate),
            torch.empty_like(weights),
        )
        results = d_sums[:, :width], d_sums[:, width:], hidden, d_weights
        wk.expert_gradients(d_hidden, gate=gate, up=up, weight=weights[order], out=results)
        return (
            wk.backward_grouped_sum(product(d_sums, gate_up, ends=ends), ends=token_ends, gather=rows)
            if wants[0]
            else None,
            outer(d_sums, x, ends=ends, b_gather=tokens) if wants[1] else None,
            outer(d_y, hidden, ends=ends, a_gather=tokens) if wants[2] else None,
            d_weights[rows] if wants[3] else None,
            *[None] * (1 + len(given)),
        )
