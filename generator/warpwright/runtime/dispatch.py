"""Chooses the variant for a call: the named one, else the tuned one, else the one whose plan estimates least time."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import NamedTuple

from warpwright.runtime.problem import Problem
from warpwright.runtime.run import Refusal, Run, TooMuchWorkspace
from warpwright.runtime.steps import Device
from warpwright.runtime.table import Row, Table
from warpwright.runtime.view import Scalar, View

Batches = Sequence[Sequence[View | Scalar]]  # the arguments of a plan, for each time that a call runs it

UNKNOWN_COST = 1e12  # microseconds, for a plan that has no estimate: it comes last
INVARIANT = "any batch-invariant one"  # stands in the place of a variant's name, so it goes wherever a call does
_HOPELESS = 10  # times the best estimate, past which a variant is not worth timing
_ENTRANTS_OF_A_VARIANT = 16  # the cheapest candidates, among which the fastest nearly always is


class Tuned(NamedTuple):
    """A call for which `warpwright tune` found a variant to be the fastest.

    Each of `arrays` is a name, a shape as a plan sees it but with its batch axes multiplied into one, and the axis
    that is contiguous, counted from the end.
    """

    gpu: str
    dtype: str
    arrays: tuple[tuple[str, tuple[int, ...], int], ...]

    def matches(self, device: Device, dtype: str, views: Mapping[str, View]) -> bool:
        def is_like(view: View, shape: tuple[int, ...], contiguous: int) -> bool:
            split = len(view.shape) - len(shape) + 1
            return view.stride[contiguous] in (0, 1) and shape == (math.prod(view.shape[:split]), *view.shape[split:])

        same = (self.gpu, self.dtype) == (device.name, dtype)
        return same and all(is_like(views[name], shape, axis) for name, shape, axis in self.arrays)


class Order(NamedTuple):
    """Variants whose orders have one name give a row the same bits in any batch, so long as they do not split K."""

    name: str
    rank: int  # the highest that can take a call serves it
    by_packs: bool = False  # whether that holds only for contiguous rows that start on 16 bytes


class Variant(NamedTuple):
    """One way to compute a function. `plan` takes a Run, then a view or a scalar for each parameter.

    Variants of one algorithm share a plan, which reads what tells them apart from `run.row`. That is either the
    variant's `parameters`, or the one of its `candidates` that the plan finds cheapest for the call.
    """

    name: str
    plan: Callable[..., None]
    dtypes: tuple[str, ...] | None = None  # None: all of the function's
    capabilities: tuple[int, ...] | None = None  # None: every GPU
    by_name_only: bool = False  # a call takes it only by naming it, or by being one that it won
    tuned: Sequence[Tuned] = ()  # the calls that it won
    parameters: Row | None = None
    candidates: Table | None = None
    order: Order | None = None


class Entrant(NamedTuple):
    """A variant, and if it has candidates, one of them."""

    variant: str
    row: int | None = None


class Request(NamedTuple):
    """What limits the choice. The emulator runs a variant whatever GPUs it is meant for."""

    device: Device
    emulated: bool
    variant: str | Entrant | None
    workspace_limit: int | None
    likely: str | None = None  # a guess at the winner. It saves time if it is right, and never changes the choice


def choose(variants: Sequence[Variant], problem: Problem, request: Request) -> tuple[str, Run]:
    """The variant that runs. A tuned one that cannot take the call, as for want of workspace, gives way."""
    if request.variant == INVARIANT:
        return _invariant(variants, problem, request._replace(variant=None))
    if request.variant is None and (winners := _tuned(variants, problem, request.device)):
        with suppress(ValueError):
            return _cheapest(winners, problem, request)
    return _cheapest(variants, problem, request)


def entrants(variants: Sequence[Variant], problem: Problem, request: Request) -> dict[Entrant, Run]:
    """What is worth timing on a call, cheapest first. The one that `choose` takes leads."""
    name, usual = choose(variants, problem, request)
    found = {}
    for variant in _allowed(variants, request):
        with suppress(Refusal):
            for run in itertools.islice(_distinct_runs(variant, problem, request), _ENTRANTS_OF_A_VARIANT):
                found[Entrant(variant.name, run.index)] = run
    ranked = sorted(found.items(), key=lambda pair: pair[1].microseconds)
    limit = _HOPELESS * ranked[0][1].microseconds
    hopeful = {entrant: run for entrant, run in ranked if not limit < run.microseconds < UNKNOWN_COST}
    chosen = next((key for key, run in ranked if key.variant == name and run.settled == usual.settled), Entrant(name))
    return {chosen: usual} | hopeful


def record(variant: Variant, problem: Problem, request: Request, row: int | None = None, budget: float = inf) -> Run:
    """Runs a variant's plan, with its cheapest candidate or else the given one.

    Raises Refusal if it cannot take the call, or once its estimate has passed `budget` microseconds.
    """
    _check_kind(variant, problem, request)
    return _record(variant, problem, _batches(problem), request, row, budget)


def _batches(problem: Problem) -> Batches:
    return problem.arguments if problem.has_results else []


def _record(
    variant: Variant,
    problem: Problem,
    batches: Batches,
    request: Request,
    row: int | None,
    budget: float,
    recall: bool = False,
) -> Run:
    """With `recall`, a plan may take the candidate that it took before, without estimates for the others."""
    run = Run(request.device, problem.dtype, len(problem.layouts), problem.settings)
    run.prepare(variant.parameters, variant.candidates, row, budget, request.workspace_limit)
    if recall and variant.candidates:
        run.choices = variant.candidates.choices
    for arguments in batches:
        variant.plan(run, *arguments)
        run.reuse_workspace()
    run.check_workspace()
    return run


def _check_kind(variant: Variant, problem: Problem, request: Request) -> None:
    if variant.dtypes and problem.dtype not in variant.dtypes:
        raise Refusal(f"takes {' or '.join(variant.dtypes)}, not {problem.dtype}")
    if variant.capabilities and not request.emulated and request.device.capability not in variant.capabilities:
        wanted = " or ".join(f"sm_{capability}" for capability in variant.capabilities)
        raise Refusal(f"needs {wanted}; this GPU is sm_{request.device.capability}")


def _allowed(variants: Sequence[Variant], request: Request) -> list[Variant]:
    if request.variant is None:
        return [variant for variant in variants if not variant.by_name_only]
    name = request.variant.variant if isinstance(request.variant, Entrant) else request.variant
    return [variant for variant in variants if variant.name == name]


def _tuned(variants: Sequence[Variant], problem: Problem, device: Device) -> list[Variant]:
    tuned = [variant for variant in variants if variant.tuned]
    if not tuned or not problem.arguments:
        return []
    views = {each.name: each for each in problem.arguments[0] if isinstance(each, View)}
    winners = (each for each in tuned if any(call.matches(device, problem.dtype, views) for call in each.tuned))
    return [each._replace(by_name_only=False) for each in winners]


def _invariant(variants: Sequence[Variant], problem: Problem, request: Request) -> tuple[str, Run]:
    """The cheapest variant of one order. Estimates have no say in which order that is, since they count the rows."""
    whole = [each._replace(candidates=_unsplit(each.candidates)) if each.candidates else each for each in variants]
    whole = [each for each in _allowed(whole, request) if not each.candidates or each.candidates.rows]
    orders = [each.order for each in reversed(whole) if each.order]
    for order in sorted(orders, key=lambda each: (-each.rank, -orders.count(each))):  # more variants fit more shapes
        alike = [each for each in whole if each.order and each.order.name == order.name]
        try:
            chosen = _cheapest(alike, problem, request._replace(workspace_limit=None))
        except ValueError:
            continue
        if order.by_packs and (name := _unaligned(problem)):
            has = f"the rows of {name} are not contiguous, or do not all start on 16 bytes"
            raise ValueError(f"{has}, so their bits would depend on their places. Pad them, and pass a slice")
        return chosen if request.workspace_limit is None else _cheapest(alike, problem, request)
    raise ValueError("no batch-invariant variant can take this call. If the package is old, generate it again")


@functools.cache
def _unsplit(table: Table) -> Table:
    return Table.of(row for row in table.rows if row.get("split", 1) == 1)


def _unaligned(problem: Problem) -> str | None:
    """The name of an array that runs along the first one's rows, and cannot be read in whole packs."""
    along = problem.signature.parameters[0].axes[-1:]
    for arguments in _batches(problem):
        for parameter, view in zip(problem.signature.parameters, arguments, strict=True):
            if isinstance(view, View) and view.present and parameter.axes[-1:] == along:
                starts = view.misalignment + view.offset, *(stride * view.itemsize for stride in view.stride[:-1])
                if view.stride[-1] not in (0, 1) or math.gcd(*starts) % 16:
                    return view.name
    return None


