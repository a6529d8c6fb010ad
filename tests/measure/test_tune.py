"""`warpwright tune`, from a spec's search to the dispatch of the generated package."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from measure.planted_track import PlantedTrack
from support import generated
from warpwright.cli import app
from warpwright.emit.project import Project
from warpwright.measure import machine
from warpwright.measure.tuning import track

SPEC = """
    name: product
    op: gemm
    dtype: f32
    shapes: [[6, 5, 4], [9, 5, 4]]
    variants:
      first: {algorithm: naive, tile: [16, 16]}
      second: {algorithm: naive, tile: [8, 8]}
    search:
      naive: {tile: [[8, 8], [4, 4], [2, 2], [64, 64]]}
"""


def command(made, *options):
    return CliRunner().invoke(app, ["tune", "--specs", str(made.specs), "--json", *options])


@pytest.fixture
def made(project):
    pytest.importorskip("cuda.bindings")
    return project(SPEC)


@pytest.fixture
def tune(made, tmp_path, monkeypatch):
    """Runs the command with these planted times and faults."""
    monkeypatch.setattr(track, "Track", PlantedTrack)
    monkeypatch.setenv("PLANTED", str(tmp_path / "planted.json"))

    def tune(planted, *options):
        (tmp_path / "planted.json").write_text(json.dumps(planted))
        (tmp_path / "planted.log").write_text("")
        result = command(made, *options)
        assert result.stdout.startswith("["), (result.output, result.exception)
        (report,) = json.loads(result.stdout)
        (table,) = (yaml.safe_load(file.read_text()) for file in made.specs.glob("tuning/*/product.yaml"))
        winners = {choice["shape"][0]: choice["variant"].split("_")[:2] for choice in table["choices"]}
        log = (tmp_path / "planted.log").read_text().splitlines()
        return SimpleNamespace(**report, status=result.exit_code, winners=winners, written=table, log=log)

    return tune


def test_winners_reach_dispatch_and_a_second_run_resumes(made, tune):
    run = tune({"4x4 at 6": 50, "8x8 at 9": 60, "2x2 at 9": 59.5})
    assert run.status == 0 and not run.rejected
    assert run.winners == {6: ["naive", "4x4"], 9: ["second"]}, "2x2 wins by less than the margin"
    assert list(run.written["variants"].values()) == [{"algorithm": "naive", "tile": [4, 4]}]
    assert "4096 threads" in run.dropped['naive {"tile":[64,64]}']
    assert [line for line in run.log if not line.startswith("time")] == ["start", "prepare 6", "prepare 9"]
    assert run.log.count("time 8x8") == 2, "a candidate that the spec has already runs once for each shape"

    product = generated(Project(made.specs, made.out, made.package)).product

    def chosen(m, order="F"):
        return product.plan(np.ones((m, 4), "f"), np.ones((4, 5), "f", order), backend="emulator").variant

    assert [chosen(6), chosen(9), chosen(7), chosen(9, "C")] == [*run.written["variants"], "second", "first", "first"]

    more = tune({"4x4": 50}, "--shape", "6x5x4", "--shape", "7x5x4")
    assert [race["status"] for race in more.races] == ["on record", "tuned"]
    assert more.winners == run.winners | {7: ["naive", "4x4"]} and "prepare 6" not in more.log

    # A changed spec makes a new race, and a variant that no longer wins anything goes.
    (made.specs / "spec0.yaml").write_text((made.specs / "spec0.yaml").read_text().replace(", [2, 2]", ""))
    last = tune({"16x16": 10}, "--shape", "6x5x4", "--shape", "7x5x4")
    assert last.winners == {6: ["first"], 9: ["second"], 7: ["first"]} and "variants" not in last.written


def test_wrong_answers_are_rejected_untimed_and_without_a_restart(tune):
    run = tune({"4x4": "half", "2x2": "corner", "8x8": 90})
    assert run.status == 0 and run.winners == {6: ["second"], 9: ["second"]}
    reasons = list(run.rejected.values())
    assert "15 of 30 elements differ" in reasons[0] and " 1 of 30 elements differ" in reasons[1]
    assert run.log.count("start") == 1 and not any("4x4" in line or "2x2" in line for line in run.log)


def test_it_survives_a_crash_and_a_hang(tune):
    run = tune({"4x4": "crash", "2x2": "hang"}, "--timeout", "2")
    assert run.status == 0 and run.winners == {6: ["first"], 9: ["first"]}
    assert list(run.rejected.values()) == [
        "at 6x5x4: its process ended with status 7",
        "at 6x5x4: it did not finish in 2 s",
    ]


def test_a_variant_that_fails_later_loses_its_wins_and_the_specs_own_fail_the_command(tune):
    run = tune({"4x4 at 6": 50, "4x4 at 9": "late crash", "16x16": "half"})
    assert run.status == 1 and run.winners == {6: ["second"], 9: ["second"]} and "variants" not in run.written
    assert "float64" in run.rejected["first"] and len(run.rejected) == 2


def test_compiling_ahead_needs_no_gpu_and_writes_no_table(made):
    result = command(made, "--compile-only")
    assert result.exit_code == 0 and "compiled 4 kernels" in result.stderr
    assert not (made.specs / "tuning").exists()


def test_a_function_with_gradients_can_be_tuned(project):
    result = command(
        project(SPEC.replace("dtype: f32", "dtype: f32\n    gradients: true")), "product", "--compile-only"
    )
    assert result.exit_code == 0 and "compiled 4 kernels" in result.stderr


def test_without_a_gpu_it_says_so(made):
    if not machine.why_no_gpu():
        pytest.skip("there is a GPU")
    result = command(made)
    assert result.exit_code == 2 and "needs a GPU" in result.stdout


def test_nothing_to_tune_is_bad_input(project):
    result = command(project(SPEC[: SPEC.index("search")]))
    assert result.exit_code == 2 and "search block" in result.stdout


@pytest.mark.gpu
def test_on_a_gpu(project):
    made = project(SPEC.replace("[16, 16]", "[1, 1]").replace("[8, 8]}", "[1, 2]}"))
    result = command(made, "--shape", "256x256x256")
    assert result.exit_code == 0, result.output
    ((race,),) = (report["races"] for report in json.loads(result.stdout))
    assert race["status"] == "new variant" and race["microseconds"] < race["final"]["first"]

    import cupy

    a = cupy.ones((256, 256), "f")
    assert generated(made).product.plan(a, a.T).variant == race["variant"]
