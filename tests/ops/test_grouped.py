"""Grouped products: their hard inputs, their gradients, and what a call may not do."""

import ml_dtypes
import numpy as np
import pytest

import warpwright_kernels as wk
from support import CATALOGUE, call, generated
from warpwright.emit.dry_run import H100, DryRun
from warpwright.measure.gradients import verify_gradients
from warpwright.spec import SpecError

BF16 = ml_dtypes.bfloat16
M, N, K, GROUPS = 40, 16, 24, 4
# Each has the rows that it must give its groups.
ENDS = {
    "an empty group": ([7, 7, 30, 40], [(0, 7), (7, 7), (7, 30), (30, 40)]),
    "all rows in one": ([0, 0, 40, 40], [(0, 0), (0, 0), (0, 40), (40, 40)]),
    "rows past the last end": ([3, 9, 9, 21], [(0, 3), (3, 9), (9, 9), (9, 21)]),
    "no rows in any": ([0, 0, 0, 0], [(0, 0)] * 4),
    "ends that fall": ([20, 5, -9, 33], [(0, 20), (20, 20), (20, 20), (20, 33)]),
    "ends past m": ([10, 2**31 - 1, 41, 12], [(0, 10), (10, 40), (40, 40), (40, 40)]),
}
EVERY_INPUT = """
    name: f
    op: dual_gemm
    grouped: true
    dtype: f64
    inputs:
      bias: {shape: [groups, n]}
      gain: {shape: [m]}
      shift: {shape: [n]}
      skip: {shape: out}
    epilogue: gain * tanh(acc + bias) * acc2 + shift + skip
    gradients: true
"""


def whole(*shape, seed=0):
    """Small whole numbers, whose sums bf16 holds exactly."""
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(BF16)


def run(function, where, variant, *arguments, **keywords):
    named = {} if where == "numpy" else {"variant": variant}
    return call(function, where, *arguments, **keywords, **named).astype(np.float32)


kernels = pytest.mark.parametrize(
    ("where", "variant"),
    [
        ("numpy", None),
        *(("emulator", each) for each in ("auto_naive", "auto_mma", "auto_wgmma")),
        pytest.param("gpu", None, marks=pytest.mark.gpu),
    ],
)


@kernels
def test_any_ends_give_each_group_its_rows_and_the_rest_zeros(where, variant):
    """Rows that no group has hold NaN, which must reach no result."""
    for ends, ranges in ENDS.values():
        a, b, d = whole(M, K), whole(GROUPS, N, K, seed=1).mT, whole(M, N, seed=2)
        a[ranges[-1][1] :] = d[ranges[-1][1] :] = np.nan
        product, outer = np.zeros((M, N), "f4"), np.zeros((GROUPS, K, N), "f4")
        for group, rows in enumerate(slice(*each) for each in ranges):
            product[rows] = a[rows].astype("f4") @ b[group].astype("f4")
            outer[group] = a[rows].astype("f4").T @ d[rows].astype("f4")
        given = {"ends": np.array(ends, np.int32)}
        got = run(wk.grouped_matmul, where, variant, a, b, out=np.full((M, N), np.nan, BF16), **given)
        np.testing.assert_array_equal(got, product, str(ends))
        got = run(wk.backward_grouped_outer_f16_bf16, where, variant, a, d, **given)
        np.testing.assert_array_equal(got, outer, str(ends))


@kernels
def test_a_nan_stays_in_its_own_group(where, variant):
    a, d, ends = whole(M, K), whole(M, N), np.array([10, 11, 30, 40], np.int32)
    a[10] = d[10] = np.nan
    outer = run(wk.backward_grouped_outer_f16_bf16, where, variant, a, d, ends=ends)
    assert np.isnan(outer).any(axis=(1, 2)).tolist() == [False, True, False, False]


@kernels
def test_gather_picks_rows_without_a_copy_and_a_wild_index_reads_zeros(where, variant):
    a, b, ends = whole(9, K), whole(GROUPS, N, K, seed=1).mT, np.array([7, 7, 30, 40], np.int32)
    gather = np.arange(2 * M)[::2] * 7 % 9
    gather[[3, 20, 21]] = -1, 9, 2**32
    picked = np.where((gather[:, None] >= 0) & (gather[:, None] < 9), a[gather % 9], 0).astype(BF16)
    want = wk.grouped_matmul(picked, b, ends=ends).astype(np.float32)
    np.testing.assert_array_equal(run(wk.grouped_matmul, where, variant, a, b, ends=ends, gather=gather), want)
    plan = wk.grouped_matmul.plan(a, b, ends=ends, gather=gather, backend="emulator", variant=variant)
    assert not plan.copies and plan.workspace_bytes < 1024


