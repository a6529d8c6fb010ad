"""Races the likeliest settings of a function's open parameters against its rival, and prints them beside the estimates.

This shows where a call's own choice is not the fastest. It stores nothing, and needs a GPU:

    python benchmarks/entrants.py grouped_matmul linear_int4:1x4096x14336
"""

import argparse
from pathlib import Path

import numpy as np

from warpwright.emit.project import Project
from warpwright.measure import bench, machine, timing
from warpwright.measure.compiling import compile_report, in_parallel
from warpwright.measure.vendors import VENDORS
from warpwright.model.function import Function
from warpwright.runtime import dispatch
from warpwright.runtime.nvrtc import architecture

ROUNDS, REPLAY_MICROSECONDS = 5, 3000


def race(project: Project, function: Function, shape: tuple[int, ...], most: int, gather: str | None) -> None:
    generated = getattr(project.module, function.name)
    trial = bench.prepare(generated, function, shape, function.dtypes[0], function.layouts[0])
    if gather:
        import cupy

        (axis,) = next(each.axes for each in function.having("input") if each.name == gather)
        indices = cupy.asarray(np.random.default_rng(0).permutation(trial.case.sizes[axis]))
        for each in trial.sets:
            each[gather] = indices
    request = dispatch.Request(machine.gpu(), False, None, None)
    found = dispatch.entrants(generated.implementations, generated.problem(**trial.sets[0])[0], request)
    runs = dict(list(found.items())[:most])
    target = architecture(machine.gpu().capability)
    list(
        in_parallel(
            lambda each: compile_report(each, target), {each for run in runs.values() for each in run.instances}
        )
    )

    ours = {entrant: bench.our_contender(trial, entrant)[0] for entrant in runs}  # type: ignore[arg-type]
    rival = VENDORS[function.op].rivals(trial, None)[0].contender
    times, _ = timing.race([rival, *ours.values()], len(trial.sets), ROUNDS, REPLAY_MICROSECONDS)
    theirs = times[rival.name].microseconds
    print(f"{function.name} {'x'.join(map(str, shape))}: {rival.name} takes {theirs:.1f} us. The call takes the first.")
    for entrant, run in runs.items():
        taken, settled = times[ours[entrant].name].microseconds, " ".join(f"{k}={v}" for k, v in run.settled.items())
        print(
            f"  {taken:8.1f} us {theirs / taken:5.2f}x, estimate {run.microseconds:7.1f}: {entrant.variant} {settled}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("calls", nargs="+", help="NAME for the spec's shapes, or NAME:SHAPE")
    parser.add_argument("--most", type=int, default=14, help="how many settings to time on each shape")
    parser.add_argument("--gather", metavar="INPUT", help="pass this list of rows, shuffled. The rival gathers nothing")
    arguments = parser.parse_args()
    project = Project(Path("specs"), Path("generated"), "warpwright_kernels")
    for name, _, shape in (each.partition(":") for each in arguments.calls):
        function = project.functions[name]
        for sizes in [tuple(map(int, shape.split("x")))] if shape else function.shapes:
            race(project, function, sizes, arguments.most, arguments.gather)


if __name__ == "__main__":
    main()
