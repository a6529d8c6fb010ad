"""The MLPs of the models. Each `forward` also takes the residual that a patched layer would add to its result."""

from torch import Tensor
from torch.nn import Module

from warpwright.nn.hf.parts import weights_of, why_not_linears
from warpwright.nn.hf.state import has_hooks, leaves, original, why_not_half
from warpwright.nn.mlp import gated_mlp, gelu_mlp
from warpwright.nn.products import plus

_ACTIVATIONS = {"SiLU": "silu", "SiLUActivation": "silu", "GELUTanh": "gelu_tanh", "NewGELUActivation": "gelu_tanh"}


def why_not_gated(mlp: Module) -> str | None:
    layers = mlp.gate_proj, mlp.up_proj, mlp.down_proj
    reason = why_not_linears(layers) or why_not_half(mlp.gate_proj.weight) or _why_not(mlp.act_fn, "silu", "gelu_tanh")
    return reason or ("its layers have biases" if any(each.bias is not None for each in layers) else None)


def gated_forward(self: Module, x: Tensor, residual: Tensor | None = None) -> Tensor:
    if leaves(self, why_not_gated(self)):
        return plus(original(self, x), residual)
    weights = self.gate_proj.weight, self.up_proj.weight, self.down_proj.weight
    activation, invariant = _ACTIVATIONS[type(self.act_fn).__name__], self.warpwright.batch_invariant
    return gated_mlp(x, *weights, activation=activation, residual=residual, batch_invariant=invariant)


def why_not_gelu(mlp: Module) -> str | None:
    return why_not_linears((mlp.c_fc, mlp.c_proj)) or why_not_half(mlp.c_fc.weight) or _why_not(mlp.act, "gelu_tanh")


def gelu_forward(self: Module, hidden_states: Tensor, residual: Tensor | None = None) -> Tensor:
    if leaves(self, why_not_gelu(self)):
        return plus(original(self, hidden_states), residual)
    weights, invariant = (*weights_of(self.c_fc), *weights_of(self.c_proj)), self.warpwright.batch_invariant
    if drops(self.dropout):
        return plus(self.dropout(gelu_mlp(hidden_states, *weights, batch_invariant=invariant)), residual)
    return gelu_mlp(hidden_states, *weights, residual=residual, batch_invariant=invariant)


def drops(dropout: Module) -> bool:
    """Whether it must be called, which keeps the residual out of the product before it."""
    return (dropout.training and getattr(dropout, "p", 1) > 0) or has_hooks(dropout)


def _why_not(activation: Module, *served: str) -> str | None:
    if _ACTIVATIONS.get(type(activation).__name__) not in served:
        return f"its activation is {type(activation).__name__}"
    return "its activation has hooks" if has_hooks(activation) else None
