"""Attention's kernels agree with the dense definition at its edges, and for scores and masks that are not shipped."""

import json
from random import Random

import ml_dtypes
import numpy as np
import pytest

import warpwright_kernels as wk
from drawn.masks import INPUTS, drawn_mask
from support import CATALOGUE, call, generated
from warpwright.emit.dry_run import H100
from warpwright.measure import machine
from warpwright.measure.verify import verify_variant
from warpwright.runtime.steps import Device
from warpwright.spec import SpecError

BF16 = ml_dtypes.bfloat16
FAST = ["auto_mma", "auto_decode", "auto_overlapped"]


@pytest.fixture(params=FAST)
def run(request, backend):
    """Calls a function's variant, checks its results against float64's, and returns them."""
    if backend == "gpu" and request.param == "auto_overlapped" and machine.gpu().capability != 90:
        pytest.skip("the variant is not for this GPU")

    def checked(function, *arguments, **keywords):
        got, want = (
            call(function, backend, *arguments, **keywords, variant=request.param),
            function(*arguments, **keywords),
        )
        for ours, exact in zip(got, want, strict=True) if isinstance(got, tuple) else [(got, want)]:
            np.testing.assert_allclose(ours.astype(float), exact.astype(float), rtol=1e-2, atol=1e-2, equal_nan=False)
        return got

    return checked


def operands(m, n, batch=1, heads=2, kv_heads=1, size=64):
    rng = np.random.default_rng(m + n)
    shapes = [(batch, heads, m, size), *[(batch, kv_heads, n, size)] * 2]
    return [rng.standard_normal(shape).astype(BF16) for shape in shapes]


