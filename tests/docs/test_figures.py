"""What pages and the README say about results that are there, missing, or out of date."""

import shutil

import pytest

import manual
import planted_results as planted
import readme
from manual.catalogue_pages import Catalogue
from manual.evidence import Evidence
from manual.figures import Figures
from manual.markup import text
from manual.sources import Sources
from manual.training import Training
from support import CATALOGUE, ROOT
from warpwright.measure.instances import fingerprint
from warpwright.measure.report.record import CHANGED, Record
from warpwright.measure.results import ResultFile

SGEMM, SHAPE = CATALOGUE.functions["sgemm"], (4096, 4096, 4096)


def record(folder):
    return Record(folder, CATALOGUE.functions)


def test_the_readme_shows_the_stored_results():
    stored, page, chart = (
        Record(ROOT / "site" / "results", manual.reported()),
        (ROOT / "README.md").read_text("utf-8"),
        ROOT / readme.CHART,
    )
    assert page == readme.refreshed(page, stored), "run `make readme`"
    assert readme.digest(stored) in chart.read_text("utf-8") if readme.ladders(stored) else not chart.exists()


def test_rewriting_the_readme_follows_the_results(tmp_path):
    shutil.copy(ROOT / "README.md", tmp_path)
    (tmp_path / "site").mkdir()
    for named in (None, "naive", "tiled"):
        planted.timing(tmp_path, SGEMM, SHAPE, named, 100, 123)
    readme.rewrite(tmp_path, record(tmp_path))
    assert "| `sgemm` | f32 | 1 | rival | 1.23x | 1.23x |" in (tmp_path / "README.md").read_text("utf-8")
    assert readme.digest(record(tmp_path)) in (tmp_path / readme.CHART).read_text("utf-8")
    planted.timing(tmp_path, SGEMM, SHAPE, "tiled", 101, 123)
    assert readme.digest(record(tmp_path)) not in (tmp_path / readme.CHART).read_text("utf-8")


@pytest.mark.parametrize(
    ("microseconds", "verdict"),
    [(50, "Faster here:** `padded` runs at 2.00"), (200, "Slower here:** `padded` runs at 0.50"), (99, "No clear")],
)
def test_a_verdict_follows_from_the_times(tmp_path, microseconds, verdict):
    planted.timing(tmp_path, SGEMM, SHAPE, "tiled", 100, 10)
    planted.timing(tmp_path, SGEMM, SHAPE, "padded", microseconds, 10)
    figures = Figures(record(tmp_path))
    assert verdict in figures.step("sgemm", "tiled", "padded")
    assert CHANGED not in figures.step("sgemm", "tiled", "padded")
    assert "Not measured" in figures.step("sgemm", "padded", "blocked")


def test_nothing_is_claimed_without_results(tmp_path):
    figures = Figures(record(tmp_path))
    bare = [figures.summary, figures.losses, figures.conditions, figures.ceilings, figures.accuracy]
    said = [
        *(macro() for macro in bare),
        figures.calls("sgemm"),
        Evidence(record(tmp_path)).counters("sgemm", ["naive"]),
    ]
    assert all(each.startswith("*Not measured.*") for each in said)


def test_a_loss_is_listed_and_a_changed_kernel_marked(tmp_path):
    planted.timing(tmp_path, SGEMM, SHAPE, None, 100, 50, hash="old")
    planted.timing(tmp_path, SGEMM, (8, 8, 8), None, 100, 200)
    losses = Figures(record(tmp_path)).losses()
    assert "Of 2 timed calls, 1 are slower" in losses
    assert ("4096x4096x4096" in losses, "8x8x8" in losses, CHANGED in losses) == (True, False, True)


def test_a_loss_of_the_hosts_time_is_listed(tmp_path):
    times = {"torch.mm": 20, "matmul_bf16": 25}
    ResultFile(tmp_path, "hosts", "torch_host_time", ["gpu"]).store({"gpu": "G", "microseconds": times})
    losses = Figures(record(tmp_path)).host_losses().splitlines()[2:]
    assert losses == [r"| The host's time for a call | matmul\_bf16 | 25.0 | 0.80x torch.mm |"]


def test_the_training_figures_follow_from_what_is_stored(tmp_path):
    training = Training(record(tmp_path))
    macros = [training.training_summary, training.training_details, training.loss_curves, training.invariance_cost]
    macros.append(lambda: training.step_profile("llama"))
    assert all(macro().startswith("*Not measured.*") for macro in macros)

    def store(name, **row):
        ResultFile(tmp_path, "hosts", name, ["gpu"]).store({"gpu": "G", **row})

    others = {"gibibytes": 2, "spread": 0.01, "host_milliseconds": 9, "error": 0.02}
    times = {"eager": 300, "warpwright": 100, "Liger": 150, "warpwright, batch-invariant": 110}
    contenders = {name: {"milliseconds": time, **others} for name, time in times.items()}
    kernels = [{"kernel": name, "launches": 2, "microseconds": time} for name, time in [("big", 9990), ("small", 10)]]
    store("models", work="llama", title="L", contenders=contenders, kernels=kernels)
    store("loss_curves", losses={"float32": [5, 2], "bf16": [5, 2.5], "patched": [5, 2.25]})
    same = {"usual": False, "invariant": True}
    store("batch_invariance", work="w", rows=1, microseconds={"usual": 10, "invariant": 15}, same_bits=same)
    wanted = [
        "| 300 ms, 2.0 GiB |  | 150 ms, 2.0 GiB | 1.50x |",
        "batch-invariant | 110 |",
        "bf16 | 0.12500 | 0.25000 |",
    ]
    wanted += ["| 1.50x | no, yes |", "| the rest | 2 | 0.01 | 0.1% |"]
    for words, macro in zip(wanted, macros, strict=True):
        assert words in macro()


def test_only_an_unchanged_pass_counts_as_verified(tmp_path):
    file = ResultFile(tmp_path, "verify", "sgemm", ["variant"])
    for variant, status, changed in zip(SGEMM.variants, ["passed", "passed", "FAILED"], [0, 1, 0], strict=False):
        row = {"gpu": "G", "variant": variant.name, "status": status, "cases": 9, "errors": {"float64": 0.5}}
        file.store(row | {"hash": "old" if changed else fingerprint(SGEMM, variant)})
    catalogue = Catalogue(CATALOGUE, record(tmp_path))
    assert "**1 on G**" in catalogue.architectures()
    page = dict(catalogue.pages())["catalogue/sgemm.md"]
    for words in ("passed 9 cases on G", "**changed since** it passed on G", "FAILED 9 cases on G", "not verified"):
        assert words in page


def test_an_excerpt_that_is_gone_stops_the_build():
    with pytest.raises(LookupError, match="no line with"):
        Sources(CATALOGUE).code("sgemm/naive", "no such words")


def test_a_specs_words_stay_text():
    assert text("<b>a | *b*</b>\n[c](d) `x<y`") == r"&lt;b&gt;a \| \*b\*&lt;/b&gt; \[c\](d) `x<y`"
