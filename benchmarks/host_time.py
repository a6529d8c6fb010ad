"""Stores what a warm call costs the host, beside the product of CuPy and of PyTorch. It needs a GPU."""

import statistics
import timeit
from collections.abc import Callable, Mapping
from pathlib import Path

import cupy
import torch

import warpwright_kernels as wk
from warpwright.measure import machine
from warpwright.measure.results import ResultFile

CALLS, ROUNDS = 200, 41  # a round is too short to fill the launch queue, so no call waits for the GPU
SIZE = 256


def store(name: str, calls: Mapping[str, Callable[[], object]]) -> None:
    rounds: dict[str, list[float]] = {each: [] for each in calls}
    for _ in range(ROUNDS):
        for each, call in calls.items():
            cupy.cuda.runtime.deviceSynchronize()
            rounds[each].append(timeit.timeit(call, number=CALLS) / CALLS * 1e6)
    microseconds = {each: round(statistics.median(times), 2) for each, times in rounds.items()}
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
    b = w.T
    return {
        "torch.mm": lambda: torch.mm(a, b),
        "matmul_bf16": lambda: wk.matmul_bf16(a, b),
        "linear_gelu": lambda: wk.linear_gelu(a, b, bias=bias),
        "rmsnorm": lambda: wk.rmsnorm(a, weight=bias),
    }


if __name__ == "__main__":
    store("cupy_host_time", with_cupy())
    store("torch_host_time", with_pytorch())
