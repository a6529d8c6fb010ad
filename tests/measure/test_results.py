"""Stored results, and the runs on a GPU that make them."""

import json

import pytest

from support import CATALOGUE
from warpwright.emit.project import UsageError
from warpwright.measure import bench as bench_module
from warpwright.measure import timing
from warpwright.measure.bench import bench
from warpwright.measure.errors import WrongAnswer
from warpwright.measure.results import ResultFile
from warpwright.measure.verify_run import verify_and_record
from warpwright.runtime import Unavailable

SPEC = "name: f\nop: gemm\ndtype: f32\nlayouts: row_col\nepilogue: {}\nvariants: {{simple: {{algorithm: naive}}}}"


def test_a_row_replaces_only_its_old_self(tmp_path):
    for row in [{"gpu": "A", "time": 1}, {"gpu": "B", "time": 2}, {"gpu": "A", "time": 3}]:
        ResultFile(tmp_path, "bench", "f", ["gpu"]).store(row)
    stored = json.loads((tmp_path / "bench" / "f.json").read_text())
    assert stored == {"format": 1, "rows": [{"gpu": "A", "time": 3}, {"gpu": "B", "time": 2}]}


@pytest.mark.parametrize("text", ['{"format": 2, "rows": []}', '{"format": 1, "ro', "[]"])
def test_a_file_that_cannot_be_read_is_left_alone(tmp_path, text):
    (tmp_path / "bench").mkdir()
    (tmp_path / "bench" / "f.json").write_text(text)
    with pytest.raises(UsageError, match=r"f\.json"):
        ResultFile(tmp_path, "bench", "f", ["gpu"])
    assert (tmp_path / "bench" / "f.json").read_text() == text


@pytest.mark.gpu
def test_verify_resumes_until_the_kernel_changes(project, tmp_path):
    statuses = []
    for epilogue in ("acc", "acc  # a remark", "2 * acc"):
        made = project(SPEC.format(f"'{epilogue}'"))
        made.generate()
        function = made.functions["f"]
        statuses.append(verify_and_record(made.module.f, function, function.variants[0], tmp_path, False)["status"])
    assert statuses == ["passed", "passed (on record)", "passed"]


@pytest.mark.gpu
def test_bench_reports_a_ratio_from_its_own_times():
    (row,) = bench(CATALOGUE.module.hgemm, CATALOGUE.functions["hgemm"], (512, 512, 512), "f16", "row_col", rounds=4)
    assert row["ratio"] == pytest.approx(row["rivals"]["cuBLAS"]["microseconds"] / row["microseconds"], rel=1e-3)
    assert row["flops"] == 2 * 512**3


@pytest.mark.gpu
def test_bench_takes_sparse_matrices_whose_sizes_differ_from_set_to_set():
    (row,) = bench(CATALOGUE.module.spmv, spmv := CATALOGUE.functions["spmv"], (65536, 18, 2), "f32", spmv.layouts[0])
    assert row["workspace_bytes"] > 0


@pytest.mark.gpu
def test_bench_refuses_to_time_a_wrong_answer(project):
    made = project(SPEC.format("acc"))
    made.generate()
    generated, source = made.module.f, made.folder / "cuda" / "f" / "simple.cu"
    source.write_text(source.read_text().replace("i < k", "i < k - 1"))
    with pytest.raises(WrongAnswer, match="elements are wrong"):
        bench(generated, made.functions["f"], (64, 64, 64), "f32", "row_col")


@pytest.mark.gpu
def test_the_default_call_has_a_race_of_its_own(monkeypatch):
    fields, race = [], bench_module.race

    def watched(contenders, *arguments):
        fields.append([each.name for each in contenders])
        return race(contenders, *arguments)

    monkeypatch.setattr(bench_module, "race", watched)
    function, variants = CATALOGUE.functions["hgemm"], [None, "naive", "mma"]
    rows = bench(CATALOGUE.module.hgemm, function, (512, 512, 512), "f16", "row_col", variants, rounds=4)
    assert [row["named"] for row in rows] == variants
    assert fields == [["variant None", "cuBLAS"], ["variant naive", "variant mma", "cuBLAS"]]


@pytest.mark.gpu
def test_a_slow_call_sits_most_rounds_out(monkeypatch):
    import cupy

    monkeypatch.setattr(timing, "_SLOW_MICROSECONDS", 0)
    calls = cupy.zeros((), "i4")
    timing.race([timing.Contender("slow", lambda _: cupy.add(calls, 1, out=calls))], sets=4)
    assert calls == 2 + 3  # one to warm up, one to find that it is slow, and the rounds


@pytest.mark.gpu
def test_a_problem_that_no_variant_takes_is_reported(project):
    made = project("{name: f, op: rows, dtype: f32, formula: x - max(x), variants: {short: {algorithm: registers}}}")
    made.generate()
    with pytest.raises(Unavailable, match="takes rows of at most"):
        bench(made.module.f, made.functions["f"], (4, 100_000), "f32", "any")
