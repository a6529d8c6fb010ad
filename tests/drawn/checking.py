"""Generates one drawn spec, and holds its kernel to float64 on ordinary, huge and tiny values."""

import json
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from drawn.specs import drawn_spec, drawn_variant
from support import generated, write_project
from warpwright.measure import machine
from warpwright.measure.evidence import Evidence
from warpwright.measure.verify import cases_for, verify_case
from warpwright.ops import algorithms_of
from warpwright.runtime import emulator
from warpwright.spec import SpecError
from warpwright.spec.schema import op_of

ATTEMPTS = 12  # at parameters that fit together
HUGE, TINY = (6e4, 1e10, 3e18, 1e30), (6e-8, 1e-12, 1e-25, 1e-37)


class Outcome(NamedTuple):
    """`status` is right, wrong, refused or skipped, or fault if the process can run no more kernels."""

    seed: int
    op: str
    status: str
    compared: int = 0  # finite values
    report: str = ""


def check(seed: int, backend: str, sm_count: int = emulator.DEVICE.sm_count) -> Outcome:
    """Some sizes follow from `sm_count`. Given a GPU's, the emulator gets the arrays that the GPU got."""
    random = Random(seed)
    spec = drawn_spec(random)
    with tempfile.TemporaryDirectory() as folder:
        for attempt in range(ATTEMPTS + 1):
            project = write_project(Path(folder, str(attempt)), json.dumps(spec))
            try:
                function = project.functions["f"]
                break
            except SpecError as error:
                refusal, name = str(error), spec["variants"]["v"]["algorithm"]
                again = drawn_variant(random, algorithms_of(op_of(spec).name)[name])
                spec["variants"]["v"] = again if attempt < ATTEMPTS - 1 else {"algorithm": name}
        else:
            return Outcome(seed, spec["op"], "refused", report=refusal)
        if backend == "gpu" and not machine.serves(function.variants[0], machine.gpu().capability):
            return Outcome(seed, function.op, "skipped")
        evidence, case = Evidence(), None
        try:
            callee, variant, dtype = generated(project).f, function.variants[0], function.dtypes[0]
            for case in _cases(random, function, sm_count):
                for problem in verify_case(callee, function, variant, dtype, case, backend, evidence, False):
                    return Outcome(seed, function.op, "wrong", report=f"{json.dumps(spec)}\n{case!r}\n{problem}")
        except Exception as error:
            trace = "".join(traceback.format_exception(error, limit=-3))[:2000]
            return Outcome(seed, function.op, "fault", report=f"{json.dumps(spec)}\n{case!r}\n{trace}")
    compared = sum(max(tally.finite - tally.excused, 0) for tally in evidence.tallies.values())
    return Outcome(seed, function.op, "right", compared)


def _cases(random, function, sm_count):
    """Some of `verify`'s own cases, and then such cases with all values huge, all tiny, and a mixture."""
    op, variant = function.op, function.variants[0]
    found = filter(_is_quick, cases_for(function, variant, function.layouts[0], sm_count))
    usual = [replace(case, data="unit", extreme=True) for case in found]
    yield from random.sample(usual, 3)
    usual = [case for case in usual if all(case.sizes.values())]
    first = "b" if op == "trsm" else function.having("operand")[0].name
    names = [first, *(each.name for each in function.having("input", "scalar"))]
    splits = variant.algorithm.name in ("split_tf32", "im2col_split")  # their remainders underflow, as the manual says
    for sizes in (HUGE, TINY[:-1] if splits else TINY):
        size = random.choice(sizes)
        yield replace(random.choice(usual), **{"planted": {first: (size, -size)}} if op == "trsm" else {"gain": size})
    mixture = tuple(random.choice([-1, 1]) * random.choice(sizes) for sizes in (HUGE, TINY, TINY, (0,)))
    yield replace(random.choice(usual), planted={random.choice(names): mixture})


def _is_quick(case):
    return max(*case.sizes.values(), *case.leading, 0) < 5000 and sum(case.leading) < 10
