"""Specs of rows, reduce and gemv: their mistakes, their shapes, and the variant that a call gets."""

import numpy as np
import pytest

from support import CATALOGUE, call, generated
from warpwright.spec import SpecError

wk = CATALOGUE.module


def spec(op, lines, variant):
    return f"name: f\nop: {op}\ndtype: f32\n{lines}\nvariants:\n  v: {{algorithm: {variant}}}\n"


@pytest.mark.parametrize(
    ("op", "lines", "variant", "line", "words"),
    [
        ("rows", "epilogue: x", "warp", 4, "Write formula"),
        ("rows", "layouts: row", "warp", 4, "Remove layouts"),
        ("rows", "inputs: {w: {shape: out}}", "warp", 4, "[n], [m], x"),
        ("rows", "formula: s = sum(x)\noutputs: {s: {shape: x}}", "warp", 5, "Write `shape: [m]`"),
        ("rows", "formula: s = x\noutputs: {s: {shape: [m]}}", "warp", 5, "Write `shape: x`"),
        ("rows", "formula: row", "block", 4, "does not depend on the row's elements"),
        ("rows", "formula: sum(x)", "elementwise", 6, "`algorithm: online` works"),
        ("rows", "formula: sum(x)", "block, threads: 100", 6, "96 works"),
        ("rows", "formula: sum(x)", "registers, elements: 20", 6, "16 works"),
        ("rows", "formula: sum(x)", "cluster, slice_kb: 256", 6, "32 works"),
        ("rows", "formula: sum(x)", "groups, lanes: 12", 6, "32 works"),
        ("reduce", "formula: x - max(x)", "inner", 4, "belongs inside a reduction"),
        ("reduce", "formula: sum(abs(x - mean(x)))", "inner", 4, "`op: rows` takes this formula"),
        ("reduce", "inputs: {axis: {}}\nformula: sum(x)", "inner", 4, "cannot be called axis"),
        ("reduce", "formula: sum(x)", "split, threads: 96", 6, "256 works"),
        ("gemv", "formula: acc", "warp", 4, "Write epilogue"),
        ("gemv", "epilogue: row", "split", 4, "Use `acc`"),
    ],
)
def test_mistakes(project, op, lines, variant, line, words):
    with pytest.raises(SpecError) as caught:
        project(spec(op, lines, variant)).generate()
    assert [(each.place.line, words in each.message) for each in caught.value.mistakes] == [(line, True)]


@pytest.mark.parametrize(
    ("function", "shape", "keywords", "variant"),
    [
        (wk.softmax, (512, 64), {}, "registers"),
        (wk.softmax, (512, 768), {}, "registers"),
        (wk.softmax, (512, 4096), {}, "block"),
        (wk.softmax, (16, 131072), {}, "cluster"),
        (wk.softmax, (16, 1 << 20), {}, "online"),
        (wk.reduce_sum, (4096, 64), {}, "inner"),
        (wk.reduce_sum, (4096, 512), {"axis": 0}, "strided"),
        (wk.reduce_sum, (4096, 512), {"axis": None}, "split"),
    ],
)
def test_dispatch_follows_the_rows(function, shape, keywords, variant):
    plan = function.plan(np.empty(shape, np.float16), **keywords, backend="emulator")
    assert (plan.variant, plan.copies) == (variant, ())
    assert plan.workspace_bytes <= (0 if function is wk.softmax else 16384)


def test_a_row_too_long_for_a_named_variant_is_refused():
    with pytest.raises(ValueError, match="variant registers takes rows of at most 1024 elements"):
        wk.softmax(np.ones((2, 1025), np.float32), variant="registers", backend="emulator")


def test_a_row_too_long_for_one_warp_to_add_accurately_is_split():
    x = np.ones(2**20 + 1, np.float32)
    with pytest.raises(ValueError, match="variant inner takes rows of at most 1048576 elements"):
        wk.reduce_sum(x, variant="inner", backend="emulator")
    assert wk.reduce_sum(x, backend="emulator") == x.size


def test_reduce_leaves_the_names_of_the_indices_to_the_user(project, backend):
    lines = "inputs: {col: {default: 2}}\nformula: |\n  row = sum(x)\n  uint32 = row * col\n  uint32 + 1"
    f = generated(project(spec("reduce", lines, "inner"))).f
    assert call(f, backend, np.ones((2, 3), np.float32)).tolist() == [7, 7]


def test_a_plan_keeps_its_axis():
    x = np.ones((4, 4), np.float32)
    with pytest.raises(ValueError, match="this plan is for axis 0"):
        wk.reduce_sum.plan(x, axis=0)(x, axis=1)
    with pytest.raises(TypeError, match="axis is a tuple"):
        wk.reduce_sum(x, axis=(0, 1))


@pytest.mark.parametrize("where", ["numpy", "emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_row_counts_within_each_matrix_and_outputs_take_their_shapes(project, where):
    causal = """
        name: f
        op: rows
        dtype: f64
        formula: |
          v = x if col <= row else -inf
          n = max(v)
          first = exp(v - n)
          p = first / sum(first)
        outputs: {p: {}, n: {shape: [m], dtype: f32}}
        variants:
          v: {algorithm: online, threads: 96}
    """
    x = np.broadcast_to(np.arange(3.0), (2, 4, 3, 3)).copy()
    p, top = call(generated(project(causal)).f, where, x)
    e = np.tril(np.exp(x))
    np.testing.assert_allclose(p, e / e.sum(-1, keepdims=True), rtol=1e-14)
    np.testing.assert_array_equal(top, np.broadcast_to(np.arange(3, dtype=np.float32), (2, 4, 3)), strict=True)
