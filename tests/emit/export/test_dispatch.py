"""An export chooses as Python does and records the same launches, down to each parameter's bytes. No GPU is needed."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from automatic_specs import STREAMING, automatic_project
from support import CATALOGUE
from warpwright.emit.dry_run import DryRun, usual_plans
from warpwright.emit.export import parts
from warpwright.emit.export.examples import examples
from warpwright.emit.export.library import library_files
from warpwright.runtime import dispatch
from warpwright.runtime.checks import bind
from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.signature import Layout
from warpwright.runtime.steps import Device, Launch, encode

H100 = Device("H100", 90, 132, 232448, 50 << 20, 3.35e6)
NAMES = ["matmul_bf16", "sgemm", "swiglu", "softmax", "cross_entropy", "dot", "sgemv", "conv2d", "spmv", "trsm"]
NAMES += ["grouped_matmul", "backward_grouped_outer_f16_bf16", "matmul_fp8_blocks", "linear_int4"]
NAMES += ["decode_attention", "alibi_attention_backward"]
WW_DTYPES = ["f64", "f32", "f16", "bf16", "e4m3", "i32", "i64", "e5m2", "i8", "u8"]
CPP_TO_KEY = {"true": "1", "false": "0"} | {each.cpp: each.name for each in reversed(DTYPES.values())}
WORKSPACE = 1 << 50
TUNED = (dispatch.Tuned("H100", "f32", (("a", (1, 67, 37), -1), ("b", (1, 37, 131), -1))),)


def with_table(function):
    """The second variant of sgemm has won one call, which no estimate would give it."""
    won = [(function.name, i) == ("sgemm", 1) for i in range(len(function.variants))]
    variants = [replace(each, tuned=TUNED) if wins else each for each, wins in zip(function.variants, won, strict=True)]
    return replace(function, variants=tuple(variants))


def calls(function, rng):
    """The examples of a lesson as they are, and then with random leading axes, strides and alignments."""
    signature = function.signature
    checked, timed = examples(function)
    for example in [*checked, *timed]:
        for disorder in range(1 + 24 * (example is checked[0])):
            dtype = function.dtypes[disorder % len(function.dtypes)]
            leading = rng.integers(1, 4, disorder % 4 * bool(signature.batch_axes)).tolist()
            axis = example.axis + len(leading) if signature.axis else -1
            axis = None if signature.axis and disorder % 5 == 4 else axis
            layouts = []
            for parameter, (_, shape, strides, _) in zip(signature.parameters, example.arguments, strict=True):
                element = DTYPES[resolve(parameter.dtype, dtype, "i64" if disorder % 3 else "i32")].numpy
                if parameter.role == "scalar" or (parameter.optional and disorder % 2):
                    layouts.append(float if parameter.role == "scalar" else None)
                    continue
                shape, strides = list(shape), [stride * element.itemsize for stride in strides]
                may_repeat = parameter.role != "output" and parameter != signature.parameters[0]
                for size in reversed(leading):
                    step = max([element.itemsize, *(abs(x * y) for x, y in zip(shape, strides, strict=True))])
                    shape, strides = [size, *shape], [step * int(rng.choice([1, 1, 2, -1, 1 - may_repeat])), *strides]
                    strides[0] = strides[0] or (0 if may_repeat else step)
                if axis is None and parameter.role == "output":
                    shape = strides = []
                shift = element.itemsize * (disorder > 12 and int(rng.integers(2)))
                layouts.append(Layout(tuple(shape), tuple(strides), element, shift, 0))
            for variant in range(-1, len(function.variants)) if disorder % 7 == 0 else [-1]:
                yield variant, axis, layouts, example.settings


def addresses(layouts):
    return [
        (i + 1 << 42) + each.misalignment if isinstance(each, Layout) else 1.5 * bool(each)
        for i, each in enumerate(layouts)
    ]


def as_input(function, variant, axis, layouts, settings):
    words = [function.name, variant, -(2**31) if axis is None else axis, WORKSPACE]
    for address, layout in zip(addresses(layouts), layouts, strict=True):
        if not isinstance(layout, Layout):
            words += [0, address]
            continue
        words += [address, 1 + [DTYPES[name].numpy for name in WW_DTYPES].index(layout.dtype), len(layout.shape)]
        for size, stride in zip(layout.shape, layout.strides, strict=True):
            words += [size, stride // layout.dtype.itemsize]
    return " ".join(map(str, [*words, *(side for pair in settings for side in pair)]))


def from_python(variants, function, variant, axis, layouts, settings):
    request = dispatch.Request(H100, False, None if variant < 0 else variants[variant].name, None)
    try:
        name, run = dispatch.choose(variants, bind(function.signature, layouts, axis, settings), request)
    except ValueError:
        return ["refused"]
    words, slots = [name, run.workspace_bytes], [*addresses(layouts), WORKSPACE]

    def note_map(each, address):
        words.extend([address, each.dtype, each.swizzle, *each.shape, *each.strides, *each.box, *np.ravel(each.walk)])
        return bytes(128)

    for step in run.steps:
        if not isinstance(step, Launch):
            words += [slots[step.start.slot] + step.start.offset, step.size]
            continue
        symbol, _, template = step.instance.expression.removesuffix(">").partition("<")
        words += [symbol, *(CPP_TO_KEY.get(word, word) for word in template.split(", ") if word)]
        words += [*step.grid, *step.block, step.cluster, step.shared_bytes, int(step.overlap)]
        for argument in step.arguments:
            data = encode(argument, slots, note_map)
            words += data
    return list(map(str, words))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_both_record_the_same(tmp_path, tmp_path_factory):
    functions = [with_table(CATALOGUE.functions[name]) for name in NAMES]
    functions += automatic_project(tmp_path_factory.mktemp("automatic"), STREAMING).functions.values()
    exported = {each.name: DryRun(each, usual_plans(each)).variants for each in functions}
    parts.write(tmp_path, library_files("recorded", functions, architectures=[]))
    entries = ", ".join(f'{{"{name}", &rt::{name}_function::FUNCTION}}' for name in exported)
    (tmp_path / "functions.hpp").write_text(
        "".join(f"#include <functions/{name}.hpp>\n" for name in exported)
        + f"const std::map<std::string, const rt::Function*> FUNCTIONS{{{entries}}};\n"
        + f"const rt::Device DEVICE{parts.braced(H100[1:])};\n"
    )
    source = Path(__file__).with_name("recorder.cpp")
    flags = ["-std=c++17", "-Xcompiler=-Wall,-Werror,-Wno-unused-variable", "-I.", "-Isource"]
    subprocess.run(["nvcc", *flags, source, "-o", "recorder"], cwd=tmp_path, check=True)

    rng = np.random.default_rng(0)
    every = [(function, *call) for function in functions for call in calls(function, rng)]
    lines = [as_input(*call) for call in every]
    answers = subprocess.check_output(tmp_path / "recorder", input="\n".join(lines), text=True).splitlines()
    for call, line, answer in zip(every, lines, answers, strict=True):
        assert answer.split() == from_python(exported[call[0].name], *call), line
    assert answers.count("refused") < len(answers) / 4
    first_sgemm = next(answer for call, answer in zip(every, answers, strict=True) if call[0].name == "sgemm")
    assert first_sgemm.split()[0] == CATALOGUE.functions["sgemm"].variants[1].name
