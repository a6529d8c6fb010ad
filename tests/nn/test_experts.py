"""The expert layer gives what a loop over the experts does, alone and inside a patched model."""

import copy

import experts as benchmark
import pytest
import torch
from torch.nn import functional

from warpwright.nn import MixtureOfExperts, expert_mlp
from warpwright.runtime import backends

SHAPE = benchmark.Shape(tokens=21, width=32, hidden=24, experts=5, choices=2)


def by_loop(x, gate_up, down, chosen, weights):
    y = 0
    for expert in range(len(down)):
        gate, up = functional.linear(x, gate_up[expert]).chunk(2, -1)
        share = (weights * (chosen == expert)).sum(-1, keepdim=True)
        y = y + share * functional.linear(functional.silu(gate) * up, down[expert])
    return y


def assert_right(layer, arguments, d_y):
    wide = [each.detach().double().requires_grad_() if each.requires_grad else each for each in arguments]
    found = benchmark.step(layer, arguments, d_y)
    for got, want in zip(found, benchmark.step(by_loop, wide, d_y.double()), strict=True):
        assert (got - want).norm() <= 0.01 * want.norm()
    return found


@pytest.mark.parametrize("where", ["cpu", "emulator", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_result_and_every_gradient_match_and_repeat(where, monkeypatch):
    if where == "emulator":
        monkeypatch.setattr(backends, "resolve_name", lambda *_: "emulator")
    arguments, d_y = benchmark.drawn(SHAPE, "cuda" if where == "cuda" else "cpu")
    chosen = arguments[3]
    chosen[chosen == 1] = 3
    chosen[0, 0], chosen[1, 1] = -1, SHAPE.experts
    found = assert_right(expert_mlp, arguments, d_y)
    _, _, d_gate_up, d_down, d_weights = found
    assert not d_gate_up[1].any() and not d_down[1].any()
    assert d_weights[0, 0] == d_weights[1, 1] == 0
    assert all(map(torch.equal, found, benchmark.step(expert_mlp, arguments, d_y)))
    with torch.no_grad():
        assert torch.equal(expert_mlp(*arguments), found[0])


def test_wide_experts_have_the_same_gradients_from_copied_tokens():
    assert_right(expert_mlp, *benchmark.drawn(SHAPE._replace(hidden=2048), "cpu"))


def test_it_compiles_into_one_graph():
    assert_right(torch.compile(expert_mlp, fullgraph=True, backend="aot_eager"), *benchmark.drawn(SHAPE, "cpu"))


def test_no_tokens_give_zero_gradients():
    y, d_x, d_gate_up, d_down, _ = benchmark.step(expert_mlp, *benchmark.drawn(SHAPE._replace(tokens=0), "cpu"))
    assert y.shape == d_x.shape == (0, SHAPE.width)
    assert not d_gate_up.any() and not d_down.any()


def test_the_benchmarks_rival_is_the_same_layer():
    assert 0 < benchmark.error_of(SHAPE, "cpu") <= benchmark.MOST_ERROR


def test_the_module_routes_and_trains_under_autocast(device):
    torch.manual_seed(0)
    layer, x = MixtureOfExperts(32, 24, 5, 2, device=device), torch.randn(3, 7, 32, device=device)
    with torch.autocast(device, torch.bfloat16):
        y, logits = layer(x)
    weights, chosen = logits.float().softmax(-1).topk(2)
    want = by_loop(x, layer.gate_up_proj, layer.down_proj, chosen, weights / weights.sum(-1, keepdim=True))
    assert (y - want).norm() <= 0.01 * want.norm()
    y.float().square().sum().backward()
    assert all(each.grad.dtype == torch.float32 and each.grad.any() for each in layer.parameters())


@pytest.mark.parametrize(
    ("place", "change", "message"),
    [
        (1, lambda each: each[:, 1:], r"gate_up has shape \(5, 47, 32\); expected \[experts, 2 \* hidden, 32\]"),
        (2, lambda each: each.mT, r"down has shape \(5, 24, 32\); expected \(5, 32, 24\)"),
        (3, lambda each: each.float(), "chosen has dtype torch.float32"),
        (3, lambda each: each[1:], "expected a row for each token"),
        (4, lambda each: each[:, :1], r"weights has shape \(21, 1\); expected \(21, 2\)"),
    ],
)
def test_a_wrong_argument_is_named(place, change, message):
    arguments, _ = benchmark.drawn(SHAPE, "cpu")
    arguments[place] = change(arguments[place])
    with pytest.raises((TypeError, ValueError), match=message):
        expert_mlp(*arguments)


@pytest.mark.parametrize(("family", "count"), [("mixtral", "num_local_experts"), ("qwen3_moe", "num_experts")])
def test_a_patched_block_chooses_as_its_original_and_keeps_the_balancing_loss(family, count):
    pytest.importorskip("transformers")
    from tiny_models import distance, patched, tiny, tokens

    model = tiny(family, num_experts_per_tok=2, **{count: 6})
    twin, report = patched(model)
    assert "model.layers.0.mlp.experts" in report.replaced
    x = torch.randn(2, 9, 32).half()
    blocks = [twin.model.layers[0].mlp, copy.deepcopy(model.model.layers[0].mlp)]
    assert distance(*(block(x) for block in blocks)) < 2e-3
    assert report.left == {}

    got, want = (each(tokens(), labels=tokens(), output_router_logits=True) for each in (twin, model))
    assert distance(got.aux_loss, want.aux_loss) < 0.02 and distance(got.loss, want.loss) < 0.02
    assert "balances the experts" in str(report)
