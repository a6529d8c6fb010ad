"""The `forward` of a whole model: that of its stack of layers, and that of its head, which fuses the loss."""

import functools
import inspect
from typing import Any

from torch import Tensor
from torch.nn import Module, functional

from warpwright.nn.hf import sharing
from warpwright.nn.hf.parts import weights_of, why_not_linear
from warpwright.nn.hf.state import Forward, leaves, original
from warpwright.nn.loss import linear_cross_entropy

NO_LOGITS = "In training mode, a call with labels returns no logits. Pass keep_logits=True to have them."
_USUAL_LOSS = ("transformers.loss.loss_utils", "ForCausalLMLoss")
_NOT_FOR_THE_STACK = ("labels", "logits_to_keep")


@functools.cache
def stack_forward(kind: type[Module]) -> Forward:
    return _with_signature_of(kind, _stack)


@functools.cache
def head_forward(kind: type[Module]) -> Forward:
    return _with_signature_of(kind, _head)


def why_not_loss(model: Module) -> str | None:
    """GPT-2 names no loss, and gets the usual one with a warning, which torch.compile could not trace."""
    if hasattr(model, "_loss_function") or getattr(model, "loss_type", None) is not None:
        loss = model.loss_function
        if (getattr(loss, "__module__", ""), getattr(loss, "__name__", "")) != _USUAL_LOSS:
            return "it has a loss function of its own"
    return why_not_linear(model.lm_head)


def _with_signature_of(kind: type[Module], run: Forward) -> Forward:
    """`Trainer` and `generate` read the signature, which differs between models and releases."""
    signature = inspect.signature(kind.forward)
    names = [name for name, each in signature.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD][1:]

    def forward(self: Module, *arguments: Any, **keywords: Any) -> Any:
        named = {name: arguments[i] for i, name in enumerate(names[: len(arguments)])}
        if len(arguments) > len(names) or any(name in keywords for name in named):
            return original(self, *arguments, **keywords)  # which raises Python's own error
        return run(self, {**named, **keywords})

    forward.__signature__, forward.__doc__ = signature, kind.forward.__doc__  # type: ignore[attr-defined]
    return forward


def _stack(model: Module, keywords: dict[str, Any]) -> Any:
    shared = sharing.Shared(keywords.get("attention_mask") is not None, sharing.wants_weights(model.config, keywords))
    return original(model, **keywords, **{sharing.KEYWORD: shared})


def _head(model: Module, keywords: dict[str, Any]) -> Any:
    state = model.warpwright
    if keywords.get("labels") is None or not model.training or state.keep_logits:
        return original(model, **keywords)
    if leaves(model, why_not_loss(model) or _why_not_call(model, keywords)):
        return original(model, **keywords)

    passed = {name: value for name, value in keywords.items() if name not in _NOT_FOR_THE_STACK}
    outputs = model.base_model(**{**passed, "return_dict": True})
    others = {name: value for name, value in outputs.items() if name != "last_hidden_state"}
    return _output_class(model)(loss=_loss(model, outputs.last_hidden_state, keywords), **others)


def _why_not_call(model: Module, keywords: dict[str, Any]) -> str | None:
    kept, as_dict = keywords.get("logits_to_keep", 0), keywords.get("return_dict")
    if not isinstance(kept, int) or kept != 0:
        return "a call had both labels and logits_to_keep"
    if keywords.get("output_router_logits") or getattr(model.config, "output_router_logits", False):
        return "its loss has a term that balances the experts"
    return None if (model.config.return_dict if as_dict is None else as_dict) else "a call asked for a tuple"


def _output_class(model: Module) -> Any:
    from transformers import modeling_outputs as outputs

    if hasattr(model, "router_aux_loss_coef"):
        return outputs.MoeCausalLMOutputWithPast
    return (
        outputs.CausalLMOutputWithCrossAttentions if hasattr(model, "transformer") else outputs.CausalLMOutputWithPast
    )


def _loss(model: Module, hidden: Tensor, keywords: dict[str, Any]) -> Tensor:
    """Each position predicts the next label. With gradient accumulation, `Trainer` gives the count to divide by."""
    ignored, count = keywords.get("ignore_index", -100), keywords.get("num_items_in_batch")
    if (target := keywords.get("shift_labels")) is None:
        target = functional.pad(keywords["labels"][..., 1:], (0, 1), value=ignored)
    weight, bias = weights_of(model.lm_head)
    loss = linear_cross_entropy(
        hidden.flatten(0, -2),
        weight,
        target.flatten().to(hidden.device),
        bias,
        ignore_index=ignored,
        reduction="mean" if count is None else "sum",
        softcap=getattr(model.config, "final_logit_softcapping", None) if model.config.model_type == "gemma2" else None,
        batch_invariant=model.warpwright.batch_invariant,
    )
    return loss if count is None else loss / (count.to(loss.device) if isinstance(count, Tensor) else count)
