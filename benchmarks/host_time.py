"""Stores what a call costs the host, beside the product of CuPy and of PyTorch. It needs a GPU."""

import functools
import statistics
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path

import cupy
import torch
from torch.nn.functional import gelu

import warpwright_kernels as wk
from warpwright.measure import machine
from warpwright.measure.results import ResultFile

CALLS, ROUNDS = 200, 41  # a round is too short to fill the launch queue, so no call waits for the GPU
SIZE, LAYER = 256, 4096


def warm(calls: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    rounds: dict[str, list[float]] = {each: [] for each in calls}
    for _ in range(ROUNDS):
        for each, call in calls.items():
            cupy.cuda.runtime.deviceSynchronize()
            rounds[each].append(timeit.timeit(call, number=CALLS) / CALLS * 1e6)
    return {each: round(statistics.median(times), 2) for each, times in rounds.items()}


def at_a_new_size() -> dict[str, float]:
    """The first call at each of many M. The sizes between them go first, so that the kernels are loaded.

    A product reuses its choice where M rounds up to the same multiple of 8, so such an M is timed apart.
    """
    x, w, bias = (torch.randn(shape, device="cuda").bfloat16() for shape in [(LAYER, LAYER), (LAYER, LAYER), LAYER])
    b, times = w.T, {}
    calls: dict[str, Callable[[torch.Tensor], object]] = {
        "torch.mm": lambda a: torch.mm(a, b),
        "linear_gelu": lambda a: wk.linear_gelu(a, b, bias=bias),
        "torch.rms_norm": lambda a: torch.rms_norm(a, (LAYER,), bias),
        "rmsnorm": lambda a: wk.rmsnorm(a, weight=bias),
    }
    for name, call in calls.items():
        for first, words in ((1, None), (9, "at a new M"), (10, "at a new M next to a known one")):
            found = []
            for m in range(first, LAYER, 16):
                torch.cuda.synchronize()
                found.append(timeit.timeit(functools.partial(call, x[:m]), number=1) * 1e6)
            if words:
                times[f"{name}, {words}"] = round(statistics.median(found), 2)
    return times


def store(name: str, microseconds: Mapping[str, float]) -> None:
    print(name, microseconds)
    row = {"gpu": machine.gpu().name, "microseconds": microseconds, "machine": machine.description()}
    ResultFile(Path("site/results"), "hosts", name, ("gpu",)).store(row)


def with_cupy() -> dict[str, Callable[[], object]]:
    a, b, bias = (cupy.ones(shape, "f2") for shape in [(SIZE, SIZE), (SIZE, SIZE), SIZE])
    return {
        "cupy.matmul": lambda: cupy.matmul(a, b),
        "hgemm": lambda: wk.hgemm(a, b),
        "linear_gelu": lambda: wk.linear_gelu(a, b, bias=bias),
    }


def with_pytorch() -> dict[str, Callable[[], object]]:
    a, w, bias = (torch.randn(shape, device="cuda").bfloat16() for shape in [(SIZE, SIZE), (SIZE, SIZE), SIZE])
    b, leaf = w.T, a.clone().requires_grad_()
    return {
        "torch.mm": lambda: torch.mm(a, b),
        "matmul_bf16": lambda: wk.matmul_bf16(a, b),
        "linear_gelu": lambda: wk.linear_gelu(a, b, bias=bias),
        "rmsnorm": lambda: wk.rmsnorm(a, weight=bias),
        "torch.mm, with a gradient wanted": lambda: torch.mm(leaf, b),
        "matmul_bf16, with a gradient wanted": lambda: wk.matmul_bf16(leaf, b),
        "torch.addmm and gelu, with a gradient wanted": lambda: gelu(torch.addmm(bias, leaf, b), approximate="tanh"),
        "linear_gelu, with a gradient wanted": lambda: wk.linear_gelu(leaf, b, bias=bias),
    }


if __name__ == "__main__":
    store("cupy_host_time", warm(with_cupy()))
    store("torch_host_time", warm(with_pytorch()) | at_a_new_size())
