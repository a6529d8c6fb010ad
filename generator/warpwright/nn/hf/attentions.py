"""The attention modules of the models. Each `forward` also takes the residual that a patched layer would add."""

from typing import Any

from torch import Tensor
from torch.nn import Module

from warpwright.nn.attending import Spans, attention, packed_attention
from warpwright.nn.hf import sharing
from warpwright.nn.hf.masks import spans_of
from warpwright.nn.hf.mlps import drops
from warpwright.nn.hf.parts import projected, projected_onto
from warpwright.nn.hf.state import leaves, original, why_not_half
from warpwright.nn.products import plus
from warpwright.nn.rotary import Angles

_LARGEST_HEAD = 256


def why_not_attention(module: Module) -> str | None:
    """What can be told without a call."""
    implementation = module.config._attn_implementation
    if implementation not in ("sdpa", "eager"):
        return f"its attention is {implementation}, whose masks we do not read"
    if module.training and (module.attn_dropout.p if hasattr(module, "c_attn") else module.attention_dropout):
        return "it has attention dropout"
    if implementation == "sdpa" and _softcap(module) is not None:
        return 'sdpa does not apply its soft cap. Load it with attn_implementation="eager"'
    if not module.is_causal:
        return "it is not causal"
    return f"its heads are larger than {_LARGEST_HEAD}" if module.head_dim > _LARGEST_HEAD else None


def rotary_forward(
    self: Module,
    hidden_states: Tensor,
    position_embeddings: Any = None,
    attention_mask: Any = None,
    past_key_values: Any = None,
    *,
    residual: Tensor | None = None,
    **keywords: Any,
) -> tuple[Tensor, Any]:
    """That of Llama and its kin."""
    state, shared = self.warpwright, _shared(self, keywords)
    cache = keywords.pop("cache", past_key_values)
    spans = _spans(self, hidden_states, attention_mask, shared, keywords)
    if isinstance(spans, str):
        keywords[state.cache_name] = cache
        y, weights = original(self, hidden_states, position_embeddings, attention_mask, **keywords)
        return plus(y, residual), weights

    layers = self.q_proj, self.k_proj, self.v_proj
    q, k, v = [each.unflatten(-1, (-1, self.head_dim)) for each in projected(self, layers, hidden_states)]
    if hasattr(self, "q_norm"):
        q, k = self.q_norm(q), self.k_norm(k)
    angles = shared.derived(position_embeddings[0], lambda: Angles(*position_embeddings))
    q, k = angles.turn(q, state.batch_invariant), angles.turn(k, state.batch_invariant)
    return projected_onto(self, self.o_proj, _attended(self, q, k, v, spans, cache).flatten(2), residual), None


def gpt2_forward(
    self: Module,
    hidden_states: Tensor,
    past_key_values: Any = None,
    attention_mask: Any = None,
    *others: Any,
    residual: Tensor | None = None,
    **keywords: Any,
) -> tuple[Tensor, Any]:
    state, shared = self.warpwright, _shared(self, keywords)
    cache = keywords.pop("cache", past_key_values)
    spans = _spans(self, hidden_states, attention_mask, shared, keywords)
    crosses = bool(others) or self.config.add_cross_attention
    if isinstance(spans, str) or leaves(self, "the model has cross-attention" if crosses else None):
        y, weights = original(self, hidden_states, cache, attention_mask, *others, **keywords)
        return plus(y, residual), weights

    qkv = projected(self, [self.c_attn], hidden_states)[0].unflatten(-1, (3, -1, self.head_dim))
    if cache is None:
        y = packed_attention(qkv, _for_batch(spans, qkv), self.scaling, state.batch_invariant)
    else:
        y = _attended(self, qkv[:, :, 0], qkv[:, :, 1], qkv[:, :, 2], spans, cache)
    if drops(self.resid_dropout):
        return plus(self.resid_dropout(projected_onto(self, self.c_proj, y.flatten(2), None)), residual), None
    return projected_onto(self, self.c_proj, y.flatten(2), residual), None


def _shared(module: Module, keywords: dict[str, Any]) -> sharing.Shared:
    """A layer that is called on its own shares with no other."""
    shared: sharing.Shared | None = keywords.pop(sharing.KEYWORD, None)
    return sharing.Shared(True, sharing.wants_weights(module.config, keywords)) if shared is None else shared


def _spans(
    module: Module, x: Tensor, mask: Any, shared: sharing.Shared, keywords: dict[str, Any]
) -> Spans | str | None:
    """None stands for the causal mask, and a text is the reason why the original code must take the call."""
    found: Spans | str | None = why_not_attention(module) or why_not_half(x)
    if found is None and shared.wants_weights:
        found = "the attention weights were asked for"
    elif found is None and (keywords.get("is_causal") is False or "position_bias" in keywords):
        found = "it is not causal, or has a position bias"
    elif found is None and mask is not None:
        found = shared.derived(mask, lambda: spans_of(mask, shared.has_own_mask))
    elif found is None and module.config._attn_implementation == "eager":
        found = "eager attention without a mask is not causal"
    leaves(module, found if isinstance(found, str) else None)
    return found


def _attended(module: Module, q: Tensor, k: Tensor, v: Tensor, spans: Spans | None, cache: Any) -> Tensor:
    if cache is not None:
        # The original code may have filled the cache, or may read it next. Under autocast its keys are float32.
        k, v = [each.transpose(1, 2) for each in cache.update(k.transpose(1, 2), v.transpose(1, 2), module.layer_idx)]
        if spans is None and q.shape[1] > 1:  # with no mask, sdpa lines up the first query and the first key
            k, v = k[:, : q.shape[1]], v[:, : q.shape[1]]
    invariant = module.warpwright.batch_invariant
    return attention(
        q, k, v, spans=_for_batch(spans, q), scale=module.scaling, softcap=_softcap(module), batch_invariant=invariant
    )


def _for_batch(spans: Spans | None, q: Tensor) -> Spans | None:
    """A mask may be broadcast over the batch or the queries."""
    return spans and Spans(spans.first.expand(q.shape[:2]), spans.last.expand(q.shape[:2]))


def _softcap(module: Module) -> float | None:
    return getattr(module, "attn_logit_softcapping", None)
