"""Quantised products: their hard inputs, the packed layout that users store, and the messages for mistakes."""

import pickle

import ml_dtypes
import numpy as np
import pytest

import warpwright_kernels as wk
from support import CATALOGUE, call, generated
from warpwright.emit.dry_run import H100, DryRun
from warpwright.measure.verify import combinations, verify_variant
from warpwright.spec import SpecError

BF16, E4M3 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
OTHER_FORMATS = {
    "two_kinds_of_fp8": ("{a: {dtype: e5m2, scale: [1, 32]}, b: {dtype: e4m3, scale: [64, 1]}}", "scaled"),
    "scaled_integers": ("{a: {dtype: i8, scale: [48, 256]}, b: {dtype: i8, scale: [128, 96]}}", "scaled"),
    "short_blocks": ("{b: {dtype: i4, scale: [32, 8], offset: true}}", "unpacking"),
    "eight_bit_weights": ("{b: {dtype: i8, scale: [64, 1], offset: true}}", "mma"),
    "eight_by_four": ("{a: {dtype: i8, scale: [1, 128]}, b: {dtype: i4}}", "mma"),
}

everywhere = pytest.mark.parametrize("where", ["numpy", "emulator", pytest.param("gpu", marks=pytest.mark.gpu)])


def rng():
    return np.random.default_rng(0)


def in_blocks(x, where):
    """The e4m3 values of a matrix, and a scale for each 1 x 128 block."""
    y, scale = call(wk.quantise_fp8, where, x.reshape(len(x), -1, 128))
    return y.reshape(x.shape), scale


@everywhere
def test_quantising_gives_no_nan_for_zeros_and_keeps_values_past_448(where):
    x = rng().standard_normal((3, 256)).astype("f4")
    x[0, :128], x[1, 5], x[2, 200] = 0, 1e6, -3e38
    y, scale = in_blocks(x, where)
    assert (y[0, :128] == 0).all() and (scale > 0).all()
    assert (y[1, 5], y[2, 200]) == (448, -448)
    error = y.astype("f8") * np.repeat(scale, 128, axis=1) - x
    assert (abs(error) <= abs(x) / 16 + np.repeat(scale, 128, axis=1) * 2**-10).all()


@everywhere
def test_each_block_of_fp8_has_its_own_scale(where):
    """The blocks differ by far more than e4m3's range, and one is all zeros."""
    x = (rng().standard_normal((5, 384)) * np.repeat([1e-4, 0, 1e4], 128)).astype("f4")
    a, a_scale = in_blocks(x, where)
    b, b_scale = rng().standard_normal((136, 384)).astype(E4M3).T, np.array([[1e4, 3e4], [7, 7], [1e-4, -2e-4]], "f4")
    variant = {"variant": "auto_scaled"} if where == "emulator" else {}
    got = call(wk.matmul_fp8_blocks, where, a, b, a_scale=a_scale, b_scale=b_scale, **variant)
    want = (a.astype("f8") * np.repeat(a_scale, 128, 1)) @ (
        b.astype("f8") * np.kron(b_scale, np.ones((128, 128)))[:, :136]
    )
    np.testing.assert_allclose(got.astype("f8"), want, rtol=8e-3, atol=3e-3 * want.std())


@pytest.mark.parametrize("variant", ["auto_naive", "auto_mma_few_rows", "auto_wgmma"])
def test_int8_sums_are_exact_where_f32_would_round(variant, backend):
    a, b = np.full((2, 2304), -128, np.int8), np.full((3, 2304), -128, np.int8).T
    a[:, 0], b[0] = 1, (1, 3, -5)
    got = call(wk.matmul_int8, backend, a, b, variant=variant if backend == "emulator" else None)
    assert got.dtype == np.int32 and got.tolist() == [[2303 * 2**14 + each for each in (1, 3, -5)]] * 2


