"""Modules whose parameters have the names that PyTorch and transformers give them, so their checkpoints load."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear, Module, Parameter

from warpwright.nn.attending import attention
from warpwright.nn.mlp import ACTIVATIONS, gated_mlp
from warpwright.nn.norms import layer_norm, rms_norm
from warpwright.nn.products import Weights, linear, linears
from warpwright.nn.rotary import rotate


class RMSNorm(Module):  # type: ignore[misc]
    """As `torch.nn.RMSNorm` over the last axis, or Llama's. `factory` may have a `device` and a `dtype`."""

    def __init__(self, width: int, eps: float = 1e-6, *, batch_invariant: bool = False, **factory: Any) -> None:
        super().__init__()
        self.eps, self.batch_invariant = eps, batch_invariant
        self.weight = Parameter(torch.ones(width, **factory))

    def forward(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.weight, self.eps, batch_invariant=self.batch_invariant)


class LayerNorm(Module):  # type: ignore[misc]
    """As `torch.nn.LayerNorm` over the last axis."""

    def __init__(
        self, width: int, eps: float = 1e-5, *, bias: bool = True, batch_invariant: bool = False, **factory: Any
    ) -> None:
        super().__init__()
        self.eps, self.batch_invariant = eps, batch_invariant
        self.weight = Parameter(torch.ones(width, **factory))
        self.bias = Parameter(torch.zeros(width, **factory)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return layer_norm(x, self.weight, self.bias, self.eps, batch_invariant=self.batch_invariant)


class GatedMLP(Module):  # type: ignore[misc]
    """Llama's MLP, or with the activation "gelu_tanh" Gemma's. It reads the weights of its layers, and calls none."""

    def __init__(
        self, width: int, hidden: int, activation: str = "silu", *, batch_invariant: bool = False, **factory: Any
    ) -> None:
        super().__init__()
        if activation not in ACTIVATIONS:
            raise ValueError(f"activation is {activation!r}; expected {' or '.join(map(repr, ACTIVATIONS))}")
        self.activation, self.batch_invariant = activation, batch_invariant
        self.gate_proj = Linear(width, hidden, bias=False, **factory)
        self.up_proj = Linear(width, hidden, bias=False, **factory)
        self.down_proj = Linear(hidden, width, bias=False, **factory)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        weights = [_weights(each).weight for each in (self.gate_proj, self.up_proj, self.down_proj)]
        return gated_mlp(
            x, *weights, activation=self.activation, residual=residual, batch_invariant=self.batch_invariant
        )


class RotaryEmbedding(Module):  # type: ignore[misc]
    """Turns positions of shape [batch or 1, length] into the `cos` and `sin` that `rotate` and `Attention` take.

    They are float32 whatever the model's type, so the module keeps no buffer that a cast could round.
    """

    def __init__(self, head_size: int, base: float = 10000.0) -> None:
        super().__init__()
        if head_size % 2:
            raise ValueError(f"head_size is {head_size}; expected an even number, since its halves are paired")
        self.head_size, self.base = head_size, base

    def forward(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        steps = torch.arange(0, self.head_size, 2, dtype=torch.float32, device=positions.device)
        angles = positions[..., None] * (self.base ** (-steps / self.head_size)).repeat(2)
        return angles.cos(), angles.sin()


class Attention(Module):  # type: ignore[misc]
    """Llama's causal self-attention, without a cache. It reads the weights of its layers, and calls none."""

    def __init__(
        self,
        width: int,
        heads: int,
        kv_heads: int | None = None,
        head_size: int | None = None,
        *,
        bias: bool = False,
        softcap: float | None = None,
        batch_invariant: bool = False,
        **factory: Any,
    ) -> None:
        super().__init__()
        kv_heads, self.head_size = kv_heads or heads, head_size or width // heads
        if heads % kv_heads:
            raise ValueError(f"heads is {heads}; expected a multiple of kv_heads, which is {kv_heads}")
        self.softcap, self.batch_invariant = softcap, batch_invariant
        self.q_proj = Linear(width, heads * self.head_size, bias, **factory)
        self.k_proj = Linear(width, kv_heads * self.head_size, bias, **factory)
        self.v_proj = Linear(width, kv_heads * self.head_size, bias, **factory)
        self.o_proj = Linear(heads * self.head_size, width, bias, **factory)

    def forward(
        self,
        x: Tensor,
        position_embeddings: tuple[Tensor, Tensor] | None = None,
        spans: tuple[Tensor, Tensor] | None = None,
        residual: Tensor | None = None,
    ) -> Tensor:
        """x is [batch, length, width]. `spans` are those of `attention`."""
        invariant = self.batch_invariant
        layers = [_weights(each) for each in (self.q_proj, self.k_proj, self.v_proj)]
        q, k, v = (each.unflatten(-1, (-1, self.head_size)) for each in linears(x, layers, invariant))
        if position_embeddings is not None:
            q, k = (rotate(each, *position_embeddings, batch_invariant=invariant) for each in (q, k))
        y = attention(q, k, v, spans=spans, softcap=self.softcap, batch_invariant=invariant).flatten(2)
        return linear(y, *_weights(self.o_proj), residual=residual, batch_invariant=invariant)


def _weights(layer: Module) -> Weights:
    if type(layer).forward is not Linear.forward:
        raise TypeError(f"a layer was replaced by a {type(layer).__name__}, which a fused module would not call")
    return Weights(layer.weight, layer.bias)
