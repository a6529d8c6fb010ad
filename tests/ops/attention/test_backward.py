"""Attention's gradients agree with PyTorch's autograd on the dense definition, and with finite differences."""

import json
from random import Random

import ml_dtypes
import numpy as np
import pytest

import warpwright_kernels as wk
from drawn.masks import INPUTS, drawn_mask
from support import CATALOGUE, call, generated, write_project
from warpwright.expr import primitives
from warpwright.measure import machine
from warpwright.measure.gradients import verify_gradients
from warpwright.spec import SpecError

BF16 = ml_dtypes.bfloat16
LEARNED = """
    name: f
    op: attention
    dtype: bf16
    inputs:
      bias: {shape: [heads, m, n]}
      per_key: {shape: [batch, n], dtype: f32, optional: true}
      relative: {shape: [heads, buckets], dtype: f32}
      cap: {default: 2, range: [1, 3]}
    mask: col <= row + n - m and (col + row) % 7 != 3
    score: |
      bucket = clamp(col - row, -2, 2) + 2
      cap * tanh(acc / cap) + bias + per_key * relative[head, bucket]
    lse: true
    gradients: [q, k, v, bias, per_key, relative, cap]
"""


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("learned"), LEARNED)


@pytest.fixture(params=["auto_mma", "auto_wgmma"])
def run(request, backend):
    """Runs a backward pass's variant on the saved results of the reference, checks it, and returns its gradients."""
    if backend == "gpu" and request.param == "auto_wgmma" and machine.gpu().capability != 90:
        pytest.skip("the variant is not for this GPU")

    def checked(forward, backward, q, k, v, compare=True, **keywords):
        out, lse = forward(q, k, v, **keywords)
        rng = np.random.default_rng(0)
        gradients = [rng.standard_normal(each.shape).astype(each.dtype) for each in (out, lse)]
        arguments = q, k, v, out, lse, *gradients[: 1 + ("d_lse" in [p.name for p in backward.signature.parameters])]
        found = call(backward, backend, *arguments, **keywords, variant=request.param)
        for got, want in zip(found, backward(*arguments, **keywords), strict=True):
            got, want = got.astype(float), want.astype(float)
            assert np.isfinite(got).all()
            assert not compare or abs(got - want).max(initial=0) <= 0.01 * abs(want).max(initial=0) + 1e-5
        return found

    return checked


def operands(m, n, batch=1, heads=2, kv_heads=1, size=64):
    rng = np.random.default_rng(m + n)
    shapes = [(batch, heads, m, size), *[(batch, kv_heads, n, size)] * 2]
    return [rng.standard_normal(shape).astype(BF16) for shape in shapes]


def passes(name):
    return getattr(wk, f"{name}_saving"), getattr(wk, f"{name}_backward")


@pytest.mark.parametrize(("m", "n"), [(1, 1), (1, 1000), (127, 129), (129, 127), (300, 1)])
def test_lengths_that_no_tile_divides(run, m, n):
    d_q, _, _ = run(*passes("causal_attention"), *operands(m, n))
    assert not d_q[:, :, : max(m - n, 0)].any()  # these queries have no key


def test_nan_outside_the_bounds_gets_a_gradient_of_zero(run):
    q, k, v = operands(150, 400)
    k[:, :, :181] = v[:, :, :181] = np.nan
    _, d_k, d_v = run(*passes("window_attention"), q, k, v, window=70)
    assert not (d_k[:, :, :181].any() or d_v[:, :, :181].any())


@pytest.mark.parametrize("product", [-1e30, 1e4])
def test_scores_of_any_size_give_finite_gradients(run, product):
    """Past about 1e7, an f32 log-sum-exp no longer tells how many keys share the weight."""
    q, k, v = operands(3, 200)
    q[...], k[...] = 0, 0
    q[..., 0], k[..., 0] = 1, product
    run(*passes("causal_attention"), q, k, v, compare=False, scale=1.0)


def test_the_gradients_of_every_kind_of_input_and_repeated_bits(run, learned):
    kernels, rng = generated(learned), np.random.default_rng(0)
    inputs = {
        "bias": rng.standard_normal((4, 70, 140)).astype(BF16),
        "per_key": rng.standard_normal((2, 140), np.float32),
        "relative": rng.standard_normal((4, 5), np.float32),
    }
    arguments = kernels.f, kernels.f_backward, *operands(70, 140, batch=2, heads=4, kv_heads=2)
    once, again = run(*arguments, **inputs), run(*arguments, **inputs)
    assert [each.shape for each in once[3:]] == [(2, 4, 70, 140), (2, 140), (4, 5), (1,)]
    assert [each.tobytes() for each in once] == [each.tobytes() for each in again]


def test_finite_differences_agree_and_catch_a_wrong_rule(learned, project, monkeypatch):
    assert verify_gradients(generated(learned).f, learned.functions["f"], "numpy").failures == []
    wrong = primitives.FUNCTIONS["tanh"]._replace(derivatives=("1 - out",))
    monkeypatch.setitem(primitives.FUNCTIONS, "tanh", wrong)
    spoilt = project(LEARNED)
    assert verify_gradients(generated(spoilt).f, spoilt.functions["f"], "numpy").failures


def test_random_masks(project, run, request):
    for seed in range(40 if request.config.getoption("all") else 1):
        random, rng = Random(f"{request.node.name} {seed}"), np.random.default_rng(seed)
        spec = {"name": "f", "op": "attention", "dtype": "bf16", "inputs": INPUTS, "mask": drawn_mask(random)}
        kernels = generated(project(json.dumps(spec | {"gradients": True})))
        m, n = random.randint(1, 300), random.randint(1, 300)
        inputs = {"w": random.randint(0, 150), "first": rng.integers(0, n, (2, m), np.int32)}
        run(kernels.f_saving, kernels.f_backward, *operands(m, n, batch=2), **inputs, length=rng.integers(0, n, 2))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("gradients: [q, scale]", "scale has no gradient"),
        (
            "gradients: true\ninputs: {t: {shape: [9], dtype: f32}}\nscore: acc + t[0] * t[col % 9]",
            "Pass t once for each",
        ),
        ("gradients: true\ninputs: [d_out]\nscore: acc + d_out", "an input cannot be called d_out"),
    ],
)
def test_what_has_no_gradient_is_refused_at_its_key(project, keys, words):
    with pytest.raises(SpecError) as caught:
        project(f"name: f\nop: attention\ndtype: bf16\n{keys}").generate()
    (mistake,) = caught.value.mistakes
    assert (words in mistake.message, mistake.place.line) == (True, 4), mistake.message


def test_a_new_length_needs_no_new_kernel_and_memory_grows_with_it_linearly():
    dry = CATALOGUE.dry_run("causal_attention_backward")
    chosen = [dry.choose((1, 8, 2, length, length, 128), "bf16", "any") for length in (4097, 131072)]
    assert len({(variant, *recording.instances) for variant, recording in chosen}) == 1
    assert (chosen[1][0], chosen[1][1].workspace_bytes < 17 * 8 * 131072) == ("auto_wgmma", True)
