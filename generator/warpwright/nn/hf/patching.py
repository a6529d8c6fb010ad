"""`patch`: finds the modules of a model that have a replacement, and installs it."""

import functools
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
from torch.nn import Module

from warpwright.nn.hf import attentions, experts, layers, mlps, models, parts
from warpwright.nn.hf.report import Report
from warpwright.nn.hf.state import Forward, State, why_not_half
from warpwright.nn.sharding import is_distributed

_FAMILIES = {
    "llama": "Llama",
    "mistral": "Mistral",
    "qwen2": "Qwen2",
    "qwen3": "Qwen3",
    "mixtral": "Mixtral",
    "qwen3_moe": "Qwen3Moe",
    "gemma2": "Gemma2",
    "gpt2": "GPT2",
}
_CACHE_NAMES = ("cache", "past_key_values")


class _Replacement(NamedTuple):
    """`why_not` gives what is known beforehand to be left to the original code."""

    forward: Forward
    why_not: Callable[[Module], str | None] = lambda module: None


def patch(model: Module, *, keep_logits: bool = False, batch_invariant: bool = False) -> Report:
    """Makes a model of transformers run on Warpwright's kernels, in place. Its parameters stay as they are.

    Args:
        model: A Llama, Mistral, Qwen2, Qwen3, Mixtral, Qwen3-MoE, Gemma 2 or GPT-2, or a module that holds one.
        keep_logits: Whether a training call with labels still returns its logits, which takes their time and memory.
        batch_invariant: Whether the bits of a sequence's results must not depend on the other sequences of its batch.

    Raises:
        ValueError: If the model holds none of those.
    """
    if not isinstance(model, Module):
        raise TypeError(f"model is a {type(model).__name__}; expected a torch.nn.Module")
    found = dict(_replacements(model))
    if not found:
        raise ValueError(f"{type(model).__name__} holds no model that can be patched: {', '.join(_FAMILIES.values())}")

    from transformers.modeling_layers import GradientCheckpointingLayer
    from transformers.models.llama.modeling_llama import LlamaModel

    keywords = inspect.signature(LlamaModel.forward).parameters
    release = (
        next(name for name in _CACHE_NAMES if name in keywords),
        "__call__" not in vars(GradientCheckpointingLayer),
    )
    _align(model)
    report = Report()
    for name, module in model.named_modules():
        if module not in found:
            continue
        forward, why_not = found[module]
        if "forward" in vars(module) and getattr(module.forward, "__func__", None) is not forward:
            report.leave(name, "something else has replaced its forward already")
            continue
        module.warpwright = State(name, report, batch_invariant, keep_logits, *release)
        module.forward = types.MethodType(forward, module)
        report.replaced.append(name)
        # Weights that are sharded or not yet loaded will be other tensors in a call.
        unsettled = any(each.is_meta or is_distributed(each) for each in module.parameters())
        if not unsettled and (reason := why_not(module)):
            module.warpwright.foreseen = report.leave(name, reason)
        if why_not is models.why_not_loss and not keep_logits:
            report.notes.append(models.NO_LOGITS)
    return report


def _align(model: Module) -> None:
    """Weights that are mapped from a checkpoint's file may start on any byte, which no kernel takes."""
    for each in model.parameters():
        if type(each) is torch.nn.Parameter and each.data_ptr() % each.element_size():
            each.data = each.data.clone()


def _replacements(model: Module) -> Iterator[tuple[Module, _Replacement]]:
    """Only transformers' own classes are known. A subclass may compute something else."""
    for module in model.modules():
        kind = _class_of(module)
        family = next((each for folder, each in _FAMILIES.items() if kind.__module__ == _source_of(folder)), None)
        if family is None:
            continue
        role = kind.__name__.removeprefix(family)
        if role == "Model":
            yield module, _Replacement(models.stack_forward(kind))
        elif role in ("ForCausalLM", "LMHeadModel"):
            yield module, _Replacement(models.head_forward(kind), models.why_not_loss)
            if _class_of(module.lm_head) is torch.nn.Linear:
                yield module.lm_head, _Replacement(parts.linear_forward)
        elif replacement := _OWN.get(kind.__name__) or _COMMON.get(role):
            yield module, replacement
        norms = (each for each in module.children() if _class_of(each) is torch.nn.LayerNorm)
        yield from ((each, _COMMON["RMSNorm"]) for each in norms if each.weight is not None and each.weight.ndim == 1)


def _source_of(folder: str) -> str:
    return f"transformers.models.{folder}.modeling_{folder}"


def _class_of(module: Module) -> Any:
    """FSDP gives a module a new class, which only adds to the old one."""
    bases = type(module).__bases__
    return bases[1] if len(bases) == 2 and bases[0].__name__ == "FSDPModule" else type(module)


def _why_not_attention(layer_names: tuple[str, ...], module: Module) -> str | None:
    reason = attentions.why_not_attention(module) or parts.why_not_linears([getattr(module, n) for n in layer_names])
    return reason or why_not_half(getattr(module, layer_names[0]).weight)


_COMMON = {
    "RMSNorm": _Replacement(parts.norm_forward),
    "MLP": _Replacement(mlps.gated_forward, mlps.why_not_gated),
    "Experts": _Replacement(experts.experts_forward, experts.why_not_experts),
    "Attention": _Replacement(
        attentions.rotary_forward, functools.partial(_why_not_attention, ("q_proj", "k_proj", "v_proj", "o_proj"))
    ),
    "DecoderLayer": _Replacement(layers.llama_forward),
}
_OWN = {
    "Gemma2DecoderLayer": _Replacement(layers.gemma_forward),
    "GPT2MLP": _Replacement(mlps.gelu_forward, mlps.why_not_gelu),
    "GPT2Attention": _Replacement(attentions.gpt2_forward, functools.partial(_why_not_attention, ("c_attn", "c_proj"))),
    "GPT2Block": _Replacement(layers.gpt2_forward),
}

# A method is pickled by its name. With this one, a pickled model loads with its classes' own, and needs no kernels.
for _forward in (parts.linear_forward, *(each.forward for each in (*_COMMON.values(), *_OWN.values()))):
    _forward.__name__ = "forward"