def test_the_reference_is_the_definition():
    q, k, v = (each.astype(float) for each in operands(5, 7, batch=2, heads=4, kv_heads=2))
    got = wk.causal_attention(*(each.astype(BF16) for each in (q, k, v)))
    for batch, head, row in np.ndindex(2, 4, 5):
        weights = np.exp(k[batch, head // 2, : row + 3] @ q[batch, head, row] / 8)
        want = weights @ v[batch, head // 2, : row + 3] / weights.sum()
        np.testing.assert_array_equal(got[batch, head, row], want.astype(BF16))


@pytest.mark.parametrize(("m", "n"), [(1, 1000), (127, 129), (129, 127), (300, 1)])
def test_lengths_that_no_tile_divides(run, m, n):
    out = run(wk.causal_attention, *operands(m, n))
    assert not out[:, :, : max(m - n, 0)].any()  # these queries have no key


@pytest.mark.parametrize("m", [1, 3, 150])
def test_nan_outside_the_bounds_is_never_seen(run, m):
    q, k, v = operands(m, 400, batch=3)
    length = np.array([400, 171, 0], np.int32)
    for batch, filled in enumerate(length):
        k[batch, :, filled:] = v[batch, :, filled:] = np.nan
    assert not run(wk.decode_attention, q, k, v, length=length)[2].any()

    q, k, v = operands(m, 400)
    k[:, :, : 400 - m - 69] = v[:, :, : 400 - m - 69] = np.nan
    run(wk.window_attention, q, k, v, window=70)


@pytest.mark.parametrize("product", [-1e30, 1e4])
def test_scores_of_any_size(run, product):
    q, k, v = operands(3, 200)
    q[...], k[...] = 0, 0
    q[..., 0], k[..., 0] = 1, product
    np.testing.assert_allclose(
        run(wk.attention, q, k, v, 1.0)[0, 0, 0].astype(float), v[0, 0].astype(float).mean(0), atol=2e-3
    )


@pytest.mark.parametrize("scale", [-0.2, 0.0])
def test_a_scale_need_not_be_positive(run, scale):
    run(wk.causal_attention, *operands(20, 150), scale=scale)


def test_a_masked_key_weighs_nothing_under_a_cap(run):
    q, k, v = operands(40, 40)
    v[:, :, 20:] = 1e30
    assert abs(run(wk.softcap_attention, q, k, v, cap=1.0)[:, :, :20].astype(float)).max() < 10


def test_broadcast_keys_and_repeated_bits(run):
    q, k, v = operands(70, 90, batch=3)
    k, v = (np.broadcast_to(each[:1], (3, 2, 90, 64)) for each in (k, v))
    assert run(wk.attention, q, k, v).tobytes() == run(wk.attention, q, k, v).tobytes()


@pytest.mark.parametrize("variant", ["auto_naive", *FAST])
def test_inputs_of_every_kind_and_the_log_sum_exp(project, backend, variant):
    made = project("""
        name: f
        op: attention
        dtype: f16
        inputs:
          bias: {shape: [heads, m, n]}
          keep: {shape: [batch, n], dtype: bool, optional: true, default: 1}
          relative: {shape: [heads, buckets], dtype: f32}
          query: {default: 2}
        mask: keep and col < row + 5 * (batch + 1)
        score: |
          sizes = clamp(col - row, -5, 5) + 5
          acc / query + bias + relative[head, sizes]
        lse: true
    """)
    function = made.functions["f"]
    if backend == "gpu" and not machine.serves(function.variant(variant), machine.gpu().capability):
        pytest.skip("the variant is not for this GPU")
    assert verify_variant(generated(made).f, function, function.variant(variant), backend).failures == []


def test_random_masks(project, run, request):
    for seed in range(40 if request.config.getoption("all") else 3):
        random, rng = Random(f"{request.node.name} {seed}"), np.random.default_rng(seed)
        spec = {
            "name": "f",
            "op": "attention",
            "dtype": "bf16",
            "inputs": INPUTS,
            "mask": drawn_mask(random),
            "lse": True,
        }
        m, n = random.randint(1, 200), random.randint(1, 300)
        inputs = {
            "w": random.randint(0, 150),
            "first": rng.integers(0, n, (2, m), np.int32),
            "length": rng.integers(0, n, 2),
        }
        run(generated(project(json.dumps(spec))).f, *operands(m, n, batch=2), **inputs)


def test_verify_catches_a_bound_that_is_off_by_one(project):
    made = project("name: f\nop: attention\ndtype: bf16\nmask: col <= row\nvariants: {mma: {algorithm: mma}}")
    made.generate()
    kernel = made.folder / "cuda/f/mma.cu"
    kernel.write_text(kernel.read_text().replace("Keys::between(0, row,", "Keys::between(0, row - (row > 100),"))
    function = made.functions["f"]
    assert verify_variant(made.as_edited()[0].f, function, function.variant("mma"), "emulator").failures


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        (
            [(1, 6, 4, 8), (1, 4, 4, 8), (1, 4, 4, 8)],
            "heads is 6; expected a multiple of 4, so that each head of k",
        ),
        ([(1, 1, 4, 320)] * 3, "head_size is 320; expected at most 256 elements in the last axis of q"),
        ([(1, 2, 4, 8), (1, 2, 4, 8), (1, 1, 4, 8)], r"v has shape \(1, 1, 4, 8\), so kv_heads = 1; but k has"),
        ([(2, 4, 8)] * 3, r"q has shape \(2, 4, 8\); expected \[batch, heads, m, head_size\]"),
    ],
)
def test_a_call_that_does_not_fit_names_the_argument(shapes, words):
    with pytest.raises(ValueError, match=words):
        wk.attention(*(np.zeros(shape, BF16) for shape in shapes))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("op: attention\nmask: acc > 0", "acc is not defined"),
        ("op: attention\nscore: acc - max(acc)", "max"),
        ("op: attention\nepilogue: acc", "attention has no epilogue. Write score."),
        ("op: attention\nout_dtype: f32", "attention takes no out_dtype"),
        ("op: attention\nscore: v = 2 * acc", "attention has its own v"),
        ("op: attention\nshapes: [[1, 6, 4, 9, 9, 8]]", "[1, 6, 2, 9, 9, 8] works"),
        ("op: gemm\nmask: col < row", "gemm takes no mask"),
    ],
)
def test_a_mistake_is_found_at_its_key(project, keys, words):
    with pytest.raises(SpecError) as caught:
        project(f"name: f\ndtype: bf16\n{keys}").generate()
    (mistake,) = caught.value.mistakes
    assert (words in mistake.message, mistake.place.line) == (True, 4), mistake.message


def test_a_default_call_takes_the_kernel_for_its_shape():
    dry, a100 = CATALOGUE.dry_run("causal_attention"), Device("A100", 80, 108, 163 << 10, 40 << 20)
    for shape in CATALOGUE.functions["causal_attention"].shapes:
        assert [dry.choose(shape, "bf16", "any", each)[0] for each in (H100, a100)] == ["auto_overlapped", "auto_mma"]
    for shape in CATALOGUE.functions["decode_attention"].shapes:
        variant, recording = dry.choose(shape, "bf16", "any")
        assert (variant, np.prod(recording.steps[0].grid) >= H100.sm_count) == ("auto_decode", True)


def test_a_new_length_needs_no_new_kernel_and_no_more_workspace():
    dry = CATALOGUE.dry_run("causal_attention")
    recordings = [dry.choose((1, 8, 2, length, length, 128), "bf16", "any")[1] for length in (4097, 20000, 131072)]
    assert len({(*each.instances, each.workspace_bytes) for each in recordings}) == 1