def test_a_sum_that_could_overflow_is_refused():
    with pytest.raises(ValueError, match="k is 131072; expected at most 131071"):
        wk.matmul_int8(np.zeros((1, 2**17), np.int8), np.zeros((2**17, 1), np.int8))


@everywhere
@pytest.mark.parametrize("zero_points", [False, True])
def test_the_identity_gives_back_every_packed_weight(where, zero_points):
    k, n = 168, 24
    values, scale = rng().integers(-8, 8, (k, n), np.int8), 2.0 ** rng().integers(-3, 3, (2, n)).astype("f4")
    offset = rng().integers(-8, 8, (2, n)).astype("f4") * zero_points
    given = {"b_scale": scale, "b_offset": offset if zero_points else None}
    given |= {"variant": "auto_unpacking"} if where == "emulator" else {}
    got = call(wk.linear_int4, where, np.eye(k, dtype=BF16), wk.linear_int4.pack(values), **given)
    want = (values - np.repeat(offset, 128, 0)[:k]) * np.repeat(scale, 128, 0)[:k]
    np.testing.assert_array_equal(got.astype("f4"), want)


def test_format_1_never_changes():
    """Each value in turn is the only one that is not -8, which is stored as 0."""
    packed = wk.linear_int4.pack(np.eye(128, dtype=np.int8) * 15 - 8, format=1)
    assert (wk.linear_int4.pack_format, packed.shape, packed.dtype) == (1, (1, 128, 64), np.uint8)
    places = {k: (int(packed[0, k].argmax()), int(packed[0, k].sum())) for k in (0, 1, 2, 8, 16, 32, 127)}
    assert places == {0: (0, 15), 1: (2, 15), 2: (16, 15), 8: (0, 240), 16: (1, 15), 32: (4, 15), 127: (63, 240)}
    assert (wk.linear_int4.pack(np.zeros((1, 1), np.int8)) == 0x88).all()


