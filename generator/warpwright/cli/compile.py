"""`warpwright compile`."""

from typing import Annotated

import typer

from warpwright.cli import common
from warpwright.cli.common import OUT, SPECS, Json, Names, Out, Package, Specs, Variants


def compile(
    names: Names = None,
    arch: Annotated[
        list[str] | None, typer.Option(help="Such as sm_90; may be repeated. The default is this GPU's, or else sm_90.")
    ] = None,
    variants: Variants = None,
    specs: Specs = SPECS,
    out: Out = OUT,
    package: Package = None,
    as_json: Json = False,
) -> None:
    """Compile kernels, and show registers and spills. The cubins stay in the cache."""
    from warpwright.emit.project import UsageError
    from warpwright.measure import machine
    from warpwright.measure.compiling import compile_report, in_parallel
    from warpwright.measure.instances import instances
    from warpwright.runtime.nvrtc import architecture
    from warpwright.spec.schema import choose_architecture

    try:
        capabilities = [int(choose_architecture(name).removeprefix("sm_")) for name in arch or ()]
    except ValueError as error:
        raise UsageError(f"--arch: {error}") from None
    capabilities = capabilities or [90 if machine.why_no_gpu() else machine.gpu().capability]
    jobs = {
        (instance.source.text, instance.expression, capability): (instance, architecture(capability))
        for function, variant in common.select_variants(
            common.open_project(specs, out, package).select(names), variants
        )
        for capability in capabilities
        if machine.serves(variant, capability)
        for instance in instances(function, variant)
    }
    reports = list(
        common.with_progress(in_parallel(lambda job: compile_report(*job), jobs.values()), "Compiling", len(jobs))
    )
    if as_json:
        common.print_json([report._asdict() for report in reports])
    else:
        rows = [(each.kernel.replace("ww::", ""), each.arch, each.registers, each.spill_bytes) for each in reports]
        common.print_table(f"{len(reports)} kernels", ["kernel", "arch", "registers", "spilled bytes"], rows)
        print("".join(f"{each.kernel}, {each.arch}: {fault}\n" for each in reports for fault in each.faults), end="")
    if any(report.faults for report in reports):
        raise typer.Exit(common.FAILED_CHECK)
