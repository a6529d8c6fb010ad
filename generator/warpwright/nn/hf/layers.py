"""The decoder layers. A residual is added by the product before it, and its gradient by the norm's backward kernel.

A layer still takes one tensor and returns one, so checkpointing, FSDP and hooks on a layer see what they always did.
"""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from warpwright.nn.hf import attentions, mlps
from warpwright.nn.hf.parts import normed
from warpwright.nn.hf.state import Forward, leaves, original, runs


def llama_forward(self: Module, hidden_states: Tensor, *others: Any, **keywords: Any) -> Tensor:
    """That of Mistral and Qwen too."""
    return _rotary_layer(_llama, self, hidden_states, others, keywords)


def gemma_forward(self: Module, hidden_states: Tensor, *others: Any, **keywords: Any) -> Tensor:
    return _rotary_layer(_gemma, self, hidden_states, others, keywords)


def gpt2_forward(
    self: Module,
    hidden_states: Tensor,
    past_key_values: Any = None,
    attention_mask: Any = None,
    encoder_hidden_states: Any = None,
    encoder_attention_mask: Any = None,
    **keywords: Any,
) -> Tensor:
    cache = keywords.pop("cache", past_key_values)
    if leaves(self, None if encoder_hidden_states is None else "the model has cross-attention"):
        given = hidden_states, cache, attention_mask, encoder_hidden_states, encoder_attention_mask
        return original(self, *given, **keywords)
    keywords |= {self.warpwright.cache_name: cache, "attention_mask": attention_mask}
    return _checkpointed(_gpt2, self, hidden_states, keywords)


def _rotary_layer(body: Forward, layer: Module, x: Tensor, others: Any, keywords: dict[str, Any]) -> Tensor:
    if leaves(layer, "it was given its mask or positions without keywords" if others else None):
        return original(layer, x, *others, **keywords)
    return _checkpointed(body, layer, x, {"attention_mask": None, **keywords})


def _checkpointed(body: Forward, layer: Module, x: Tensor, keywords: dict[str, Any]) -> Tensor:
    state = layer.warpwright
    if not (
        state.checkpoints_in_forward and layer.gradient_checkpointing and layer.training and torch.is_grad_enabled()
    ):
        return body(layer, x, **keywords)
    keywords[state.cache_name] = None  # the second run would add to it again
    return layer._gradient_checkpointing_func(functools.partial(body, layer, **keywords), x)


def _llama(layer: Module, h: Tensor, **keywords: Any) -> Tensor:
    y, h = normed(layer.input_layernorm, h)
    y, h = _attended(layer.self_attn, attentions.rotary_forward, layer.post_attention_layernorm, y, h, keywords)
    return mlps.gated_forward(layer.mlp, y, h) if runs(layer.mlp, mlps.gated_forward) else h + layer.mlp(y)


def _gpt2(layer: Module, h: Tensor, **keywords: Any) -> Tensor:
    y, h = normed(layer.ln_1, h)
    y, h = _attended(layer.attn, attentions.gpt2_forward, layer.ln_2, y, h, keywords)
    return mlps.gelu_forward(layer.mlp, y, h) if runs(layer.mlp, mlps.gelu_forward) else h + layer.mlp(y)


def _gemma(layer: Module, h: Tensor, **keywords: Any) -> Tensor:
    """Its branches end in norms, so the next norm adds the residual."""
    y, h = normed(layer.input_layernorm, h)
    y = layer.post_attention_layernorm(layer.self_attn(hidden_states=y, **keywords)[0])
    y, h = normed(layer.pre_feedforward_layernorm, h, y)
    return h + layer.post_feedforward_layernorm(layer.mlp(y))


def _attended(
    attention: Module, forward: Forward, norm: Module, y: Tensor, h: Tensor, keywords: dict[str, Any]
) -> tuple[Tensor, Tensor]:
    """The next norm's result, and the residual stream. A hook on the attention must see its result alone."""
    if runs(attention, forward):
        return normed(norm, forward(attention, y, residual=h, **keywords)[0])
    return normed(norm, h, attention(hidden_states=y, **keywords)[0])