def test_pytorch_packs_the_same_bytes_and_compiles_the_call():
    torch = pytest.importorskip("torch")
    values = rng().integers(-8, 8, (130, 5), np.int8)
    packed = wk.linear_int4.pack(torch.from_numpy(values))
    np.testing.assert_array_equal(packed.numpy(), wk.linear_int4.pack(values))
    np.testing.assert_array_equal(wk.linear_int4.unpack(packed, 130).numpy(), values)
    x = torch.eye(130).half().expand(2, -1, -1)
    layer = torch.compile(
        lambda x: wk.linear_int4(x, packed, b_scale=torch.ones(2, 5)), fullgraph=True, backend="eager"
    )
    np.testing.assert_array_equal(layer(x)[1].numpy(), values)


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_formats_are_within_their_tolerance(project, name, backend, request):
    if name != "short_blocks" and backend == "emulator" and not request.config.getoption("all"):
        pytest.skip("only with --all")
    operands, algorithm = OTHER_FORMATS[name]
    made = project(f"name: f\nop: gemm\ndtype: bf16\noperands: {operands}\nvariants: {{v: {{algorithm: {algorithm}}}}}")
    function = made.functions["f"]
    verdict = verify_variant(
        generated(made).f, function, function.variants[0], backend, combinations(function.variants[0])
    )
    assert (verdict.failures, verdict.cases > 0) == ([], True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a_scale": np.ones((3, 5), "f4")}, r"a_scale has shape \(3, 5\); expected \(5, 3\), which is \[m, k/128\]"),
        ({"a_scale": np.ones(5, "f4")}, r"a_scale has shape \(5,\); expected \(5, 3\)"),
        (
            {"b_scale": np.ones((2, 1), "f4")},
            r"b_scale has shape \(2, 1\); expected \(3, 2\), which is \[k/128, n/128\]",
        ),
        ({"b_scale": np.ones((3, 2), "f2")}, "b_scale has dtype float16; expected float32"),
        ({"a": np.ones((5, 300), BF16)}, "a has dtype bfloat16; expected float8_e4m3fn"),
    ],
)
def test_a_wrong_scale_is_told_the_right_shape(change, message):
    arguments = {"a": np.ones((5, 300), E4M3), "b": np.ones((300, 130), E4M3)}
    arguments |= {"a_scale": np.ones((5, 3), "f4"), "b_scale": np.ones((3, 2), "f4")}
    with pytest.raises((TypeError, ValueError), match=message):
        wk.matmul_fp8_blocks(**arguments | change)


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda f: f.pack(np.full((2, 2), 8, np.int8)), "from 8 to 8; 4 bits hold -8 to 7"),
        (lambda f: f.pack(np.zeros((2, 2), np.uint8)), "values has dtype uint8; expected int8"),
        (lambda f: f.pack(np.zeros(2, np.int8)), r"expected \[k, n\]"),
        (lambda f: f.pack([[1]]), "values is a list"),
        (lambda f: f.pack(np.zeros((2, 2), np.int8), format=2), "format is 2"),
        (lambda f: f.unpack(np.zeros((1, 2, 64), np.uint8), 129), r"expected \[2, n, 64\]"),
        (lambda f: wk.matmul_int8.pack(np.zeros((2, 2), np.int8)), "has no operand of i4"),
        (lambda f: f(np.ones((1, 129), BF16), np.zeros((1, 2, 64), np.uint8), b_scale=np.ones((2, 2), "f4")), "`pack`"),
    ],
)
def test_a_mistake_in_packing_is_named(act, message):
    with pytest.raises((TypeError, ValueError), match=message):
        act(wk.linear_int4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("dtype: bf16\noperands: {a: {dtype: i4}, b: {dtype: i4}}", "only b can be i4"),
        ("dtype: bf16\noperands: {a: {dtype: e4m3}}", "b must be quantised too"),
        ("dtype: bf16\noperands: {a: {scale: [1, 128]}, b: {dtype: i8}}", "bf16 needs no scale"),
        ("dtype: bf16\noperands: {b: {dtype: i4, scale: [100, 1]}}", "not 100"),
        ("dtype: bf16\noperands: {b: {dtype: e4m3, scale: [128, 1], offset: true}}", "zero points are for"),
        ("dtype: bf16\noperands: {b: {dtype: f16}}", "there is no quantised dtype f16"),
        ("dtype: f32\noperands: {b: {dtype: i4}}", "does not take f32"),
        ("dtype: [f16, bf16]\noperands: {a: {dtype: i8}, b: {dtype: i8}}", "there can only be one"),
        ("dtype: i8", "Add `out_dtype: i32`"),
        ("dtype: bf16\noperands: {b: {dtype: i4}}\ngradients: true", "has no gradients"),
        ("dtype: bf16\noperands: {b: {dtype: i4}}\nepilogue: max(acc)", "cannot reduce"),
        ("dtype: bf16\noperands: {b: {dtype: i8}}\nvariants: {v: {algorithm: unpacking}}", "and b of i4"),
    ],
)
def test_a_bad_spec_is_refused(project, keys, message):
    with pytest.raises(SpecError, match=message):
        project(f"name: f\nop: gemm\n{keys}").functions  # noqa: B018


@pytest.mark.parametrize("name", ["matmul_fp8_blocks", "matmul_int8", "linear_int4"])
def test_an_h100_takes_its_own_kernels_and_copies_nothing(name):
    function = CATALOGUE.functions[name]
    dry = DryRun(function)
    for shape in function.shapes:
        chosen, run = dry.choose(shape, function.dtypes[0], "row_col", H100)
        variant = function.variant(chosen)
        assert (variant.capabilities, run.copies) == ((90,), []), shape
        assert not list(variant.algorithm.pinned(run.settled).mistakes(function.target(variant)))


def test_a_signature_can_be_sent_to_another_process():
    signature = CATALOGUE.functions["linear_int4"].signature
    assert pickle.loads(pickle.dumps(signature)) == signature
