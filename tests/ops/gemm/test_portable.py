"""The products that every GPU runs: what a call chooses away from Hopper, and their splits, duals and FP8."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

from automatic_specs import GPUS, PRODUCTS, automatic_project, size
from support import call, generated, write_project
from warpwright.emit.dry_run import DryRun
from warpwright.measure.compiling import compile_report
from warpwright.measure.instances import instances
from warpwright.measure.verify import combinations, verify_variant
from warpwright.runtime.dtypes import DTYPES
from warpwright.spec import automatic

FAST = {"multistage", "mma", "mma_f64"}
DUALS = [name for name, entry in automatic.entries("dual_gemm").items() if entry["algorithm"] in FAST]
ELSEWHERE = [each for each in GPUS if each.capability != 90]


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    return automatic_project(tmp_path_factory.mktemp("products"), PRODUCTS)


@pytest.mark.parametrize(
    "name", [name for name in PRODUCTS if ("gemm" in name or "dual" in name) and "groups" not in name]
)
def test_an_ordinary_call_takes_a_fast_kernel_and_at_most_one_wave_of_workspace(products, name):
    function, random = products.functions[name], Random(name)
    dry, copies = DryRun(function), len(function.having("operand")) - 1
    fewest_rows = 256 if "reducing" in name else 1  # those never split K, so a few tiles leave the GPU idle
    for device in ELSEWHERE * 30:
        shape = size(random, fewest_rows, 16384), 16 * size(random, 16, 1024), 16 * size(random, 16, 1024)
        variant, run = dry.choose(shape, random.choice(function.dtypes), "row_col", device)
        algorithm, target = function.variant(variant).algorithm, function.target(function.variant(variant))
        assert algorithm.name.removesuffix("_reducing") in FAST, (device.name, shape)
        if algorithm.folds:  # its workspace holds partial results, which test_reducing.py counts
            continue
        wave = device.sm_count * algorithm.blocks_per_sm(target)
        assert run.workspace_bytes <= wave * copies * algorithm.tile[0] * algorithm.tile[1] * max(4, target.itemsize)


@pytest.mark.parametrize("name", ["of_groups", "of_dual_groups", "of_blocks", "of_nibbles", "of_integers"])
def test_a_grouped_or_quantised_call_takes_tensor_cores(products, name):
    function, random = products.functions[name], Random(name)
    dry = DryRun(function)
    for device in ELSEWHERE * 10:
        groups = [size(random, 1, 128)] * ("groups" in name)
        shape = *groups, size(random, 1, 16384), 16 * size(random, 16, 1024), 16 * size(random, 16, 1024)
        variant, _ = dry.choose(shape, function.dtypes[0], "row_col", device)
        assert function.variant(variant).algorithm.name == "mma", (device.name, shape)


def test_f64_takes_the_tensor_cores_only_where_they_are_faster(products):
    dry = DryRun(products.functions["of_gemm"])
    taken = {each.capability: "mma" in dry.choose((2048, 2048, 2048), "f64", "row_row", each)[0] for each in GPUS}
    assert taken == {80: True, 86: False, 89: False, 90: True, 100: True, 120: False}


def test_an_ordinary_convolution_takes_no_teaching_kernel(products):
    function = products.functions["of_conv2d"]
    dry, layers = DryRun(function), [(8, 64, 56, 64, 3, 1), (1, 256, 14, 256, 3, 1), (32, 3, 224, 64, 7, 2)]
    taken = {
        dry.choose(shape, dtype, layout, device)[0]
        for shape in layers
        for dtype in function.dtypes
        for layout in function.layouts
        for device in GPUS
    }
    assert "auto_direct" not in taken


@pytest.mark.parametrize("name", DUALS)
def test_a_dual_product_is_right_and_compiles_cleanly(products, name, backend, request):
    """The shipped specs reach the others."""
    duals = [each for each in products.functions.values() if each.op == "dual_gemm"]
    function, variant = next((f, each) for f in duals for each in f.variants if each.name == name)
    random, every = Random(name), request.config.getoption("all")
    if not every and backend == "emulator" and name not in Random(0).sample(DUALS, 4):
        pytest.skip("only with --all")
    chosen = combinations(variant) if every else [random.choice(combinations(variant))]
    generated_function = getattr(generated(products), function.name)
    verdict = verify_variant(generated_function, replace(function, shapes=()), variant, backend, chosen)
    assert (verdict.failures, verdict.cases > 0) == ([], True)
    kernels = [each for each in instances(function, variant) if "::gemm<" in each.expression]
    jobs = [(kernel, target) for kernel in kernels for target in ("sm_80", "sm_89", "sm_90a", "sm_120")]
    assert [fault for job in (jobs if every else [random.choice(jobs)]) for fault in compile_report(*job).faults] == []


def test_only_the_tiles_that_are_left_over_are_split(backend, tmp_path):
    spec = """
        name: f
        op: gemm
        dtype: f32
        layouts: row_row
        epilogue: acc + row - col
        variants:
          v: {algorithm: multistage, tile: [16, 64, 16], split: 3}
    """
    f, rng = generated(write_project(tmp_path, spec)).f, np.random.default_rng(0)
    b = rng.integers(-3, 4, (203, 61)).astype("f4")
    for m in range(16 * 3 - 5, 16 * 140, 16 * 33):  # with any number of SMs, some tiles are whole and some are not
        a = rng.integers(-3, 4, (m, 203)).astype("f4")
        want = a @ b + np.arange(m)[:, None] - np.arange(61)
        np.testing.assert_array_equal(call(f, backend, a, b), want)
    product, reduction = f.plan(a, b, backend="emulator").steps[-2:]
    assert 0 < reduction.grid[1] < -(-m // 16) == product.grid[0] - 2 * reduction.grid[1]


def test_every_fp8_value_is_multiplied_exactly(backend, tmp_path):
    spec = "{name: f, op: gemm, dtype: e4m3, out_dtype: f32, variants: {v: {algorithm: mma, tile: [32, 64, 128]}}}"
    f, fp8 = generated(write_project(tmp_path, spec)).f, DTYPES["e4m3"].numpy
    values, place = np.arange(256, dtype="u1"), np.arange(256) % 32
    a = np.zeros((256, 32), "u1")
    a[np.arange(256), place] = values
    b = np.tile(values, (32, 1))
    exact = values.view(fp8).astype(float)
    np.testing.assert_array_equal(call(f, backend, a.view(fp8), b.view(fp8)), exact[:, None] * exact)
