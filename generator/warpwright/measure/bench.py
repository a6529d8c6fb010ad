"""Races a function against its rivals on one problem."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from warpwright.measure import machine
from warpwright.measure.errors import WrongAnswer
from warpwright.measure.instances import fingerprint
from warpwright.measure.results import Row
from warpwright.measure.timing import ROUNDS, Contender, race, sets_for_cold_cache
from warpwright.measure.vendors import VENDORS
from warpwright.measure.vendors.base import Rival, Trial
from warpwright.measure.verify import Generated
from warpwright.model.function import Function
from warpwright.ops import OPS
from warpwright.runtime.errors import Unavailable

KEY = ("gpu", "shape", "dtype", "layout", "named")


def prepare(generated: Generated, function: Function, shape: Sequence[int], dtype: str, layout: str) -> Trial:
    """Random arguments on the GPU, in enough sets to keep L2 cold."""
    import cupy

    cupy.get_default_memory_pool().free_all_blocks()  # earlier problems' arrays, which PyTorch could not reuse
    vendor, case = VENDORS[function.op], OPS[function.op].bench_case(function, shape, layout)
    sets = [vendor.arguments(generated, function, case, dtype, seed=0)]
    count = sets_for_cold_cache(vendor.bytes_moved(sets[0]), machine.gpu().l2_bytes)
    sets += [vendor.arguments(generated, function, case, dtype, seed) for seed in range(1, count)]
    return Trial(generated, function, case, dtype, sets)


def our_contender(trial: Trial, named: str | None) -> tuple[Contender, Any]:
    """Our call and its plan. With no name, the function chooses the variant."""
    import cupy

    plans = [trial.generated.plan(**arguments, variant=named) for arguments in trial.sets]
    most = max(plan.workspace_bytes for plan in plans)  # sparse matrices differ in size
    workspace = cupy.empty(most, cupy.uint8) if most else None

    def call(i: int) -> None:
        trial.generated(**trial.sets[i], variant=named, workspace=workspace)

    return Contender(f"variant {named}", call), plans[0]


def checked_contender(trial: Trial, named: str | None) -> tuple[Contender, Any]:
    """The same, once its answer has been checked."""
    contender, plan = our_contender(trial, named)
    tolerance = trial.function.variant(plan.variant).tolerance[trial.dtype]
    if problem := VENDORS[trial.function.op].check(trial, lambda: contender.call(0), tolerance):
        raise WrongAnswer(f"{trial.function.name}, variant {plan.variant}, on {trial.case}: {problem}")
    return contender, plan


def _takes(trial: Trial, named: str | None) -> bool:
    """A variant may turn a problem down. If they all do, there is nothing to time."""
    try:
        trial.generated.plan(**trial.sets[0], variant=named)
    except ValueError as refusal:
        if named is None:
            raise Unavailable(str(refusal)) from None
        return False
    return True


def bench(
    generated: Generated,
    function: Function,
    shape: Sequence[int],
    dtype: str,
    layout: str,
    variants: Sequence[str | None] = (None,),
    rivals: Sequence[str] | None = None,
    rounds: int = ROUNDS,
) -> list[Row]:
    """One row for each variant that takes the shape. None stands for the default call.

    The default call meets the rivals in a race of its own. Slow variants let a power-capped GPU cool, so a race beside
    them would favour whoever came next.
    """
    trial = prepare(generated, function, shape, dtype, layout)
    ours = {named: checked_contender(trial, named) for named in variants if _takes(trial, named)}
    opponents = VENDORS[function.op].rivals(trial, rivals) if ours else []
    problem = {"gpu": machine.gpu().name, "shape": list(shape), "dtype": dtype, "layout": layout}
    rows = []
    for is_default in (True, False):
        if field := {named: entry for named, entry in ours.items() if (named is None) == is_default}:
            rows += [problem | row for row in _race(trial, field, opponents, rounds)]
    return rows


def _race(
    trial: Trial, ours: Mapping[str | None, tuple[Contender, Any]], opponents: Sequence[Rival], rounds: int
) -> Iterator[Row]:
    contenders = [*(contender for contender, _ in ours.values()), *(rival.contender for rival in opponents)]
    times, state = race(contenders, len(trial.sets), rounds)

    # The ratio is to the fastest rival that does the whole job, or failing that, a part of it.
    best = min(opponents, key=lambda rival: (not rival.complete, times[rival.contender.name])).contender.name
    function = trial.function
    for named, (contender, plan) in ours.items():
        yield {
            "named": named,
            "variant": plan.variant,
            "hash": fingerprint(function, function.variant(plan.variant)),
            **times[contender.name]._asdict(),
            "rival": best,
            "ratio": round(times[best].microseconds / times[contender.name].microseconds, 4),
            "rivals": {rival.contender.name: times[rival.contender.name]._asdict() for rival in opponents},
            "flops": OPS[function.op].flops(function, trial.case.sizes),
            "bytes": VENDORS[function.op].bytes_moved(trial.sets[0]),
            "workspace_bytes": plan.workspace_bytes,
            "state": state,
            "machine": machine.description(),
        }
