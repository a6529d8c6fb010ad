"""Rewrites the README's figures, and its chart, from the stored results. Run it as `make readme`."""

import hashlib
import re
from pathlib import Path

import manual
from manual.figures import Figures, not_measured
from manual.markup import paragraphs
from manual.training import Training
from manual.untuned import untuned
from warpwright.measure.report import charts
from warpwright.measure.report.record import Record, Timed

CHART = "site/ladder.svg"

_BLOCK = re.compile(r"(?<=<!-- figures: `make readme` writes these -->\n).*(?=<!-- end of figures -->)", re.DOTALL)
_LEAD = re.compile(r"(?<=<!-- training: `make readme` writes this -->\n).*(?=<!-- end of training -->)", re.DOTALL)
_HEADLINES = (
    *("matmul_bf16", "linear_gelu", "linear_silu_residual", "swiglu", "matmul_fp8", "sgemm_split", "sgemm"),
    *("attention", "causal_attention", "causal_attention_backward", "softcap_attention", "decode_attention"),
    *("softmax", "conv2d", "spmv", "trsm"),
)


def ladders(record: Record) -> list[list[Timed]]:
    return [ladder for name in ("sgemm", "hgemm") for ladder in record.ladders(name)[:1]]


def digest(record: Record) -> str:
    """A hash of what the chart shows. The chart holds it, since its own bytes change with Matplotlib's version."""
    shown = [(rung.row, rung.changed) for ladder in ladders(record) for rung in ladder]
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]


def refreshed(readme: str, record: Record) -> str:
    figures, block = Figures(record), not_measured("warpwright bench --variant all")
    if record.timings:
        block = paragraphs(
            f"Speed on {figures.gpu()} against the fastest rival that was raced, as a geometric mean over shapes and "
            "at worst. Above 1 is faster. These calls take automatic variants, at sizes that nobody tuned:",
            untuned(record),
            "These are shipped functions, on the shapes that their specs list:",
            figures.summary(*_HEADLINES),
            f"![The speed of each rung of the GEMM ladders]({CHART})" if ladders(record) else "",
        )
    readme = _LEAD.sub(lambda _: f"\n{Training(record).training_summary()}\n\n", readme)
    return _BLOCK.sub(lambda _: f"\n{block}\n\n", readme)


def rewrite(root: Path, record: Record) -> None:
    readme = root / "README.md"
    readme.write_text(refreshed(readme.read_text("utf-8"), record), "utf-8")
    (root / CHART).unlink(missing_ok=True)
    if several := ladders(record):
        with charts.style():
            (root / CHART).write_text(charts.svg(charts.ladders(several), digest(record)), "utf-8")


if __name__ == "__main__":
    rewrite(manual.ROOT, Record(manual.ROOT / "site" / "results", manual.reported()))
