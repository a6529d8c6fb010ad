"""The training steps that models.py races: whole models with random weights, and the loss alone."""

import functools
import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

import warpwright.nn

OURS, INVARIANT, EAGER, COMPILED, LIGER = "warpwright", "warpwright, batch-invariant", "eager", "torch.compile", "Liger"

LLAMA = {
    **{"model_type": "llama", "vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 8192},
    **{"num_hidden_layers": 16, "num_attention_heads": 32, "num_key_value_heads": 8, "rms_norm_eps": 1e-5},
    **{"tie_word_embeddings": True, "rope_parameters": {"rope_type": "default", "rope_theta": 500000.0}},
}
GPT2 = {"model_type": "gpt2", "attn_pdrop": 0.0, "resid_pdrop": 0.0, "embd_pdrop": 0.0}


@dataclass
class Step:
    """`forward` gives the loss, whose backward pass gives the `leaves` their gradients."""

    forward: Callable[[], Tensor]
    leaves: Sequence[Tensor]
    holds_weights: bool  # whether its peak memory counts what exists before the step

    def __call__(self) -> Tensor:
        self.clear()
        (loss := self.forward()).backward()
        return loss.detach()

    def clear(self) -> None:
        for leaf in self.leaves:
            leaf.grad = None


class Work(NamedTuple):
    """`make` takes a contender's name and a device. The first contender's results are what the others are held to."""

    title: str
    make: Callable[[str, str], Step]
    contenders: Sequence[str]


def random_model(config: dict[str, Any], device: str, dtype: torch.dtype = torch.bfloat16) -> Any:
    from transformers import AutoConfig, AutoModelForCausalLM

    torch.manual_seed(0)
    with torch.device(device):
        settings = AutoConfig.for_model(**config, use_cache=False)
        return AutoModelForCausalLM.from_config(settings, dtype=dtype, attn_implementation="sdpa").train()


def model_step(config: dict[str, Any], batch: int, length: int, contender: str, device: str) -> Step:
    model = random_model(config, device)
    model.loss_type = "ForCausalLM"  # GPT-2 names none, and its warning about that would break a compiled graph
    tokens = torch.randint(model.config.vocab_size, (batch, length), device=device)
    if contender in (OURS, INVARIANT):
        if (report := warpwright.nn.patch(model, batch_invariant=contender == INVARIANT)).left:
            raise RuntimeError(f"The patch is not whole. {report}")
    elif contender == LIGER:
        importlib.import_module("liger_kernel.transformers").apply_liger_kernel_to_llama(model=model)
    call = torch.compile(model) if contender == COMPILED else model
    return Step(lambda: call(input_ids=tokens, labels=tokens).loss, list(model.parameters()), holds_weights=True)


def plain_loss(x: Tensor, weight: Tensor, target: Tensor) -> Tensor:
    return functional.cross_entropy(functional.linear(x, weight).float(), target)


def loss_step(rows: int, classes: int, width: int, contender: str, device: str) -> Step:
    torch.manual_seed(0)
    x = torch.randn(rows, width, device=device, dtype=torch.bfloat16).requires_grad_()
    weight = torch.randn(classes, width, device=device, dtype=torch.bfloat16).mul_(width**-0.5).requires_grad_()
    target = torch.randint(classes, (rows,), device=device)
    loss: Callable[..., Tensor] = warpwright.nn.linear_cross_entropy if contender == OURS else plain_loss
    if contender == COMPILED:
        loss = torch.compile(plain_loss)
    elif contender == LIGER:
        loss = importlib.import_module("liger_kernel.transformers.functional").liger_fused_linear_cross_entropy
    return Step(lambda: loss(x, weight, target), [x, weight], holds_weights=False)


_USUAL = EAGER, OURS, COMPILED
WORKS = {
    "llama": Work(
        "Llama 3.2 1B, 4 x 2048 tokens", functools.partial(model_step, LLAMA, 4, 2048), (*_USUAL, LIGER, INVARIANT)
    ),
    "gpt2": Work("GPT-2 small, 16 x 1024 tokens", functools.partial(model_step, GPT2, 16, 1024), _USUAL),
    "wide_loss": Work(
        "The loss alone, 8192x128256x4096", functools.partial(loss_step, 8192, 128256, 4096), (*_USUAL, LIGER)
    ),
    "narrow_loss": Work(
        "The loss alone, 16384x50257x768", functools.partial(loss_step, 16384, 50257, 768), (*_USUAL, LIGER)
    ),
}