def _cheapest(variants: Sequence[Variant], problem: Problem, request: Request) -> tuple[str, Run]:
    """Of those that may and can take the call. The earlier one wins a tie. Raises ValueError if there is none."""
    refusals: list[tuple[list[tuple[int, Variant]], str]] = []
    groups: dict[object, list[tuple[int, Variant]]] = {}
    for place, variant in enumerate(_allowed(variants, request)):
        try:
            _check_kind(variant, problem, request)
            # The candidates of all the variants that share a plan are scored in one pass.
            groups.setdefault(variant.plan if variant.candidates else place, []).append((place, variant))
        except Refusal as refusal:
            refusals.append(([(place, variant)], str(refusal)))

    # Plans give up as soon as they cost more than the best so far. So the likely winner goes first, and then the
    # variants that the spec lists last, which are mostly the faster ones.
    order = [*reversed(groups.values())]
    order.sort(key=lambda group: group[0][1].name != request.likely)
    best: tuple[float, int, str, Run] | None = None
    batches = _batches(problem)
    for group in order:
        place, variant = group[0]
        if len(group) > 1:
            variant = variant._replace(candidates=_joined(*(each.candidates for _, each in group)))
        budget = best[0] if best else inf
        try:
            if variant.candidates and (request.workspace_limit is not None or isinstance(request.variant, Entrant)):
                run = next(_runs(variant, problem, request, budget))
            else:
                run = _record(variant, problem, batches, request, None, budget, recall=True)
        except Refusal as refusal:
            refusals.append((group, str(refusal)))
            continue
        for place, variant in group:  # noqa: B007  # it finds the variant that the row came from
            if run.index is None or not variant.candidates or run.index < len(variant.candidates.rows):
                break
            run.index -= len(variant.candidates.rows)
        if best is None or (run.microseconds, place) < best[:2]:
            best = run.microseconds, place, variant.name, run
    if best is None:
        reasons = sorted((place, each.name, reason) for group, reason in refusals for place, each in group)
        raise ValueError("; ".join(f"variant {name} {reason}" for _, name, reason in reasons))
    return best[2:]


@functools.cache
def _joined(*tables: Table) -> Table:
    return Table.of(row for table in tables for row in table.rows)


def _runs(variant: Variant, problem: Problem, request: Request, budget: float = inf) -> Iterator[Run]:
    """A recording for each candidate that can take the call, cheapest first. Raises Refusal if there is none."""
    row = request.variant.row if isinstance(request.variant, Entrant) else None
    refused = None
    try:
        yield (first := record(variant, problem, request, row, budget))
    except TooMuchWorkspace as refusal:
        first, refused = refusal.run, refusal
    if row is None and first.estimates is not None:
        for row in first.estimates.argsort(kind="stable")[1:].tolist():
            with suppress(TooMuchWorkspace):
                run, refused = record(variant, problem, request, row, budget), None
                yield run
    if refused:
        raise refused


def _distinct_runs(variant: Variant, problem: Problem, request: Request) -> Iterator[Run]:
    """Several candidates may come to the same parameters on a given problem."""
    seen = []
    for run in _runs(variant, problem, request):
        if run.settled not in seen:
            seen.append(run.settled)
            yield run
