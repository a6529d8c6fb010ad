"""A derived backward pass agrees with finite differences, and a wrong rule does not."""

import json
import textwrap
from random import Random

import numpy as np
import pytest

from support import CATALOGUE, ROOT, generated, write_project
from warpwright.expr import primitives
from warpwright.measure.gradients import verify_gradients
from warpwright.spec import SpecError
from warpwright.spec.gradients import OPS_WITH_GRADIENTS

OWN = {
    "learned_scalars": """
        op: rows
        dtype: [f32, f64]
        inputs:
          t: {range: [0.5, 2]}
          gain: {shape: [m]}
          n: {shape: x}
          sum_1: {shape: [n], optional: true, default: 1}
        formula: |
          y = clamp(x / t, -1, 1) * gain * sum_1 + bf16(n) ** 2 + col * t
          total = logsumexp(y) + mean(x) + min(n)
        outputs: {y: {}, total: {}}
        gradients: [x, t, gain, n, sum_1]
    """,
    "only_mean": "op: rows\ndtype: f32\nformula: mean(x)\ngradients: true",
    "neighbours": """
        op: rows
        dtype: f64
        inputs: {w: {shape: [n]}, target: {shape: [m], dtype: i64, range: [0, 5]}}
        formula: |
          pair = x[col + 1 if col % 2 == 0 else col - 1] if col < n // 2 * 2 else 0
          pair * w * x[(col + n // 2) % n] + sin(w[n - 1 - col] * x[(-col) % n]) + logsumexp(x) * x[target]
        gradients: true
    """,
    "row_means": "op: gemm\ndtype: bf16\nout_dtype: f32\nepilogue: mean(acc)\ngradients: true",
    "along_an_axis": """
        op: reduce
        dtype: f32
        inputs: {w: {shape: x}}
        formula: sqrt(mean(x * w) ** 2 + n)
        gradients: true
    """,
    "plain": "op: gemm\ndtype: [f32, bf16]\ngradients: true",
    "linear": "op: gemm\ndtype: tf32\ninputs: {x: {shape: [n]}}\nepilogue: acc * rsqrt(k) + x\ngradients: true",
    "masked": """
        op: gemm
        dtype: f32
        inputs:
          scale: {shape: [m]}
          c: {shape: out}
          seed: {dtype: i64}
          levels: {shape: [3], dtype: f32}
        epilogue: tanh(acc * scale) * levels[col % 3] if col <= row + n - m and rand(seed) > 0.2 else c
        gradients: true
    """,
    "gated": "op: dual_gemm\ndtype: f32\nepilogue: silu(acc) * acc2\ngradients: true",
    "vector": """
        op: gemv
        dtype: f32
        inputs: {bias: {shape: [m]}}
        epilogue: relu(acc + bias) * (row + m)
        gradients: true
    """,
}
SHIPPED = [name for name, function in CATALOGUE.functions.items() if function.gradients]


def spec(name):
    if name in SHIPPED:
        return (ROOT / "specs" / CATALOGUE.functions[name].path).read_text()
    return f"name: {name}\n{textwrap.dedent(OWN[name])}"


def check(project, name, backend):
    return verify_gradients(getattr(generated(project), name), project.functions[name], backend)


def test_every_shipped_function_has_gradients_if_it_can():
    written = [each for each in CATALOGUE.functions.values() if not each.derived_spec]
    without = [each.name for each in written if each.op in OPS_WITH_GRADIENTS and not each.gradients]
    for_nn = ["gelu_gradient", "gelu_hidden", "glu_gradients", "glu_hidden", "linear_residual"]
    for_nn += ["expert_gradients", "softcap_softmax_loss", "softmax_loss"]
    assert sorted(without) == sorted(
        ["argmax", "decode_attention", "matmul_fp8", "quantise_fp8", "rmsnorm_fp8", *for_nn]
    )


