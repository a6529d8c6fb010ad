"""The modules load the checkpoints of those that they replace, and give their results."""

import copy

import pytest
import torch

pytest.importorskip("transformers")

from tiny_models import assert_as_close, tiny
from warpwright import nn
from warpwright.runtime import backends


def outcome(module, call, dtype, device):
    torch.manual_seed(0)
    module = copy.deepcopy(module).to(device, dtype)
    x, d_y = (torch.randn(2, 9, 32).half().to(device, dtype) for _ in range(2))
    y = call(module, x.requires_grad_())
    y.backward(d_y)
    return {"logits": y, "x": x.grad, **{name: each.grad for name, each in module.named_parameters()}}


def pairs():
    """Ours and theirs, each with the way to call it."""
    llama, gemma, gpt2 = (tiny(name, torch.float32) for name in ("llama", "gemma2", "gpt2"))
    layer, positions = llama.model.layers[0], torch.arange(9)[None] + torch.tensor([[0], [20]])

    def plain(module, x):
        return module(x)

    def our_attention(module, x):
        return module(x, nn.RotaryEmbedding(8)(positions.to(x.device)), residual=x)

    def their_attention(module, x):
        return x + module(x, llama.model.rotary_emb(x, positions.to(x.device)), None)[0]

    def our_gelu(module, x):
        up, down = module.c_fc, module.c_proj
        return nn.gelu_mlp(x, up.weight.T, up.bias, down.weight.T, down.bias)

    return {
        "rmsnorm": (nn.RMSNorm(32), plain, layer.input_layernorm, plain),
        "layernorm": (nn.LayerNorm(32), plain, gpt2.transformer.ln_f, plain),
        "swiglu": (nn.GatedMLP(32, 48), lambda module, x: module(x, x), layer.mlp, lambda module, x: x + module(x)),
        "geglu": (nn.GatedMLP(32, 48, "gelu_tanh"), plain, gemma.model.layers[0].mlp, plain),
        "gelu": (gpt2.transformer.h[0].mlp, our_gelu, gpt2.transformer.h[0].mlp, plain),
        "attention": (nn.Attention(32, 4, 2), our_attention, layer.self_attn, their_attention),
    }


PAIRS = pairs()


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.parametrize("where", ["cpu", "emulator", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_module_stands_in_for_the_one_of_transformers(name, where, request, monkeypatch):
    if where == "emulator":
        request.getfixturevalue("only_with_all")
        monkeypatch.setattr(backends, "resolve_name", lambda *_: "emulator")
    ours, our_call, theirs, their_call = PAIRS[name]
    ours.load_state_dict(theirs.state_dict())
    device = "cuda" if where == "cuda" else "cpu"
    usual, exact = (outcome(theirs, their_call, dtype, device) for dtype in (torch.float16, torch.float32))
    assert_as_close(outcome(ours, our_call, torch.float16, device), usual, exact)


def test_spans_bound_each_querys_keys():
    q, k, v = torch.randn(3, 1, 4, 2, 8).half()
    own, none = torch.arange(4, dtype=torch.int32)[None], torch.full((1, 4), -1, dtype=torch.int32)
    assert torch.equal(nn.attention(q, k, v, spans=(own, own)), v)
    assert not nn.attention(q, k, v, spans=(own, none), softcap=5.0).any()


def test_a_linear_layer_takes_a_vector_and_a_residual_of_any_type():
    x, weight, bias, residual = torch.randn(8), torch.randn(4, 8), torch.randn(4), torch.randn(3, 4).double()
    torch.testing.assert_close(nn.linear(x, weight, bias), weight @ x + bias)
    want = residual + weight @ x
    torch.testing.assert_close(nn.linear(x.expand(3, 8), weight, residual=residual), want, rtol=1e-5, atol=1e-5)


def test_a_wrapped_layer_is_refused_and_not_passed_over():
    mlp = nn.GatedMLP(8, 8)
    mlp.up_proj = torch.nn.Sequential(mlp.up_proj)
    with pytest.raises(TypeError, match="replaced by a Sequential"):
        mlp(torch.ones(2, 8))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: nn.GatedMLP(8, 8, "relu"), ValueError, "activation is 'relu'"),
        (lambda: nn.GatedMLP(8, 8)(torch.ones(2, 8)), TypeError, "float32"),
        (lambda: nn.Attention(32, 4, 3), ValueError, "multiple of kv_heads"),
        (lambda: nn.RotaryEmbedding(7), ValueError, "even"),
        (lambda: nn.RMSNorm(8)(torch.ones(2, 9)), ValueError, "weight has shape"),
        (lambda: nn.rotate(torch.ones(2, 3, 4, 8), *torch.ones(2, 1, 4, 8)), ValueError, r"expected \(2, 3, 8\)"),
        (lambda: nn.attention(*torch.ones(3, 2, 4, 8).half()), ValueError, "q has shape"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
