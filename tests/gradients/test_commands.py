"""The commands treat a backward pass as part of its function."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from support import write_project
from warpwright.cli import app

SPEC = """
name: scaled
op: rows
dtype: f32
inputs:
  weight: {shape: [n]}
formula: tanh(x) * weight
gradients: [weight]
variants: {plain: {algorithm: elementwise}}
"""


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.stdout


@pytest.fixture(autouse=True)
def inside_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_project(tmp_path / "project", SPEC).specs.parent)


def test_explain_prints_specs_that_give_the_derived_functions(project):
    Path("specs/gated.yaml").write_text("name: gated\nop: dual_gemm\ndtype: f16\nepilogue: acc * acc2\ngradients: yes")
    status, output = run("explain", "gated", "--backward")
    assert status == 0
    functions = project(*output.split("---\n")).functions
    assert list(functions) == ["backward_product_add_f16", "backward_product_f16", "gated_backward", "gated_saving"]
    assert functions["gated_backward"].formula.text == "d_acc = d_out * acc2\nd_acc2 = d_out * x"
    assert run("explain", "gated_saving", "--backward")[0] == 2


def test_verify_checks_the_derived_kernels_and_the_whole_pass():
    assert run("generate")[0] == 0
    status, output = run("verify", "scaled", "--json", "--backend", "emulator")
    checked = [(row["function"], row["variant"]) for row in json.loads(output)]
    assert (status, checked) == (
        0,
        [("scaled", "plain"), ("scaled_backward", "auto_down"), ("scaled", "its gradients")],
    )


def test_an_export_has_the_derived_functions():
    assert run("export", "scaled", "--to", "exported")[0] == 0
    assert any("scaled_backward(" in header.read_text() for header in Path("exported").rglob("*.h"))


def test_a_lesson_or_a_chosen_variant_is_exported_alone():
    for folder, flags in (("lesson", ["--lesson"]), ("chosen", ["--variant", "plain"])):
        assert run("export", "scaled", "--to", folder, *flags)[0] == 0
        assert not list(Path(folder).rglob("*backward*"))
