"""Two exported libraries, with one function of every op between them, called from one C11 program.

The program builds the first as a subdirectory, and finds the second where it was installed.
"""

import fcntl
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

from support import CATALOGUE, call, generated
from warpwright.emit.export import parts
from warpwright.emit.export.library import arguments as c_arguments
from warpwright.emit.export.library import library_files
from warpwright.emit.project import Project
from warpwright.measure import machine
from warpwright.measure.compare import compare
from warpwright.measure.placement import Placed
from warpwright.measure.verify import cases
from warpwright.model.architecture import ARCHITECTURES
from warpwright.model.function import Tolerance
from warpwright.ops import OPS
from warpwright.runtime import Csr, inverse_root
from warpwright.spec import load_specs

pytestmark = pytest.mark.skipif(not (shutil.which("nvcc") and shutil.which("cmake")), reason="needs nvcc and cmake")

LIBRARIES = {
    "first": [
        "linear_gelu",
        "add_rmsnorm",
        "dot",
        "sgemv",
        "conv2d_bias_relu",
        "rope",
        "dropout_add_layernorm",
        "nearest",
        "biased_groups",
        "grouped_swiglu",
        "backward_grouped_outer_f16_bf16",
        "backward_grouped_sum",
        "matmul_fp8_blocks",
        "matmul_int8",
        "linear_int4",
    ],
    "second": [
        "swiglu",
        "cross_entropy",
        "spmv",
        "trsm",
        "argmax",
        "rmsnorm_fp8",
        "language",
        "attending",
        "attending_backward",
    ],
}
OWN_SPECS = Path(__file__).parent / "specs"
KNOWN = CATALOGUE.functions | load_specs(OWN_SPECS)
FUNCTIONS = {name: KNOWN[name] for names in LIBRARIES.values() for name in names}
WW_DTYPES = ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "int32", "int64"]
WW_DTYPES += ["float8_e5m2", "int8", "uint8", "bool"]
STORES = {"const ww_tensor*": "tensors", "ww_scalar": "scalars", "ww_whole": "wholes"}  # in caller.c
ALL_AXES = -(2**31)
BF16 = ml_dtypes.bfloat16

every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


class Answer(NamedTuple):
    status: str
    variant: str
    workspace_bytes: str
    message: str


def plainest(function):
    """The host needs no kernel, so without a GPU a function keeps just its first variant, in one type."""
    first = function.variants[0]
    return replace(function, variants=(replace(first, dtypes=first.dtypes[:1]),))


def build(folder, on_gpu):
    architecture = ARCHITECTURES[f"sm_{machine.gpu().capability if on_gpu else 80}"]
    calls = []
    for library, names in LIBRARIES.items():
        functions = [FUNCTIONS[name] for name in names]
        functions = functions if on_gpu else list(map(plainest, functions))
        parts.write(folder / library, library_files(library, functions, [architecture]))
        for function in functions:
            arguments = [f"{STORES[each.type]}[{i}]" for i, each in enumerate(c_arguments(function))]
            for i, option in enumerate(function.signature.options, len(arguments)):
                arguments.append(f"pairs[{i}]{'.down' * option.is_flag}")
            calls.append(", ".join([library, function.name, *arguments, *["axis"] * bool(function.signature.axis)]))
    (folder / "calls.h").write_text("".join(f"CALL({each})\n" for each in calls))
    for name in ("caller.c", "CMakeLists.txt"):
        shutil.copy(Path(__file__).parent / name, folder)
    cmake_build(folder / "second")
    subprocess.run(["cmake", "--install", "second/build", "--prefix", "installed"], cwd=folder, check=True)
    shutil.rmtree(folder / "second")
    cmake_build(folder, f"-DCMAKE_PREFIX_PATH={folder / 'installed'}")


def cmake_build(folder, *settings):
    subprocess.run(["cmake", "-B", "build", "-DCMAKE_BUILD_TYPE=Unoptimised", *settings], cwd=folder, check=True)
    subprocess.run(["cmake", "--build", "build", "-j", str(os.cpu_count())], cwd=folder, check=True)


