"""The sweep's bookkeeping, with a planted race in place of the GPU's."""

import csv
import json

import pytest
from typer.testing import CliRunner

from warpwright.cli import app
from warpwright.measure import bench, ceilings, machine
from warpwright.measure.errors import WrongAnswer
from warpwright.runtime.steps import Device

SPEC = """
name: {}
op: gemm
dtype: f32
epilogue: {}
shapes: [[8, 8, 8], [16, 16, 16]]
variants: {{simple: {{algorithm: naive}}}}
"""
FAULTS = {
    "wrong": WrongAnswer("3 elements are wrong"),
    "too_large": MemoryError("out of memory"),
    "stopped": KeyboardInterrupt(),
}


@pytest.fixture
def raced(monkeypatch):
    """What was measured, in order. Functions with the names in FAULTS fail so."""
    log = []

    def planted_race(generated, function, shape, dtype, layout, variants, rivals):
        if function.name in FAULTS:
            raise FAULTS[function.name]
        log.append((function.name, shape[0], *(variants if variants != [None] else ())))
        row = {"gpu": "G", "shape": list(shape), "dtype": dtype, "layout": layout, "variant": "simple", "ratio": 0.5}
        row |= {"microseconds": 2.0, "spread": 0, "flops": 1, "bytes": 1, "rivals": {"r": {"microseconds": 1.0}}}
        return [row | {"named": named, "state": {"sm_mhz": 7}, "machine": {"commit": "c"}} for named in variants]

    def planted_ceilings():
        log.append("ceilings")
        return {"gpu": "G", "gigabytes_per_second": 1, "teraflops": {"f32": 1}}

    monkeypatch.setattr(bench, "bench", planted_race)
    monkeypatch.setattr(ceilings, "measure", planted_ceilings)
    monkeypatch.setattr(machine, "gpu", lambda: Device("G", 90, 1, 1, 1))
    return log


def sweep(made, results, *arguments):
    made.generate()
    folders = ["--specs", made.specs, "--out", made.out, "--package", made.package, "--results", results]
    return CliRunner().invoke(app, ["bench", *arguments, *map(str, folders)])


def test_a_sweep_repeats_only_what_changed(project, tmp_path, raced):
    first = sweep(project(SPEC.format("f", "acc"), SPEC.format("g", "acc")), tmp_path)
    assert raced == ["ceilings", ("f", 8), ("f", 16), ("g", 8), ("g", 16)]
    raced.clear()
    second = sweep(project(SPEC.format("f", "acc"), SPEC.format("g", "2 * acc")), tmp_path)
    assert raced == [("g", 8), ("g", 16)]
    assert (second.exit_code, second.output) == (0, first.output)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["f"], [("f", 8), ("f", 16)]),
        (["f", "--resume"], []),
        (["--again"], ["ceilings", ("f", 8), ("f", 16)]),
        (["--variant", "all"], [("f", 8, "simple"), ("f", 16, "simple")]),
        (["f", "--variant", "all", "--shape", "8x8x8"], [("f", 8, None, "simple")]),
        (["--rival", "other", "--shape", "8x8x8"], [("f", 8)]),
        (["--ceilings"], ["ceilings"]),
    ],
)
def test_what_is_timed_again(project, tmp_path, raced, arguments, expected):
    made = project(SPEC.format("f", "acc"))
    sweep(made, tmp_path)
    raced.clear()
    assert sweep(made, tmp_path, *arguments).exit_code == 0
    assert raced == expected


def test_a_sweep_of_every_variant_covers_the_plain_one(project, tmp_path, raced):
    made = project(SPEC.format("f", "acc"))
    first = sweep(made, tmp_path, "--variant", "all")
    raced.clear()
    assert sweep(made, tmp_path).exit_code == 0
    assert sweep(made, tmp_path, "--variant", "all").output == first.output
    assert raced == []


def test_a_sweep_of_one_type_leaves_out_functions_without_it(project, tmp_path, raced):
    made = project(SPEC.format("f", "acc"), SPEC.format("g", "acc").replace("f32", "[f32, f64]"))
    assert sweep(made, tmp_path, "--dtype", "f64").exit_code == 0
    assert raced == ["ceilings", ("g", 8), ("g", 16)]
    for arguments in (["--dtype", "f16"], ["f", "g", "--dtype", "f64"]):
        refused = sweep(made, tmp_path, *arguments)
        assert (refused.exit_code, "f has f32" in refused.stderr) == (2, True)


def test_an_empty_shape_is_not_timed(project, tmp_path, raced):
    assert sweep(project(SPEC.format("f", "acc").replace("[8, 8, 8]", "[0, 8, 8]")), tmp_path, "f").exit_code == 0
    assert raced == [("f", 16)]


def test_a_sweep_goes_on_past_a_problem_that_does_not_fit(project, tmp_path, raced):
    result = sweep(project(SPEC.format("too_large", "acc"), SPEC.format("zed", "acc")), tmp_path)
    assert (result.exit_code, "too_large 8x8x8 was not timed: out of memory" in result.stderr) == (2, True)
    assert raced == ["ceilings", ("zed", 8), ("zed", 16)]


def test_an_interrupted_sweep_keeps_what_it_finished(project, tmp_path, raced):
    assert sweep(project(SPEC.format("f", "acc"), SPEC.format("stopped", "acc")), tmp_path).exit_code != 0
    assert len((tmp_path / "bench.csv").read_text().splitlines()) == 3
    raced.clear()
    sweep(project(SPEC.format("f", "acc"), SPEC.format("zed", "acc")), tmp_path)
    assert raced == [("zed", 8), ("zed", 16)]


def test_a_wrong_answer_fails_the_sweep_but_does_not_stop_it(project, tmp_path, raced):
    result = sweep(project(SPEC.format("wrong", "acc"), SPEC.format("zed", "acc")), tmp_path, "--json")
    assert result.exit_code == 1
    assert "wrong 8x8x8 was not timed: 3 elements are wrong" in result.stderr
    assert [row["function"] for row in json.loads(result.stdout)] == ["zed", "zed"]
    table = csv.DictReader((tmp_path / "bench.csv").read_text().splitlines())
    assert [(row["shape"], row["ratio"], row["sm_mhz"]) for row in table] == [
        ("8x8x8", "0.5", "7"),
        ("16x16x16", "0.5", "7"),
    ]


@pytest.mark.gpu
def test_the_ceilings_are_all_measured():
    row = ceilings.measure()
    assert min(row["gigabytes_per_second"], *(row["teraflops"][dtype] for dtype in ("f32", "tf32", "f16"))) > 0
