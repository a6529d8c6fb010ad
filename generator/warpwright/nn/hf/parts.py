"""The small modules of a model: its linear layers and its norms."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import Module

from warpwright.nn import sharding
from warpwright.nn.hf.state import has_hooks, leaves, original, runs, why_not_plain, why_not_real
from warpwright.nn.norms import Norm, forked, normalised
from warpwright.nn.products import Weights, linear, linears, plus

_LINEAR = ("torch.nn.modules.linear", "Linear")
_CONV1D = ("transformers.pytorch_utils", "Conv1D")  # GPT-2's linear layer, whose weight is [inputs, outputs]


def why_not_linear(layer: Module) -> str | None:
    """Why multiplying by the layer's weight would not be the same as calling it."""
    kind = type(layer).__module__, type(layer).__name__
    if kind not in (_LINEAR, _CONV1D):
        return f"it has a layer of the class {'.'.join(kind)}"
    if has_hooks(layer) or ("forward" in layer.__dict__ and not runs(layer, linear_forward)):
        return "it has a layer with hooks, or with a forward of its own"
    return why_not_plain(layer.weight) or why_not_real(layer.weight)


def why_not_linears(layers: Sequence[Module]) -> str | None:
    for layer in layers:
        if (reason := why_not_linear(layer)) is not None:
            return reason
    return None


def weights_of(layer: Module) -> Weights:
    return Weights(layer.weight.T if type(layer).__name__ == _CONV1D[1] else layer.weight, layer.bias)


def projected(owner: Module, layers: Sequence[Module], x: Tensor) -> Sequence[Tensor]:
    """The results of several layers of a patched module, for one input."""
    plain = [not leaves(owner, why_not_linear(layer)) for layer in layers]
    ours = [weights_of(layer) for i, layer in enumerate(layers) if plain[i]]
    results = list(linears(x, ours, owner.warpwright.batch_invariant)) if ours else []
    return [results.pop(0) if plain[i] else layer(x) for i, layer in enumerate(layers)]


def projected_onto(owner: Module, layer: Module, x: Tensor, residual: Tensor | None) -> Tensor:
    if leaves(owner, why_not_linear(layer)):
        return plus(layer(x), residual)
    return linear(x, *weights_of(layer), residual=residual, batch_invariant=owner.warpwright.batch_invariant)


def linear_forward(self: Module, input: Tensor) -> Tensor:
    if leaves(self, why_not_plain(self.weight) or why_not_real(self.weight)):
        return original(self, input)
    return linear(input, *weights_of(self), batch_invariant=self.warpwright.batch_invariant)


def norm_forward(self: Module, hidden_states: Tensor) -> Tensor:
    if leaves(self, _why_not_norm(self, hidden_states)):
        return original(self, hidden_states)
    if hasattr(self, "variance_epsilon"):  # Llama's kind, whose product with the weight widens the result
        hidden_states = hidden_states.to(torch.promote_types(hidden_states.dtype, self.weight.dtype))
    return normalised(hidden_states, _norm_of(self), self.warpwright.batch_invariant)


def normed(norm: Module, x: Tensor, addend: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The norm of `x + addend`, and that sum."""
    if addend is not None and addend.dtype != x.dtype:
        x, addend = x + addend, None
    if runs(norm, norm_forward) and norm.weight.dtype == x.dtype and not sharding.is_distributed(x, norm.weight):  # noqa: SIM102
        if _why_not_norm(norm, x) is None:
            return forked(x, addend, _norm_of(norm), norm.warpwright.batch_invariant)
    x = plus(x, addend)
    return norm(x), x


def _why_not_norm(norm: Module, x: Tensor) -> str | None:
    if norm.weight.dtype not in (x.dtype, torch.float32):
        return f"its input is {x.dtype} and its weight {norm.weight.dtype}"
    return why_not_real(x) or (None if sharding.is_distributed(norm.weight) else why_not_plain(norm.weight))


def _norm_of(norm: Module) -> Norm:
    if isinstance(norm, torch.nn.LayerNorm):
        return Norm(norm.weight, norm.bias, norm.eps, centred=True)
    if hasattr(norm, "variance_epsilon"):
        return Norm(norm.weight, None, norm.variance_epsilon, centred=False)
    return Norm(1.0 + norm.weight.float(), None, norm.eps, centred=False)  # Gemma's weight is the distance from 1
