"""The options, output and error handling that commands share."""

import functools
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

if TYPE_CHECKING:
    from warpwright.emit.project import Project
    from warpwright.model.function import Function, Variant

Item = TypeVar("Item")

FAILED_CHECK, BAD_INPUT = 1, 2
SPECS, OUT, RESULTS = Path("specs"), Path("generated"), Path("site/results")

Names = Annotated[list[str] | None, typer.Argument(help="Functions. The default is all.", show_default=False)]
Variants = Annotated[list[str] | None, typer.Option("--variant", help="Only this variant; may be repeated.")]
Specs = Annotated[Path, typer.Option("--specs", metavar="DIR", help="The folder of specs.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder that holds the generated package.")]
Package = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The package's name. The default is that in pyproject.toml, or else kernels."),
]
Results = Annotated[Path, typer.Option("--results", metavar="DIR", help="Where results from a GPU are stored.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def open_project(specs: Path, out: Path, package: str | None) -> "Project":
    from warpwright.emit.project import Project, package_name

    return Project(specs, out, package_name(package))


def select_variants(functions: Sequence["Function"], names: Sequence[str] | None) -> list[tuple["Function", "Variant"]]:
    """The functions' variants with these names, or all of them."""
    from warpwright.emit.project import UsageError
    from warpwright.expr.parse import suggestion

    pairs = [(function, variant) for function in functions for variant in function.variants]
    known = dict.fromkeys(variant.name for _, variant in pairs)
    for name in names or ():
        if name not in known:
            raise UsageError(f"there is no variant {name}. {suggestion(name, known)}")
    return [(function, variant) for function, variant in pairs if not names or variant.name in names]


def status_of(error: Exception) -> int:
    from warpwright.measure.errors import WrongAnswer
    from warpwright.runtime import CompileError, KernelError

    return FAILED_CHECK if isinstance(error, WrongAnswer | CompileError | KernelError) else BAD_INPUT


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Turns what a user can mend into a message and an exit status."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        from warpwright.emit.project import UsageError
        from warpwright.emit.writer import WriteError
        from warpwright.measure.errors import WrongAnswer
        from warpwright.runtime import WarpwrightError
        from warpwright.spec import SpecError

        try:
            command(**options)
        except BrokenPipeError:  # as from `| head`, which Typer passes over in silence
            raise
        except (SpecError, UsageError, WriteError, OSError, WrongAnswer, WarpwrightError) as error:
            if options.get("as_json"):
                print_json({"errors": str(error).splitlines() if isinstance(error, SpecError) else [str(error)]})
            else:
                print(error, file=sys.stderr)
            raise typer.Exit(status_of(error)) from None

    return run


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    print(title)
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160).print(table)


def with_progress(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Shows a bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import track

    yield from track(items, label, total, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
