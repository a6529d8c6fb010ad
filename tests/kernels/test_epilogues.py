"""An epilogue that uses every feature at once, through each Hopper schedule."""

import pytest

from support import generated, write_project
from warpwright.measure import machine
from warpwright.measure.compiling import compile_report
from warpwright.measure.instances import instances
from warpwright.measure.verify import verify_variant

SPEC = """
    name: everything
    op: gemm
    dtype: f16
    layouts: col_row
    inputs:
      per_row: {shape: [m], dtype: f32}
      labels: {shape: [m], dtype: i64}
      per_column: {shape: [n], optional: true}
      mask: {shape: out, dtype: i32}
      skip: {shape: out, dtype: bf16, optional: true}
      unread: {shape: [n]}
      gain: {default: 2}
    outputs: {y: {}, h: {dtype: f32}}
    epilogue: |
      h = gain * acc * per_row + per_column
      unused = exp(h)
      hit = col % 3 == labels or row > col + mask
      y = (tanh(h) if hit else h) + skip
    variants:
      simple: {algorithm: naive}
      wide: {algorithm: wgmma, tile: [256, 64, 64], cluster: [2, 2]}
      pingpong: {algorithm: pingpong, tile: [64, 48, 128], cluster: [1, 2]}
      promoted: {algorithm: promoted, tile: [64, 64, 64]}
      split: {algorithm: split_k, tile: [24, 128, 64]}
"""
VARIANTS = ["simple", "wide", "pingpong", "promoted", "split"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("epilogues"), SPEC)


@pytest.mark.parametrize("name", VARIANTS)
def test_is_right(made, name, backend):
    function = made.functions["everything"]
    variant = function.variants[VARIANTS.index(name)]
    if backend == "gpu" and not machine.serves(variant, machine.gpu().capability):
        pytest.skip("the variant is not for this GPU")
    assert verify_variant(generated(made).everything, function, variant, backend).failures == []


@pytest.mark.parametrize("name", VARIANTS)
def test_compiles_cleanly(made, name):
    function = made.functions["everything"]
    found = instances(function, function.variants[VARIANTS.index(name)])
    kernel = next(instance for instance in found if "::gemm" in instance.expression)
    assert compile_report(kernel, "sm_90a").faults == []


@pytest.mark.parametrize(
    ("op", "algorithm", "shape"), [("gemm", "naive", "n"), ("conv2d", "direct", "filters"), ("spmv", "merge_path", "m")]
)
def test_a_formula_need_not_read_the_sum(project, backend, op, algorithm, shape):
    keys = f"op: {op}, dtype: f32, inputs: {{y: {{shape: [{shape}]}}}}, epilogue: y"
    made = project(f"{{name: f, {keys}, variants: {{only: {{algorithm: {algorithm}}}}}}}")
    function = made.functions["f"]
    first = [("f32", function.layouts[0])]
    assert verify_variant(generated(made).f, function, function.variants[0], backend, first).failures == []


def test_a_convolutions_values_may_have_the_names_of_a_products_indices(project, backend):
    made = project("""
        name: f
        op: conv2d
        dtype: f16
        layouts: nhwc
        epilogue: |
          row = 2 * acc
          col = row + 1
          col
        variants: {only: {algorithm: im2col, tile: [128, 64, 64]}}
    """)
    function = made.functions["f"]
    if backend == "gpu" and not machine.serves(function.variants[0], machine.gpu().capability):
        pytest.skip("the variant is not for this GPU")
    assert verify_variant(generated(made).f, function, function.variants[0], backend).failures == []


def test_a_gemvs_values_may_have_the_names_of_its_operands(project, backend):
    made = project("""
        name: f
        op: gemv
        dtype: f32
        layouts: col
        epilogue: |
          x = acc + 1
          a = sigmoid(x)
          x * a
        variants: {only: {algorithm: strided}}
    """)
    function = made.functions["f"]
    assert verify_variant(generated(made).f, function, function.variants[0], backend).failures == []