@pytest.mark.parametrize("where", ["numpy", "emulator", pytest.param("gpu", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_function_agrees_with_finite_differences(name, where, request):
    if where == "emulator" and name not in Random(0).sample(SHIPPED, 2) and not request.config.getoption("all"):
        pytest.skip("only with --all")
    assert verify_gradients(getattr(CATALOGUE.module, name), CATALOGUE.functions[name], where).failures == []


@pytest.mark.parametrize("name", OWN)
def test_the_reference_agrees_with_finite_differences(project, name):
    verdict = check(project(spec(name)), name, "numpy")
    assert (verdict.failures, verdict.cases > 1) == ([], True)


@pytest.mark.parametrize("name", ["learned_scalars", "neighbours", "along_an_axis", "gated", "vector"])
def test_the_kernels_agree_with_finite_differences(project, name, backend):
    assert check(project(spec(name)), name, backend).failures == []


@pytest.mark.parametrize(
    ("table", "name", "rule"), [("FUNCTIONS", "rsqrt", "-0.6 * out / x"), ("REDUCTIONS", "var", "2 * x / n")]
)
def test_a_wrong_rule_is_caught(project, monkeypatch, table, name, rule):
    table = getattr(primitives, table)
    monkeypatch.setitem(table, name, table[name]._replace(derivatives=(rule,)))
    failures = check(project(spec("layernorm")), "layernorm", "numpy").failures
    assert failures
    assert all("the gradient of x" in each for each in failures)


def drawn_formula(random, depth):
    if not depth:
        return random.choice(["x", "x", "w", "gain", "t", "0.7", "x[(col + 2) % n]", "w[n - 1 - col]", "x[1]"])
    a, b, c = (drawn_formula(random, depth - random.randint(1, depth)) for _ in range(3))
    smooth = random.choice(
        ["tanh", "sigmoid", "gelu", "gelu_tanh", "silu", "softplus", "sin", "cos", "erf", "relu", "abs"]
    )
    positive = random.choice(["log", "log2", "log1p", "sqrt", "rsqrt"])
    reduction = random.choice(["sum", "mean", "var", "max", "min", "logsumexp"])
    forms = [f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} / (1 + {b} ** 2))", f"-{a}", f"{smooth}({a})"]
    forms += [f"{positive}(1 + ({a}) ** 2)", f"{reduction}({a} * x)", f"exp(tanh({a}))", f"maximum({a}, {b})"]
    forms += [f"(sqrt({a}) if {a} > 0 else {c})", f"(2 + sin({a})) ** cos({b})"]
    shifted = f"exp(({a} * x - max({a} * x)) / {random.choice(['1', 't', '(2 + sin(w))'])})"  # the maximum may cancel
    forms += [f"({shifted} / sum({shifted}))", f"log(sum({shifted}))"]
    return random.choice(forms).replace(f"{b} ** 2", f"({b}) ** 2")


def test_random_formulas(tmp_path, request):
    for seed in range(300 if request.config.getoption("all") else 20):
        random = Random(seed)
        text = f"""
            name: f
            op: rows
            dtype: f64
            inputs: {{w: {{shape: [n]}}, gain: {{shape: [m]}}, t: {{}}}}
            formula: |
              h = {drawn_formula(random, 3)}
              x * h + {drawn_formula(random, 2)}
            gradients: [x, w, gain, t]
            variants: {{plain: {{algorithm: naive}}}}
        """
        assert check(write_project(tmp_path / str(seed), text), "f", "numpy").failures == [], text


@pytest.mark.parametrize(
    ("formula", "cancels"),
    [
        ("e = exp(x - max(x))\ne / sum(e)", True),
        ("e = exp2((min(x) - x) / t)\nw * e / mean(e if w > 0 else 0)", True),
        ("top = max(x * t)\nlog(sum(exp(t * x - top))) + top", True),
        ("e = exp((x - max(x)) * w)\ne / sum(e)", False),
        ("e = exp(x - max(x))\ne / (1 + sum(e))", False),
        ("e = exp(x - max(x))\ne / sum(e if w > 0 else 1)", False),
        ("log(sum(exp(t * x - t * max(x)))) + max(x)", False),
    ],
)
def test_a_maximum_gets_no_gradient_if_it_cancels(project, formula, cancels):
    inputs = "inputs: {w: {shape: [n]}, t: {}}"
    made = project(f"name: f\nop: rows\ndtype: f64\n{inputs}\nformula: {json.dumps(formula)}\ngradients: [x, w, t]")
    assert ("==" not in made.functions["f_backward"].formula.text) == cancels  # its gradient looks for ties
    assert check(made, "f", "numpy").failures == []


def test_a_branch_that_is_not_taken_adds_no_nan(project, backend):
    made = project("name: f\nop: rows\ndtype: f32\nformula: sqrt(x) if x > 0 else 0\ngradients: true")
    x = np.array([0, -1, 4], np.float32)
    xp = pytest.importorskip("cupy") if backend == "gpu" else np
    _, pullback = generated(made).f.vjp(xp.asarray(x), backend="cuda" if backend == "gpu" else backend)
    assert pullback(xp.ones(3, np.float32))["x"].tolist() == [0, 0, 0.25]


def test_a_pullback_checks_what_it_is_given(project):
    module = generated(project(spec("add_rmsnorm"), spec("plain"), "name: g\nop: rows\ndtype: f32\nformula: x + 1"))
    x = np.ones((2, 8), np.float32)
    _, pullback = module.add_rmsnorm.vjp(x, residual=x)
    assert pullback((None, 3 * x)).keys() == {"x", "residual"}
    assert (pullback((None, 3 * x))["x"] == 3).all()
    with pytest.raises(TypeError, match="tuple of 2 gradients"):
        pullback(x)
    with pytest.raises(ValueError, match=r"gradient of out is \(2, 8\) of float32; expected \(2, 2\)"):
        module.plain.vjp(x, x.T)[1](x)
    with pytest.raises(ValueError, match="takes the place of an argument"):
        module.add_rmsnorm.vjp(x, residual=x.copy(), out=(x, x.copy()))
    with pytest.raises(ValueError, match="one vector for them all"):
        module.add_rmsnorm.vjp(x, residual=x, weight=x)[1]((x, x))
    with pytest.raises(NotImplementedError, match="Add `gradients: true`"):
        module.g.vjp(x)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("op: conv2d\ndtype: f32\ngradients: true", "conv2d has no gradients"),
        ("op: gemm\ndtype: e4m3\nout_dtype: bf16\ngradients: true", "too narrow"),
        ("op: gemm\ndtype: f32\ngradients: [a, bb]", "no input bb. Did you mean b?"),
        ("op: gemm\ndtype: f32\ngradients: {a: 1}", "write true, or a list"),
        ("op: rows\ndtype: f32\ninputs: {i: {shape: [m], dtype: i64}}\nformula: x * i\ngradients: i", "i is i64"),
        ("op: rows\ndtype: f32\nformula: x[col // 2]\ngradients: true", "only if its subscripts are"),
        ("op: rows\ndtype: f32\nformula: x[col + 1] * rand(1)\ngradients: true", "`rand` at another column"),
        ("op: rows\ndtype: f32\ninputs: {t: {shape: [4]}}\nformula: x * t[1]\ngradients: t", "t is a table"),
        ("op: rows\ndtype: f32\nout_dtype: i64\nformula: argmax(x)\ngradients: true", "nothing to derive"),
        ("op: rows\ndtype: f32\nformula: sum(x, axis=0)\ngradients: true", "axis=0"),
    ],
)
def test_what_has_no_gradient_is_refused_at_the_key(project, keys, words):
    with pytest.raises(SpecError) as caught:
        project(f"name: f\n{keys}").generate()
    (mistake,) = caught.value.mistakes
    assert words in mistake.message
    assert mistake.place.line == keys.count("\n") + 2


def test_a_derived_name_must_be_free(project):
    with pytest.raises(SpecError, match="needs the name gated_saving"):
        project(spec("gated"), "name: gated_saving\nop: gemm\ndtype: f32").generate()
