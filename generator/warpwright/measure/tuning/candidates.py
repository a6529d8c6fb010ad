"""Who enters a race: the variants that a search yields, and those of them that can take a given call."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from warpwright.emit.dry_run import DryRun
from warpwright.emit.project import Project
from warpwright.measure.instances import fingerprint
from warpwright.measure.verify import Generated
from warpwright.model.function import Algorithm, Function, Variant
from warpwright.ops import OPS
from warpwright.runtime import dispatch
from warpwright.runtime.run import Run
from warpwright.runtime.steps import Device
from warpwright.spec.document import Document
from warpwright.spec.schema import VariantKeys
from warpwright.spec.tables import found_variant

_MOST_PINNED = 16


class Call(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    layout: str


@dataclass(frozen=True)
class TrialProject(Project):
    """A package of one function, in which every candidate is a variant. It has no backward pass."""

    function: Function

    @cached_property
    def functions(self) -> dict[str, Function]:
        return {self.function.name: replace(self.function, gradients=None)}

    @property
    def generated(self) -> Generated:
        return getattr(self.module, self.function.name)  # type: ignore[no-any-return]


def searched(function: Function) -> tuple[list[Variant], dict[str, str]]:
    """The search's distinct variants, and for each combination that cannot be one, the reason."""
    found, dropped = {}, {}
    for algorithm in function.search:
        dtypes = tuple(dtype for dtype in function.dtypes if dtype in (algorithm.dtypes or function.dtypes))
        if variant := _candidate(function, algorithm, dtypes, notes := Document(Path())):
            found[variant.name] = variant
        else:
            dropped[f"{algorithm.name} {algorithm.model_dump_json(exclude_unset=True)}"] = notes.mistakes[0].message
    return list(found.values()), dropped


def pinned(dry: DryRun, call: Call, device: Device) -> list[Variant]:
    """The likeliest settings of the function's open parameters for a call, each as a variant that has no others."""
    function, found = dry.function, []
    problem = OPS[function.op].bench_problem(function, *call)
    for entrant, run in dispatch.entrants(dry.variants, problem, dispatch.Request(device, False, None, None)).items():
        if (owner := function.variant(entrant.variant)).algorithm.open and run.settled:
            found.append(_candidate(function, owner.algorithm.pinned(run.settled), owner.dtypes, Document(Path())))
    return list(filter(None, found))[:_MOST_PINNED]


def _candidate(function: Function, algorithm: Algorithm, dtypes: tuple[str, ...], notes: Document) -> Variant | None:
    keys = VariantKeys(algorithm=algorithm.name, dtype=dtypes or None)
    variant = found_variant("candidate", keys, algorithm, function, notes, hints=False)
    return replace(variant, name=_name(variant.algorithm)) if variant else None


def _name(algorithm: Algorithm) -> str:
    """Equal parameters give equal names, in every run and on every GPU."""
    tile = "x".join(map(str, getattr(algorithm, "tile", None) or ()))
    digest = hashlib.sha256(algorithm.model_dump_json().encode()).hexdigest()[:6]
    return "_".join(filter(None, [algorithm.name, tile, digest]))


def is_new(candidate: Variant, function: Function) -> bool:
    """Whether no variant of the function is this one under any name."""
    return not any(
        variant.name == candidate.name
        or (
            (variant.algorithm, variant.dtypes, variant.layouts)
            == (candidate.algorithm, candidate.dtypes, candidate.layouts)
            and not variant.by_name_only
        )
        for variant in function.variants
    )


def field_hash(function: Function, variants: Iterable[Variant]) -> str:
    """A hash that changes with the variants, their parameters and their code."""
    parts = [(each.name, each.algorithm.written(), fingerprint(function, each)) for each in variants]
    return hashlib.sha256(repr(sorted(parts)).encode()).hexdigest()[:8]


def entrants(project: TrialProject, call: Call, device: Device, names: Collection[str]) -> dict[str, Run]:
    """The plan of each of these variants that is worth timing. An open one settles its parameters as it always does."""
    problem = OPS[project.function.op].bench_problem(project.function, *call)
    field, found = [each for each in project.generated.implementations if each.name in names], dict[str, Run]()
    for entrant, run in dispatch.entrants(field, problem, dispatch.Request(device, False, None, None)).items():
        found.setdefault(entrant.variant, run)
    return found
