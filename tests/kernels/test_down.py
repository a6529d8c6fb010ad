"""Reductions with axis=0 take in every row once, whatever the rows' number, length and alignment."""

import numpy as np
import pytest

from support import call, generated, write_project
from warpwright.measure.compiling import compile_report
from warpwright.measure.instances import instances

SPEC = """
    name: columns
    op: rows
    dtype: [f16, f64]
    out_dtype: f64
    inputs: {count: {default: 2}}
    formula: |
      top = max(x)
      y = x - top
      twice = 2 * count
      total = twice * sum(y, axis=0) + col
      spread = abs(max(x, axis=0) - min(x, axis=0)) + mean(top, axis=0)
    outputs: {y: {}, top: {}, total: {shape: [n]}, spread: {}}
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = write_project(tmp_path_factory.mktemp("down"), SPEC)
    generated(project)
    return project


@pytest.mark.parametrize("where", ["numpy", "emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    "shape",
    [(7,), (3000, 3), (2, 70, 131), (40, 1027), (9, 6001), (700, 8), (75, 1000), (11, 8200), (2, 0, 3, 5), (4, 0)],
    ids=str,
)
def test_totals(made, shape, where):
    x = np.random.default_rng(0).integers(-99, 100, shape).astype(np.float16)
    y, top, total, spread = call(made.module.columns, where, x)
    exact = x.astype(float).reshape(np.prod(shape[:-1], dtype=int), shape[-1])
    tops = exact.max(1, keepdims=True, initial=-np.inf)
    np.testing.assert_array_equal(top, tops.reshape(shape[:-1]))
    np.testing.assert_array_equal(y, (exact - tops).reshape(shape))
    np.testing.assert_array_equal(total, 4 * (exact - tops).sum(0) + np.arange(shape[-1]))
    np.testing.assert_allclose(spread, np.ptp(exact, 0) + tops.mean() if len(exact) else [np.nan] * 5, rtol=1e-6)


@pytest.mark.parametrize(
    ("shape", "stages"), [((40, 4104), 2), ((1100, 24), 3), ((7, 20008), 2), ((5, 60000), 2)], ids=str
)
@pytest.mark.parametrize("term", ["x * w", "x * w + max(x)"])
def test_aligned_rows_keep_their_totals_in_registers(project, backend, shape, stages, term):
    """Only a formula that does not reduce along the row can have a long one cut into parts."""
    made = project(f"""
        name: f
        op: rows
        dtype: f16
        inputs: {{w: {{shape: x, optional: true}}}}
        formula: |
          y = {term}
          total = sum(y, axis=0)
        outputs: {{y: {{}}, total: {{dtype: f32}}}}
        variants: {{down: {{algorithm: down, stages: {stages}}}}}
    """)
    f, (x, w) = generated(made).f, np.random.default_rng(0).integers(-9, 10, (2, *shape)).astype(np.float16)
    kernel = f.plan(x, w=w, backend="emulator").steps[0].instance.expression
    assert ("aligned_rows" in kernel) == (shape[1] < 20000 or "max" not in term)
    for given in ({"w": w}, {}):
        for got, want in zip(call(f, backend, x, **given), f(x, **given), strict=True):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("shape", [(300, 40), (9, 4104), (5, 16384), (3, 20008)], ids=str)
@pytest.mark.parametrize("term", ["x", "x - max(x - min(x))"])
def test_aligned_rows_read_every_kind_of_weight(project, backend, shape, term):
    """The widest weights find no room in shared memory beside the longest rows, and one for each row cannot be kept."""
    made = project(f"""
        name: f
        op: rows
        dtype: f16
        inputs:
          w: {{shape: [n], dtype: [same, f32], optional: true, default: 1}}
          keep: {{shape: [n], dtype: bool}}
          shift: {{shape: [n], dtype: f32, optional: true}}
        formula: |
          y = ({term}) * w + shift if keep else 0
          total = sum(y, axis=0)
        outputs: {{y: {{}}, total: {{dtype: f32}}}}
    """)
    f, (x, w) = generated(made).f, np.random.default_rng(0).integers(-9, 10, (2, *shape)).astype(np.float16)
    wide = w[1].astype(np.float32)
    for given in ({}, {"w": w[0]}, {"w": wide, "shift": wide}, {"w": w}):
        given["keep"] = w[2] > -5
        for got, want in zip(call(f, backend, x, **given), f(x, **given), strict=True):
            np.testing.assert_array_equal(got, want)


def test_calls_that_cannot_be_summed_are_refused(made):
    x = np.zeros((2, 3, 4, 8), np.float16)
    with pytest.raises(ValueError, match="total needs all the rows in one launch"):
        made.module.columns(x.transpose(2, 1, 0, 3), backend="emulator")
    with pytest.raises(ValueError, match=r"total has shape \(2, 3, 4, 8\); expected \[n\]"):
        made.module.columns(x, out=(None, None, np.zeros(x.shape), None))


def test_the_operator_knows_the_shapes(made):
    torch = pytest.importorskip("torch")
    results = made.module.columns(torch.empty(2, 3, 8, dtype=torch.float16, device="meta"))
    assert [each.shape for each in results] == [(2, 3, 8), (2, 3), (8,), (8,)]


def test_it_compiles_cleanly(made):
    function = made.functions["columns"]
    (variant,) = function.variants
    assert [compile_report(each, "sm_90a").faults for each in instances(function, variant)] == [[]] * 6
