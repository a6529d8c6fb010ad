"""The experts of Mixtral and Qwen3-MoE. Their routers stay as they are, so they choose what they always did."""

from torch import Tensor
from torch.nn import Module

from warpwright.nn.experts import expert_mlp
from warpwright.nn.hf.state import has_hooks, leaves, original, why_not_half, why_not_plain

_SILU = ("SiLU", "SiLUActivation")


def why_not_experts(experts: Module) -> str | None:
    if type(experts.act_fn).__name__ not in _SILU:
        return f"its activation is {type(experts.act_fn).__name__}"
    if has_hooks(experts.act_fn):
        return "its activation has hooks"
    return why_not_plain(experts.gate_up_proj) or why_not_plain(experts.down_proj) or why_not_half(experts.gate_up_proj)


def experts_forward(self: Module, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    if leaves(self, why_not_experts(self)):
        return original(self, hidden_states, top_k_index, top_k_weights)
    weights, invariant = (self.gate_up_proj, self.down_proj), self.warpwright.batch_invariant
    y = expert_mlp(hidden_states, *weights, top_k_index, top_k_weights, batch_invariant=invariant)
    return y.to(hidden_states.dtype)
