"""The report: each chart as an SVG file, and all of them with the tables as one PDF."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from warpwright.measure.report import charts
from warpwright.measure.report.record import CHANGED, Record, figure

Item = TypeVar("Item")

_A4, _LINES, _COLUMNS = (8.27, 11.69), 72, 120  # inches, and the text of a page
_SUMMARIES_A_PAGE, _RUNGS_A_PAGE, _GAP = 40, 36, 4  # a ladder's title and axis take the room of so many rungs
_METHOD = (
    "Each speed is a ratio to the fastest rival in the same process, on the same random inputs, rotated to keep L2 "
    "cold. Times are medians of interleaved CUDA-graph replays, and include packing and helper kernels. Each answer "
    "was checked first. A mean is geometric. Above 1 is faster than the rival."
)


def write(record: Record, folder: Path) -> list[Path]:
    """Writes the report of a record that has timings, and returns its files, the PDF first."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / "report.pdf"]
    with charts.style(), PdfPages(files[0], metadata={"Title": "Warpwright report", "CreationDate": None}) as pdf:
        for page in _text_pages(f"Warpwright on {record.gpu}", _overview(record)):
            pdf.savefig(page)
        for name, chart in _charts(record):
            pdf.savefig(chart, bbox_inches=_page_around(chart))
            chart.set_layout_engine(None)  # it is laid out now, which takes as long as drawing it
            files.append(folder / f"{name}.svg")
            files[-1].write_text(charts.svg(chart), "utf-8")
        for page in _text_pages("Every default call", _calls(record)):
            pdf.savefig(page)
    return files


def _charts(record: Record) -> Iterator[tuple[str, Figure]]:
    yield "roofline", charts.roofline(record)
    for i, summaries in enumerate(_runs(record.summaries(), _SUMMARIES_A_PAGE)):
        yield f"ratios-{i + 1}", charts.ratios(summaries)
    for name in record.functions:
        if ladders := record.ladders(name):  # the fullest come first; bench.csv has the rest
            yield f"ladder-{name}", charts.ladders(ladders[: max(1, _RUNGS_A_PAGE // (len(ladders[0]) + _GAP))])


def _page_around(chart: Figure) -> Bbox:
    """A page with the chart at its top. Only a very long ladder needs more than A4."""
    margin = (_A4[0] - charts.WIDTH) / 2
    top = chart.get_figheight() + margin
    return Bbox.from_extents(-margin, min(-margin, top - _A4[1]), charts.WIDTH + margin, top)


def _overview(record: Record) -> list[str]:
    facts = record.conditions()
    if not record.ceilings:
        facts.append(("Ceilings", "not measured. `warpwright bench --ceilings` adds them to the roofline."))
    if missing := [name for name in record.functions if not record.defaults(name)]:
        facts.append(("Not measured", ", ".join(missing)))
    lines = [*textwrap.wrap(_METHOD, _COLUMNS), ""]
    for label, text in facts:
        lines += textwrap.wrap(text, _COLUMNS, initial_indent=f"{label + ':':14}", subsequent_indent=" " * 14)
    rows = [
        [s.function + s.mark, s.dtype, s.group, str(len(s.timings)), f"{s.mean:.2f}x", f"{s.worst:.2f}x", s.rivals]
        for s in record.summaries()
    ]
    return [*lines, "", *_aligned(["function", "type", "group", "shapes", "mean", "worst", "rival"], rows)]


def _calls(record: Record) -> list[str]:
    rows = [
        [
            *(each.function.name + each.mark, each.problem, each.row["variant"], figure(each.microseconds)),
            *(f"{figure(each.rate)} {each.unit}", f"{each.ratio:.2f}x {each.row['rival']}"),
        ]
        for each in record.defaults()
    ]
    return _aligned(["function", "problem", "variant", "us", "rate", "speed"], rows)


def _aligned(columns: list[str], rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(columns, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)) for row in [columns, ["-" * width for width in widths], *rows]]
    return lines + ["", CHANGED] * any("†" in row[0] for row in rows)


def _text_pages(title: str, lines: Sequence[str]) -> Iterator[Figure]:
    size = 7.2 * _COLUMNS / max(_COLUMNS, *map(len, lines))
    for some in _runs(lines, _LINES):
        page = Figure(_A4)
        page.text(0.06, 0.95, title, fontsize=14, fontweight="bold", color="black")
        page.text(0.06, 0.925, "\n".join(some), family="monospace", size=size, va="top", color="black", linespacing=1.4)
        yield page


def _runs(items: Sequence[Item], length: int) -> list[Sequence[Item]]:
    return [items[i : i + length] for i in range(0, len(items), length)]
