"""Tiny models of each family, and the measure by which a patched one is held to its original."""

import copy

import torch
from transformers import AutoConfig, AutoModelForCausalLM

import warpwright.nn

VOCABULARY = 101
_ROTARY = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
FAMILIES = {
    "llama": _ROTARY | {"tie_word_embeddings": True},
    "mistral": _ROTARY | {"sliding_window": 5},
    "qwen2": _ROTARY,
    "qwen3": _ROTARY | {"head_dim": 16},
    "mixtral": _ROTARY | {"num_local_experts": 3, "num_experts_per_tok": 3},  # rounding cannot change such a choice
    "qwen3_moe": _ROTARY
    | {"head_dim": 16, "moe_intermediate_size": 24, "num_experts": 2, "num_experts_per_tok": 2, "mlp_only_layers": [1]},
    "gemma2": _ROTARY
    | {"head_dim": 16, "sliding_window": 5, "query_pre_attn_scalar": 9, "attn_implementation": "eager"}
    | {"attn_logit_softcapping": 1.5, "final_logit_softcapping": 2.0},
    "gpt2": {"n_embd": 32, "n_head": 4, "n_positions": 32, "attn_pdrop": 0.0, "resid_pdrop": 0.0, "embd_pdrop": 0.0},
}


def tiny(family, dtype=torch.float16, **settings):
    """No weight keeps its first value, so that a bias or a norm's weight cannot go missing unseen."""
    usual = {"vocab_size": VOCABULARY, "num_hidden_layers": 2, "bos_token_id": 1, "eos_token_id": 2, "use_cache": False}
    settings = usual | FAMILIES[family] | settings
    implementation = settings.pop("attn_implementation", "sdpa")
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(
        AutoConfig.for_model(family, **settings), attn_implementation=implementation
    )
    with torch.no_grad():
        for each in model.parameters():
            each.copy_((each + 0.15 * torch.randn_like(each)).bfloat16())
    return model.to(dtype).train()


def patched(model, **settings):
    """A patched copy, and its report."""
    twin = copy.deepcopy(model)
    return twin, warpwright.nn.patch(twin, **settings)


def tokens(batch=3, length=12):
    return torch.randint(3, VOCABULARY, (batch, length), generator=torch.Generator().manual_seed(1))


def results(model, **inputs):
    """The loss, the logits and every gradient. A large factor keeps gradients in f16 from underflowing."""
    model.zero_grad()
    inputs = {name: each.to(model.device) if torch.is_tensor(each) else each for name, each in inputs.items()}
    loss = model(**{"labels": inputs["input_ids"], **inputs}).loss
    (256 * loss).backward()
    with torch.no_grad():
        logits = model(**{name: each for name, each in inputs.items() if name != "labels"}).logits
    gradients = {name: each.grad for name, each in model.named_parameters() if each.requires_grad}
    return {"loss": loss.detach(), "logits": logits, **gradients}


def distance(got, want):
    got, want = got.detach().double(), want.detach().double()
    return float((got - want).norm() / want.norm())


def assert_as_close(found, usual, exact):
    """Each result is about as near to the exact one as the original code's is, or within two roundings of its type."""
    assert found.keys() == exact.keys()
    least = 2 * torch.finfo(usual["logits"].dtype).eps
    for name, want in exact.items():
        assert (found[name].shape, found[name].dtype) == (usual[name].shape, usual[name].dtype), name
        assert distance(found[name], want) <= max(2.5 * distance(usual[name], want), least), name


def assert_matches(model, twin, **inputs):
    assert_as_close(results(twin, **inputs), results(model, **inputs), results(copy.deepcopy(model).float(), **inputs))
