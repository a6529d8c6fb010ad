"""`warpwright report`."""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from warpwright.cli import common
from warpwright.cli.common import OUT, RESULTS, SPECS, Json, Names, Out, Package, Results, Specs


def report(
    names: Names = None,
    to: Annotated[Path, typer.Option(metavar="DIR", help="Where the PDF and the charts go.")] = Path("build/report"),
    gpu: Annotated[
        str | None, typer.Option(metavar="NAME", help="The default is the GPU with the most stored timings.")
    ] = None,
    results: Results = RESULTS,
    specs: Specs = SPECS,
    out: Out = OUT,
    package: Package = None,
    as_json: Json = False,
) -> None:
    """Draw the stored timings as charts and a PDF. They are ladders, a roofline and ratios, and need no GPU."""
    from warpwright.emit.project import UsageError
    from warpwright.measure.report.record import Record
    from warpwright.runtime import Unavailable

    functions = common.open_project(specs, out, package).select(names)
    record = Record(results, {function.name: function for function in functions}, gpu)
    if not record.timings:
        raise UsageError(f"{results} has no timings of these functions. Run `warpwright bench --variant all` first.")
    if not importlib.util.find_spec("matplotlib"):
        raise Unavailable("Charts need Matplotlib. Run: pip install matplotlib")
    from warpwright.measure.report import document

    files = document.write(record, to)
    changed = sorted({each.function.name for each in record.timings if each.changed})
    if as_json:
        return common.print_json({"gpu": record.gpu, "files": list(map(str, files)), "changed": changed})
    print(f"Wrote {files[0]}, and its {len(files) - 1} charts beside it, from {len(record.timings)} timings.")
    if changed:
        print(f"Changed since they were timed, and marked so: {', '.join(changed)}.")