def test_every_kind_of_input_has_its_gradient(project):
    made = project(EVERY_INPUT)
    verdict = verify_gradients(generated(made).f, made.functions["f"], "numpy")
    assert (verdict.failures, made.functions["f"].gradients.of) == (
        [],
        ("a", "b", "b2", "bias", "gain", "shift", "skip"),
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_autograd_gives_each_gradient_its_arguments_layout(compiled):
    torch = pytest.importorskip("torch")
    x, gate, up = (torch.randn(shape).bfloat16().requires_grad_() for shape in [(5, K), (GROUPS, N, K), (GROUPS, K, N)])
    ends, gather = torch.tensor([7, 7, 30, 36], dtype=torch.int32), torch.arange(M) * 3 % 5

    def ours(x, gate, up):
        return wk.grouped_swiglu(x, gate.mT, up, ends=ends, gather=gather)

    def theirs(x, gate, up):
        group, rows = torch.searchsorted(ends, torch.arange(36), right=True), x[gather[:36], None]
        return torch.nn.functional.silu(rows @ gate[group].mT) * (rows @ up[group])

    ours = torch.compile(ours, fullgraph=True, backend="aot_eager") if compiled else ours
    wide = [each.detach().float().requires_grad_() for each in (x, gate, up)]
    found = torch.autograd.grad(ours(x, gate, up).sum(), (x, gate, up))
    for got, want in zip(found, torch.autograd.grad(theirs(*wide).sum(), wide), strict=True):
        assert (got - want).norm() < 0.02 * want.norm() and got.is_contiguous()
    assert not found[1][1].any()


@pytest.mark.gpu
def test_a_graph_replays_with_other_ends():
    torch = pytest.importorskip("torch")
    a, b = (torch.from_numpy(whole(*shape).astype("f4")).bfloat16() for shape in [(M, K), (GROUPS, K, N)])
    on_gpu, ends, graph = (a.cuda(), b.cuda()), torch.zeros(GROUPS, dtype=torch.int32).cuda(), torch.cuda.CUDAGraph()
    wk.grouped_matmul(*on_gpu, ends=ends)
    with torch.cuda.graph(graph):
        y = wk.grouped_matmul(*on_gpu, ends=ends)
    for values, _ in ENDS.values():
        ends.copy_(torch.tensor(values))
        graph.replay()
        assert torch.equal(y.cpu(), wk.grouped_matmul(a, b, ends=ends.cpu()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ends": np.zeros(3, np.int32)}, r"ends has shape \(3,\), so groups = 3; but b has shape \(4, 24, 16\)"),
        ({"ends": np.zeros(4, np.int64)}, "ends has dtype int64; expected int32"),
        ({"gather": np.zeros(5, np.float32)}, "gather has dtype float32"),
        ({"b": whole(K, N)}, r"expected \[groups, k, n\]"),
        ({"a": whole(2, M, K)}, r"expected \[rows, k\]"),
        ({"b": whole(0, K, N), "ends": np.zeros(0, np.int32)}, "groups is 0; expected at least 1"),
        ({"out": whole(M + 1, N)}, r"so m = 41; but a has shape \(40, 24\), so m = 40"),
    ],
)
def test_a_bad_call_is_refused(change, message):
    arguments = {"a": whole(M, K), "b": whole(GROUPS, K, N), "ends": np.zeros(GROUPS, np.int32)}
    with pytest.raises((TypeError, ValueError), match=message):
        wk.grouped_matmul(**arguments | change)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("op: rows", "rows cannot be grouped"),
        ("op: gemm\nepilogue: sum(acc)", "cannot reduce"),
        ("op: gemm\ninputs: {ends: {}}", "an input cannot be called ends"),
        ("op: gemm\nepilogue: acc + gather", "gather"),
        ("op: gemm\noperands: {b: {dtype: i4}}", "Only a gemm that is not grouped has quantised operands"),
        ("op: gemm\nvariants: {v: {algorithm: wgmma, split: 2}}", "does not split K"),
        ("op: gemm\nvariants: {v: {algorithm: wgmma, cluster: [2, 2]}}", "one row or column of blocks"),
    ],
)
def test_a_bad_spec_is_refused(project, keys, message):
    with pytest.raises(SpecError, match=message):
        project(f"name: f\ngrouped: true\ndtype: bf16\n{keys}").functions  # noqa: B018


def test_an_h100_takes_its_own_kernels_and_what_a_call_settles_can_be_pinned():
    function = CATALOGUE.functions["grouped_matmul"]
    dry = DryRun(function)
    for shape in function.shapes:
        name, run = dry.choose(shape, "bf16", "row_col", H100)
        variant = function.variant(name)
        assert variant.capabilities == (90,), shape
        assert not list(variant.algorithm.pinned(run.settled).mistakes(function.target(variant)))
