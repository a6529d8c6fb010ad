"""Verifies variants as the command does: a GPU run is recorded, and a later one resumes from the record."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from warpwright.measure import machine
from warpwright.measure.compiling import compile_report, in_parallel
from warpwright.measure.gradients import verify_gradients
from warpwright.measure.instances import fingerprint, instances
from warpwright.measure.placement import Placed
from warpwright.measure.results import ResultFile, Row
from warpwright.measure.verify import Generated, Verdict, calls, calls_at_shapes, combinations, verify_variant
from warpwright.model.function import Function, Variant
from warpwright.runtime import dispatch
from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.nvrtc import architecture
from warpwright.runtime.source import Instance

KEY = ("gpu", "variant")
_RULES = 2  # goes up when `verify` becomes stricter
_WORST_STORED = 1e9  # JSON has no infinity


def precompile(module: ModuleType, pairs: Sequence[tuple[Function, Variant]]) -> None:
    """Fills the cache for this GPU on every core. Errors show again when the kernel is called."""
    capability = machine.gpu().capability
    found = (
        instance
        for function, variant in pairs
        if machine.serves(variant, capability)
        for instance in (
            _launched(getattr(module, function.name), function, variant)
            if variant.algorithm.open
            else instances(function, variant)
        )
    )
    distinct = {(instance.source.text, instance.expression): instance for instance in found}
    list(in_parallel(lambda instance: compile_report(instance, architecture(capability)), distinct.values()))


def _launched(generated: Generated, function: Function, variant: Variant) -> Iterator[Instance]:
    """The kernels that verifying takes. An open variant has too many others to compile them all."""
    request = dispatch.Request(machine.gpu(), False, variant.name, None)
    at_shapes = calls_at_shapes(generated, function, variant, "gpu", combinations(variant))
    for callee, _, dtype, _, case in (*calls(generated, function, variant, "gpu"), *at_shapes):
        arrays = {
            each.name: Placed(each.name, case.shape(each), DTYPES[resolve(each.dtype, dtype)].numpy, case).host
            for each in function.having("operand", "input", "output")
            if not each.indexes or case.size(each.indexes) != case.shape(each)[0]
        }
        out = tuple(arrays.pop(each.name) for each in function.having("output"))
        scalars = {each.name: 1 for each in function.having("scalar")}
        with suppress(ValueError):  # verifying reports a call that the variant turns down
            problem, _ = callee.problem(**arrays, **scalars, **case.options, out=out if len(out) > 1 else out[0])
            yield from dispatch.choose(callee.implementations, problem, request)[1].instances


def verify_and_record(
    generated: Generated, function: Function, variant: Variant, results: Path | None, again: bool, edited: bool = False
) -> Row:
    """Runs on the GPU and stores the outcome in `results`; without that folder, runs in the emulator.

    The record is of what the specs give, so it is neither read nor written for a package that was `edited`.
    """
    names = {"function": function.name, "variant": variant.name}
    if results is None:
        return names | _outcome(verify_variant(generated, function, variant, "emulator"))

    device = machine.gpu()
    if not machine.serves(variant, device.capability):
        return names | _outcome(Verdict()) | {"status": f"skipped: not for sm_{device.capability}"}
    if edited:
        return names | _outcome(verify_variant(generated, function, variant, "gpu"))
    file = ResultFile(results, "verify", function.name, KEY)
    subject = names | {
        "gpu": device.name,
        "hash": fingerprint(function, variant),
        "tolerance": {dtype: tolerance._asdict() for dtype, tolerance in variant.tolerance.items()},
        "covers": [" ".join(pair) for pair in combinations(variant)],
        "checks": _checks(function),
    }
    stored = file.find(subject)
    if stored and not again and stored.get("status") == "passed" and subject.items() <= stored.items():
        return stored | {"status": "passed (on record)"}
    row = subject | _outcome(verify_variant(generated, function, variant, "gpu")) | {"machine": machine.description()}
    file.store(row)
    return row


def gradients_row(generated: Generated, function: Function, on_gpu: bool) -> Row:
    """The check of a whole backward pass. It is quick, so nothing is stored."""
    verdict = verify_gradients(generated, function, "gpu" if on_gpu else "emulator")
    return {"function": function.name, "variant": "its gradients"} | _outcome(verdict)


def _checks(function: Function) -> str:
    """A hash of what decides the cases and their rule, so that a pass under other checks is not taken for this one."""
    decisive = _RULES, function.shapes, sorted(function.ranges.items()), sorted(function.output_tolerances.items())
    return hashlib.sha256(json.dumps(decisive).encode()).hexdigest()[:8]


def _outcome(verdict: Verdict) -> Row:
    return {
        "status": "FAILED" if verdict.failures else "passed",
        "cases": verdict.cases,
        "errors": {reference: round(min(error, _WORST_STORED), 4) for reference, error in verdict.errors.items()},
        "failures": verdict.failures,
        "notes": verdict.notes,
    }
