"""`verify` fails what is wrong or unchecked, and passes what is right."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from support import CATALOGUE, generated
from warpwright.cli import app
from warpwright.emit.project import Project
from warpwright.measure.cases import BUDGETS, at_constants, at_shapes, beyond_reach
from warpwright.measure.evidence import Evidence
from warpwright.measure.verify import cases, verify_case, verify_variant
from warpwright.ops import NAMED_OPS, OPS
from warpwright.ops.base import Case
from warpwright.spec import SpecError

GEMV = """
#include <warpwright/types.cuh>
__global__ void mine(const ww::bfloat16* a, const ww::bfloat16* x, ww::bfloat16* out, int m, int k) {
  const int row = blockIdx.x * 16 + threadIdx.x;
  if (row >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += ww::convert<float>(a[row * k + i]) * ww::convert<float>(x[i]);
  out[row] = ww::convert<ww::bfloat16>(sum);
}
"""


def spec(op, formula, algorithm=None, **keys):
    key, dtype = OPS[op].formula_key, "f32" if "f32" in OPS[op].dtypes else "f16"
    variants = {"v": {"algorithm": algorithm or OPS[op].algorithms[0].name}}
    return json.dumps({"name": "f", "op": op, "dtype": dtype, key: formula, "variants": variants, **keys})


def verdict(made, backend="emulator"):
    function = made.functions["f"]
    chosen = [(function.dtypes[0], function.layouts[0])]
    return verify_variant(generated(made).f, function, function.variants[0], backend, chosen)


def verdict_of_impostor(project, op, meant, computed, **keys):
    """The verdict on a spec of one formula whose kernel computes another."""
    made, other = project(spec(op, meant, **keys)), project(spec(op, computed, **keys))
    kernel = "cuda/f/v.cu"
    for each in (made, other):
        generated(each)
    (made.folder / kernel).write_text((other.folder / kernel).read_text())  # it is read at its first call
    function = made.functions["f"]
    chosen = [(function.dtypes[0], function.layouts[0])]
    return verify_variant(made.module.f, function, function.variants[0], "emulator", chosen)


@pytest.mark.parametrize(
    ("op", "formula", "why"),
    [
        ("rows", "log(x - 1000)", "NaN or infinite"),
        ("rows", "exp(x + 300)", "NaN or infinite"),
        ("rows", "relu(x - 1000)", "the same"),
        ("gemv", "sqrt(acc - 1e6)", "NaN or infinite"),
    ],
)
def test_a_check_of_almost_nothing_fails_and_says_why(project, op, formula, why):
    (failure,) = verdict(project(spec(op, formula))).failures
    assert "almost nothing of out was compared" in failure and why in failure


def test_a_result_that_rounding_decides_fails_and_says_why(project):
    (failure,) = verdict(project(spec("rows", "sum(x - mean(x))"))).failures
    assert "rounding decides most of its values" in failure


def test_each_output_must_be_compared(project):
    (failure,) = verdict(project(spec("rows", "y = 2 * x\nz = log(x - 1000)", outputs=["y", "z"]))).failures
    assert "almost nothing of z" in failure


@pytest.mark.parametrize(
    ("op", "formula", "keys"),
    [
        ("rows", "log(x - 1000)", {"operands": {"x": {"range": [1001, 2000]}}}),
        ("rows", "x * log(w - s)", {"inputs": {"w": {"shape": ["n"], "range": [50, 60]}, "s": {"range": [40, 45]}}}),
        ("reduce", "sum(log(x))", {}),
        ("rows", "log(sum(exp(x / 8))) - x / 8", {}),
        ("rows", "v = x * 0.3\n(max(v) - v) + (v - mean(v)) + (v == max(v))", {}),
        ("gemm", "bf16(acc) + exp(acc / 4) * (acc > 0.5)", {"dtype": "bf16", "out_dtype": "f32"}),
    ],
)
def test_a_right_kernel_passes(project, backend, op, formula, keys):
    result = verdict(project(spec(op, formula, **keys)), backend)
    assert result.failures == [] and len(result.errors) == (2 if backend == "gpu" else 1)


@pytest.mark.parametrize(
    ("formula", "case"),
    [
        ("1e-6 * (acc - bf16(acc)) * log(abs(tanh(acc)))", Case({"m": 128, "n": 128, "k": 64}, "unit", padded=False)),
        (
            "acc * acc * log(abs(col % 5 - 2))",
            Case({"m": 264, "n": 408, "k": 72}, "unit", defaults=True, planted={"a": (1e10, 1e-12, -1e-12, 0)}),
        ),
    ],
    ids=["crosses a jump", "cancels to zero"],
)
def test_one_sum_that_rounds_unluckily_among_many_is_not_blamed(project, formula, case):
    made = project(spec("gemm", formula, "tma", dtype="tf32"))
    function = made.functions["f"]
    problems = verify_case(generated(made).f, function, function.variants[0], "tf32", case, "emulator", Evidence())
    assert list(problems) == []


def test_an_infinite_divisor_may_give_the_nan_that_the_manual_promises(project):
    made = project(spec("rows", "x * rsqrt(mean(exp(x)))"))
    function = made.functions["f"]
    case = replace(OPS["rows"].bench_case(function, (2, 9), "any"), gain=1e18, extreme=True)
    problems = verify_case(generated(made).f, function, function.variants[0], "f32", case, "emulator", Evidence())
    assert list(problems) == []


@pytest.mark.parametrize("op", [name for name, op in NAMED_OPS.items() if op.takes_formula and not op.is_derived])
def test_every_op_draws_within_a_range(project, op):
    name = OPS[op].operands[-1].name
    keys = {"operands": {name: {"range": [1000.5, 1003]}}, "inputs": {"s": {"range": [-9, -8]}}}
    formula = "sum(x * s)" if OPS[op].reduces else "acc * s" + " * acc2" * (op == "dual_gemm")
    function = project(spec(op, formula, **keys)).functions["f"]
    for case in cases(function, function.variants[0], function.layouts[0], "emulator"):
        drawn = OPS[op].draw(function, case, function.dtypes[0], np.random.default_rng(0))
        assert ((drawn[name] >= 1000.5) & (drawn[name] <= 1003)).all() and -9 <= drawn["s"] <= -8


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"operands": {"y": {"range": [0, 1]}}}, "has no operand y"),
        ({"operands": {"x": {"range": [2, 1]}}}, "[1.0, 2.0] works"),
        ({"inputs": {"t": {"shape": ["m"], "dtype": "i32", "range": [0, 1e12]}}}, "lies between"),
    ],
)
def test_a_range_that_cannot_be_drawn_is_refused(project, keys, words):
    with pytest.raises(SpecError, match=re.escape(words)):
        project(spec("rows", "x", **keys)).generate()


TARGET = {"target": {"shape": ["m"], "dtype": "i64"}}


@pytest.mark.parametrize(
    ("op", "meant", "computed", "inputs"),
    [
        ("rows", "x if target != -100 else 0", "x if target != -101000 else 0", TARGET),
        (
            "rows",
            "x if target != skip else 0",
            "x if target != skip + 9e9 else 0",
            TARGET | {"skip": {"default": -100}},
        ),
        ("rows", "clamp(x, -448, 448)", "clamp(x, -4e8, 448)", {}),
        ("gemv", "0 if abs(acc) > 5000 else acc", "0 if abs(acc) > 5e20 else acc", {}),
        ("gemv", "-acc if mode == 7 else acc", "-acc if mode == 8 else acc", {"mode": {}}),
        ("rows", "x if col % 2 else -1e30", "1.5 * x if col % 2 else -1e30", {}),
    ],
)
def test_a_kernel_that_is_wrong_in_one_branch_fails(project, op, meant, computed, inputs):
    failures = verdict_of_impostor(project, op, meant, computed, inputs=inputs).failures
    assert failures and all("elements are wrong" in each for each in failures)


def test_a_branch_that_was_never_taken_is_reported(project):
    result = verdict(project(spec("rows", "(0 if x > 9 else x) if col < 10_000_000 else x + 1")))
    (note,) = result.notes
    assert result.failures == [] and "`col < 10000000` was never false" in note


def test_constants_are_drawn_only_within_a_range(project):
    function = project(spec("rows", "x if x < 500 else 0", operands={"x": {"range": [0, 1]}})).functions["f"]
    (case,) = at_constants(function, OPS["rows"].bench_case(function, (9, 99), "any"))
    assert OPS["rows"].draw(function, case, "f32", np.random.default_rng(0))["x"].max() == 1


@pytest.mark.parametrize(
    ("op", "meant", "keys"),
    [
        ("gemm", "acc * 1.0", {"out_dtype": "f32"}),
        ("gemm", "acc * 1.0", {"out_dtype": "f32", "dtype": "e4m3"}),
        ("reduce", "sum(x) * 1.0", {"out_dtype": "f32"}),
        ("rows", "y = x\nh = x * 1.0", {"outputs": {"y": {}, "h": {"dtype": "f32"}}}),
    ],
)
def test_a_wide_result_of_narrow_operands_may_not_be_half_a_percent_off(project, op, meant, keys):
    failures = verdict_of_impostor(project, op, meant, meant + "05", **{"dtype": "bf16"} | keys).failures
    assert any("against float64" in each for each in failures)


def test_a_stated_tolerance_holds_and_a_variant_may_still_state_the_operands_own(project):
    loose = {"rtol": 8e-3, "atol": 3e-3}
    keys = {"dtype": "bf16", "out_dtype": "f32", "variants": {"v": {"algorithm": "naive", "tolerance": loose}}}
    assert not project(spec("gemv", "acc", **keys)).functions["f"].variants[0].by_name_only
    assert verdict_of_impostor(project, "gemv", "acc * 1.0", "acc * 1.005", **keys).failures == []


@pytest.mark.parametrize(
    "wrong",
    [
        "sum = (k < 13000 ? sum : ww::convert<float>(ww::convert<ww::half>(sum))) +",
        "sum += (row < 60 || k < 13000) *",
    ],
)
def test_cases_reach_the_specs_own_shapes(project, backend, wrong):
    mine = {"algorithm": "custom", "source": "mine.cu", "kernel": "mine", "grid": "ceil_div(m, 16)", "block": 16}
    keys = {"dtype": "bf16", "shapes": [[64, 14336]], "variants": {"v": mine | {"args": ["a", "x", "out", "m", "k"]}}}
    made = project(spec("gemv", "acc", **keys), **{"mine.cu": GEMV.replace("sum +=", wrong)})
    failures = verdict(made, backend).failures
    assert failures and all("64x14336" in each for each in failures)


def test_each_size_of_a_large_shape_is_reached_or_reported():
    function = CATALOGUE.functions["hgemm"]
    found = at_shapes(function, function.variants[0], function.layouts, BUDGETS["emulator"])
    assert [max(case.sizes[axis] for _, case in found) for axis in "mnk"] == [8192] * 3
    assert not list(beyond_reach(function, BUDGETS["emulator"]))
    assert "`shapes` has 4096" in next(beyond_reach(CATALOGUE.functions["trsm"], BUDGETS["emulator"]))


def test_the_command_checks_an_edited_kernel_and_prints_notes(project, backend, tmp_path):
    made = project(spec("rows", "x * 2 if col < 10_000_000 else 0"))
    made.generate()
    command = ["verify", "--specs", made.specs, "--out", made.out, "--package", "kernels", "--backend", backend]
    command = [*map(str, command), "--results", str(tmp_path / "results")]
    file = made.folder / "cuda/f/v.cu"
    text = file.read_text()
    for right, wrong, status, words in [("2.0", "2.00", 0, "was never false"), ("2.0", "3.0", 1, "are wrong")]:
        assert right in text
        file.write_text(text.replace(right, wrong))
        result = CliRunner().invoke(app, command)
        assert (result.exit_code, "v.cu was edited" in result.output, words in result.output) == (status, True, True)
    assert not (tmp_path / "results").exists()
    assert Project(made.specs, made.out, made.package).drift().edited
