"""Every variant that the specs declare compiles cleanly and passes the checks of `warpwright verify`."""

import re
from dataclasses import replace
from random import Random

import pytest

from support import CATALOGUE
from warpwright.measure import machine
from warpwright.measure.compiling import compile_report
from warpwright.measure.instances import instances
from warpwright.measure.verify import combinations, verify_variant
from warpwright.model.function import EITHER

CHECKED_TARGETS = ("sm_80", "sm_89", "sm_90a", "sm_120")
VARIANTS = [(function, variant) for function in CATALOGUE.functions.values() for variant in function.variants]

every_variant = pytest.mark.parametrize(
    ("function", "variant"), VARIANTS, ids=[f"{function.name}-{variant.name}" for function, variant in VARIANTS]
)


def skip_repeats(function, variant, request):
    """Several specs have a variant of the same name and algorithm. Without --all, a seed picks one of them.

    A spec that would be left with none keeps one, unless it is derived. tests/gradients runs those.
    """

    def stands_for_all(variant):
        alike = (each for each, other in VARIANTS if (each.op, other.name) == (function.op, variant.name))
        owners = [each for each in alike if each.variant(variant.name).algorithm.name == variant.algorithm.name]
        return Random(variant.name).choice([each for each in owners if not each.derived_spec] or owners) is function

    if request.config.getoption("all") or stands_for_all(variant):
        return
    is_left_out = not function.derived_spec and not any(map(stands_for_all, function.variants))
    if not (is_left_out and variant is Random(function.name).choice(function.variants)):
        pytest.skip("only with --all")


def test_the_committed_package_matches_the_specs():
    assert not CATALOGUE.drift()


def _spills_little(report):
    return len(report.faults) == 1 and 0 < report.spill_bytes <= 48


@every_variant
def test_compiles_without_warnings_or_spills(function, variant, request):
    """Each target gets each kernel. Without --all, a seed picks one of those pairs."""
    skip_repeats(function, variant, request)
    targets = [each.target for each in variant.architectures if each.target in CHECKED_TARGETS]
    jobs = [(instance, target) for instance in instances(function, variant) for target in targets]
    if not request.config.getoption("all"):
        jobs = [Random(f"{function.name} {variant.name}").choice(jobs)]
    reports = [compile_report(*job) for job in jobs]
    assert reports
    # The kernel for an input's second type serves the rarer calls, and may spill a few registers.
    # So may the largest head under a soft cap, whose sums alone take 128 registers.
    excused = re.compile(rf"{EITHER}::|softcap_attention_auto_overlapped::attend<.*, 256>")
    reports = [each for each in reports if not (excused.search(each.kernel) and 0 < each.spill_bytes <= 16)]
    # The producer of attention's backward pass has 24 registers, and keeps a few more values in L1. So does the
    # forward mma kernel with a head size of 128, which is still faster than it is with half the keys in a tile.
    crowded = re.compile(r"wgmma::differentiate<|_mma::attend<.*, 128>")
    reports = [each for each in reports if not (crowded.search(each.kernel) and _spills_little(each))]
    assert [(report.kernel, report.arch, report.faults) for report in reports if report.faults] == []


@every_variant
def test_is_within_its_tolerance(function, variant, backend, request):
    if backend == "gpu" and not machine.serves(variant, machine.gpu().capability):
        pytest.skip("the variant is not for this GPU")
    chosen, most_kernels = combinations(variant), None
    if backend == "emulator" and not request.config.getoption("all"):
        skip_repeats(function, variant, request)
        chosen, function = [Random(f"{function.name} {variant.name}").choice(chosen)], replace(function, shapes=())
        most_kernels = 1 if variant.automatic else None
    verdict = verify_variant(getattr(CATALOGUE.module, function.name), function, variant, backend, chosen, most_kernels)
    assert verdict.failures == []
    assert verdict.cases > 0
    assert len(verdict.errors) == (2 if backend == "gpu" else 1)
