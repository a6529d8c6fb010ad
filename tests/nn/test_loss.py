"""`linear_cross_entropy` against PyTorch's loss of the whole logits, in float64."""

import math

import pytest
import torch
from torch.nn import functional

import warpwright_kernels as wk
from warpwright.nn import linear_cross_entropy
from warpwright.runtime import backends

TOLERANCE = {torch.float32: 1e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}


def drawn(dtype=torch.float32, classes=37, device="cpu", leading=(3, 7)):
    torch.manual_seed(0)
    shapes = (*leading, 16), (classes, 16), (classes,)
    x, weight, bias = (torch.randn(each, device=device).mul(0.7).to(dtype).requires_grad_() for each in shapes)
    target = torch.randint(classes, leading, device=device)
    target.view(-1)[::4] = -100
    return x, weight, target, bias


def plain(x, weight, target, bias=None, softcap=None, chunk_rows=None, **settings):
    logits = functional.linear(x.double(), weight.double(), None if bias is None else bias.double())
    logits = logits if softcap is None else softcap * torch.tanh(logits / softcap)
    loss = functional.cross_entropy(logits.flatten(0, -2), target.flatten(), **settings)
    return loss.view(target.shape) if loss.ndim else loss


def check(x, weight, target, bias, loss=linear_cross_entropy, **settings):
    leaves = [each for each in (x, weight, bias) if each is not None and each.requires_grad]
    got, want = (each(x, weight, target, bias, **settings) for each in (loss, plain))
    scale = torch.rand_like(got) + 0.5
    assert (got.dtype, got.shape) == (torch.float32, want.shape)
    found, wanted = ([each, *torch.autograd.grad(each, leaves, scale.to(each.dtype))] for each in (got, want))
    for one, other in zip(found, wanted, strict=True):
        assert (one.double() - other.double()).norm() <= TOLERANCE[x.dtype] * other.double().norm()


@pytest.mark.parametrize("dtype", list(TOLERANCE), ids=str)
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("settings", [{}, {"softcap": 2.0, "label_smoothing": 0.2}, {"label_smoothing": 1.0}], ids=str)
def test_the_loss_and_its_gradients_are_pytorchs(device, dtype, reduction, settings):
    check(*drawn(dtype, device=device), reduction=reduction, chunk_rows=8, **settings)


@pytest.mark.parametrize(("classes", "chunk_rows"), [(1, None), (5, 1), (64, 21), (65, 20)])
def test_any_vocabulary_and_chunk_will_do(classes, chunk_rows):
    x, weight, target, _ = drawn(classes=classes)
    if classes == 1:
        assert linear_cross_entropy(x, weight, target) == 0
    else:
        check(x, weight, target, None, chunk_rows=chunk_rows)


@pytest.mark.parametrize("frozen", [0, 1, 3])
def test_a_frozen_argument_leaves_the_others_right(frozen):
    arguments = drawn()
    arguments[frozen].requires_grad_(False)
    check(*arguments, chunk_rows=8)


def test_ignore_index_may_be_a_class_and_a_bias_may_forbid_one():
    x, weight, target, bias = drawn()
    bias.data[36] = -math.inf
    check(x, weight, target.clamp(0, 35), bias, ignore_index=0)


@pytest.mark.parametrize("leading", [(3, 7), (0,)])
def test_with_no_target_the_mean_is_nan_and_the_gradients_are_zero(leading):
    x, weight, target, bias = drawn(leading=leading)
    loss = linear_cross_entropy(x, weight, torch.full_like(target, -100), bias, chunk_rows=8)
    assert loss.isnan()
    assert not any(each.any() for each in torch.autograd.grad(loss, [x, weight, bias]))


def test_a_retained_graph_gives_the_same_gradients_again():
    x, weight, target, bias = drawn()
    loss = 3 * linear_cross_entropy(x, weight, target, bias, chunk_rows=8)
    first, second = (torch.autograd.grad(loss, [x, weight, bias], retain_graph=True) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    with pytest.raises(NotImplementedError, match="second derivative"):
        torch.autograd.grad(loss, x, create_graph=True)


def test_only_a_part_of_the_logits_exists_and_each_part_is_made_once(monkeypatch):
    rows, loss = [], wk.softmax_loss
    monkeypatch.setattr(wk, "softmax_loss", lambda x, **given: rows.append(len(x)) or loss(x, **given))
    linear_cross_entropy(*drawn(torch.bfloat16, leading=(500,))).backward()
    assert rows == [256, 244]


def test_autocast_multiplies_in_its_type():
    x, weight, target, bias = drawn()
    with torch.autocast("cpu", torch.bfloat16):
        loss = linear_cross_entropy(x, weight, target, bias)
    assert loss == linear_cross_entropy(x.bfloat16(), weight.bfloat16(), target, bias.bfloat16())
    assert torch.autograd.grad(loss, weight)[0].dtype == torch.float32


@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_it_compiles_whole(only_with_all, reduction):
    check(*drawn(), torch.compile(linear_cross_entropy, fullgraph=True), reduction=reduction, chunk_rows=8)


def test_its_kernels_take_its_slices_in_place(only_with_all, monkeypatch):
    monkeypatch.setattr(backends, "resolve_name", lambda *_: "emulator")
    check(*drawn(torch.bfloat16, classes=203, leading=(45,)), label_smoothing=0.1, chunk_rows=16)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"target": torch.zeros(3, 7)}, TypeError, "target has dtype"),
        ({"target": torch.zeros(21).long()}, ValueError, r"target has shape \(21,\); expected \(3, 7\)"),
        ({"target": torch.full((3, 7), 37)}, RuntimeError, "neither a class nor ignore_index"),
        ({"target": torch.full((3, 7), -1)}, RuntimeError, "neither a class nor ignore_index"),
        ({"weight": torch.zeros(16, 37)}, ValueError, r"expected \[..., width\] and \[classes, width\]"),
        ({"weight": torch.zeros(37, 16).half()}, TypeError, "weight torch.float16"),
        ({"bias": torch.zeros(36)}, ValueError, "bias has shape"),
        ({"reduction": "avg"}, ValueError, "reduction is 'avg'"),
        ({"label_smoothing": 1.5}, ValueError, "label_smoothing"),
        ({"softcap": 0}, ValueError, "softcap"),
        ({"chunk_rows": 0}, ValueError, "chunk_rows"),
    ],
)
def test_bad_input_is_named(change, error, words):
    with pytest.raises(error, match=words):
        linear_cross_entropy(**dict(zip(["x", "weight", "target", "bias"], drawn(), strict=True)) | change)