def running(tmp_path_factory, place):
    """The program, which all of xdist's workers share, as a function of NumPy arrays."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"export-{place}"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build/caller").exists():
            build(folder, place == "gpu")
    files = tmp_path_factory.mktemp("arrays")

    def in_c(name, *, variant=None, autotune=False, capture=False, workspace=-1, axis=-1, **arguments):
        function, owners = FUNCTIONS[name], {}
        words = [name, variant, int(autotune), int(capture), workspace, ALL_AXES if axis is None else axis]
        words.append(len(function.signature.parameters) + len(function.signature.options))
        arguments |= arguments["csr"]._asdict() if "csr" in arguments else {}
        for parameter in function.signature.parameters:
            value = owner = arguments.get(parameter.name, function.defaults.get(parameter.name))
            if value is None and parameter.name in OPS[function.op].own_scalars:  # C has no defaults
                value = inverse_root(arguments["q"])
            if not isinstance(value, np.ndarray):
                words += (
                    ["none"] if value is None else ["whole" if parameter.dtype in ("i32", "i64") else "number", value]
                )
                continue
            while owner.base is not None:
                owner = owner.base
            raw = owners[id(owner)] = owner.ravel("K").view(np.uint8)
            raw.tofile(files / str(id(owner)))
            words += ["array", id(owner), (value.ctypes.data - raw.ctypes.data) * (value.size > 0)]
            words += [WW_DTYPES.index(value.dtype.name) + 1, value.ndim, *value.shape]
            words += [stride // value.itemsize for stride in value.strides]
        for option in function.signature.options:
            words += ["pair", *np.broadcast_to(arguments.get(option.name, option.default), 2).astype(int)]
        print(*words, file=process.stdin, flush=True)
        answer = Answer(*process.stdout.readline().rstrip("\n").split("|"))
        for key, raw in owners.items():
            raw[:] = np.fromfile(files / str(key), np.uint8)
            (files / str(key)).unlink()
        return answer

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([folder / "build/caller", place], cwd=files, **pipes) as process:
        yield in_c
    assert process.returncode == 0


@pytest.fixture(scope="module")
def on_host(tmp_path_factory):
    yield from running(tmp_path_factory, "host")


@pytest.fixture(scope="module")
def on_gpu(tmp_path_factory):
    yield from running(tmp_path_factory, "gpu")


@pytest.fixture
def in_python(function, tmp_path):
    shipped = function.name in CATALOGUE.functions
    return getattr(CATALOGUE.module if shipped else generated(Project(OWN_SPECS, tmp_path, "own")), function.name)


def calls_of(in_python, function, variant):
    """The calls of `warpwright verify`, between guard bands. The types and layouts take turns."""
    rng = np.random.default_rng(0)
    for i, layout in enumerate(variant.layouts[:2]):
        for j, case in enumerate(cases(function, variant, layout, "emulator")):
            dtype = variant.dtypes[(i + j) % len(variant.dtypes)]
            drawn = OPS[function.op].draw(function, case, dtype, rng)
            arguments = {name: placed(name, value, case) for name, value in drawn.items()} | dict(case.options)
            results = in_python(**arguments)
            pairs = zip(function.having("output"), results if isinstance(results, tuple) else [results], strict=True)
            yield case, arguments, {each.name: Placed(each.name, got.shape, got.dtype, case) for each, got in pairs}


def placed(name, value, case):
    if isinstance(value, Csr):
        return Csr(*(placed(*field, case) for field in value._asdict().items()))
    if not isinstance(value, np.ndarray):
        return value
    array = Placed(name, value.shape, value.dtype, case).host
    array[...] = value
    return array


def as_out(outputs):
    arrays = tuple(each.host for each in outputs.values())
    return arrays if len(arrays) > 1 else arrays[0]


def product_arguments(m=4, n=8, k=8):
    rng = np.random.default_rng(0)
    shapes = {"a": (m, k), "b": (k, n), "bias": (n,), "out": (m, n)}
    return {name: rng.integers(-2, 3, shape).astype(BF16) for name, shape in shapes.items()}


def from_python(arguments, backend="numpy", **more):
    return call(CATALOGUE.module.linear_gelu, backend, **arguments | {"out": None}, **more)


def test_every_op_is_among_the_functions():
    assert {function.op for function in FUNCTIONS.values()} == set(OPS)


@every_function
def test_the_host_path_agrees_with_numpy(on_host, in_python, function):
    for case, arguments, outputs in calls_of(in_python, function, function.variants[0]):
        in_python(**arguments, out=as_out(outputs))
        wants = [each.collect()[0] for each in outputs.values()]
        answer = on_host(function.name, **arguments, **{name: each.host for name, each in outputs.items()})
        assert answer == ("success", "reference", "0", ""), case
        for (got, untouched), want in zip((each.collect() for each in outputs.values()), wants, strict=True):
            one_rounding = Tolerance(float(ml_dtypes.finfo(got.dtype).eps) if got.dtype.kind not in "ib" else 0, 1e-12)
            assert compare(got, want.astype(np.float64), one_rounding).passed, case
            assert untouched, case


def test_views_broadcast_and_a_scalar_may_lie_in_memory(on_host):
    arguments = product_arguments()
    arguments["a"] = np.stack([arguments["a"], -arguments["a"]])[:, None, ::-1]
    arguments["b"] = np.stack([arguments["b"]] * 3)[:, :, ::-1]
    arguments |= {"alpha": np.full(1, 0.5, np.float32), "out": np.zeros((2, 3, 4, 8), BF16)}
    assert on_host("linear_gelu", **arguments).status == "success"
    np.testing.assert_array_equal(arguments["out"], from_python(arguments))


def test_blocks_of_one_matrix_do_not_overlap(on_host):
    whole, arguments = np.ones((4, 16), BF16), product_arguments()
    assert on_host("linear_gelu", **arguments | {"a": whole[:, :8], "out": whole[:, 8:]}).status == "success"
    assert "out overlaps a" in on_host("linear_gelu", **arguments | {"a": whole[:, :8], "out": whole[:, 7:15]}).message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"a": np.ones((4, 8), np.float32)}, "a has dtype f32; expected bf16 or f16"),
        ({"bias": np.ones(8, np.float16)}, "bias has dtype f16; expected bf16"),
        ({"bias": None}, "bias is null"),
        ({"out": None}, "out is null"),
        ({"a": np.ones(8, BF16)}, "a has shape (8); expected at least 2 axes"),
        ({"b": np.ones((7, 8), BF16)}, "b has shape (7, 8), so k = 7; but an earlier argument has k = 8"),
        ({"a": np.ones((2, 4, 8), BF16)}, "out has shape (4, 8); the result's leading axes are (2)"),
        ({"a": np.ones((2, 4, 8), BF16), "b": np.ones((3, 8, 8), BF16)}, "do not broadcast with (2)"),
        ({"out": np.broadcast_to(np.ones(8, BF16), (4, 8))}, "out has elements that share memory"),
        ({"alpha": 1e300}, "alpha is too large for f32"),
        ({"variant": "missing"}, "variant is missing; there are simple"),
    ],
)
def test_a_bad_call_gives_a_status_and_writes_nothing(on_host, change, message):
    arguments = product_arguments()
    answer = on_host("linear_gelu", **arguments | change)
    assert answer.status == "an argument is not valid"
    assert message in answer.message
    np.testing.assert_array_equal(arguments["out"], product_arguments()["out"])


@pytest.mark.gpu
@every_function
def test_gives_the_same_bits_as_python(on_gpu, in_python, function):
    for variant in (each for each in function.variants if machine.serves(each, machine.gpu().capability)):
        for i, (case, arguments, outputs) in enumerate(calls_of(in_python, function, variant)):
            arguments["variant"] = variant.name if i % 3 else None
            call(in_python, "gpu", **arguments, out=as_out(outputs))
            wants = [each.collect()[0].tobytes() for each in outputs.values()]
            answer = on_gpu(function.name, **arguments, **{name: each.host for name, each in outputs.items()})
            assert answer.status == "success", (variant.name, case, answer)
            assert [each.collect()[0].tobytes() for each in outputs.values()] == wants, (variant.name, case)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "how", [{"autotune": True, "capture": True}, {"autotune": True}, {"workspace": 1 << 24}, {"workspace": 0}]
)
def test_a_call_that_packs_its_operands(on_gpu, how):
    arguments = product_arguments(509, 512, 257)
    answer = on_gpu("linear_gelu", **arguments, **how)
    assert answer.status == "success"
    assert (answer.workspace_bytes == "0") == (how == {"workspace": 0})
    np.testing.assert_array_equal(arguments["out"], from_python(arguments, "gpu", variant=answer.variant))
