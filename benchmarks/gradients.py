"""Races backward passes through PyTorch's autograd, against torch.compile and, if it is installed, Liger.

A norm's backward pass is timed alone. A product's is timed with its forward pass, since the two share the work
differently in each contender. It needs a GPU.
"""

import importlib.util
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch._functorch import config
from torch.nn import functional

import warpwright_kernels as wk
from warpwright.measure import machine, timing
from warpwright.measure.results import ResultFile
from warpwright.measure.vendors.pytorch import compiled

ROWS = [(16384, 4096), (65536, 768), (8192, 16384)]
PRODUCTS = {  # tokens, width and input width of the first layer of a public model's MLP
    "linear_gelu": [(16384, 3072, 768), (8192, 16384, 4096), (2048, 6400, 1600)],
    "swiglu": [(8192, 8192, 2048), (8192, 14336, 4096), (2048, 4864, 896)],
}
EPS = 1e-5
MOST_ERROR = 0.02  # of a gradient against eager PyTorch's in float32, as a share of its norm

Forward = Callable[..., torch.Tensor]
Tensors = Sequence[torch.Tensor]


class Work(NamedTuple):
    """`forwards` take arguments of the `shapes`. The one called PyTorch is the definition."""

    name: str
    shape: tuple[int, ...]
    shapes: Sequence[tuple[int, ...]]
    forwards: Mapping[str, Forward]
    with_forward: bool


def rmsnorm(m: int, n: int) -> Work:
    forwards = {
        "warpwright": lambda x, w: wk.rmsnorm(x, weight=w, eps=EPS),
        "PyTorch": lambda x, w: functional.rms_norm(x, (n,), w, EPS),
    }
    return Work("rmsnorm", (m, n), [(m, n), (n,)], forwards | liger("liger_rms_norm"), with_forward=False)


def layernorm(m: int, n: int) -> Work:
    forwards = {
        "warpwright": lambda x, w, b: wk.layernorm(x, weight=w, bias=b, eps=EPS),
        "PyTorch": lambda x, w, b: functional.layer_norm(x, (n,), w, b, EPS),
    }
    return Work("layernorm", (m, n), [(m, n), (n,), (n,)], forwards | liger("liger_layer_norm"), with_forward=False)


def linear_gelu(m: int, n: int, k: int) -> Work:
    forwards = {
        "warpwright": lambda x, w, b: wk.linear_gelu(x, w.T, bias=b),
        "PyTorch": lambda x, w, b: functional.gelu(functional.linear(x, w, b), approximate="tanh"),
    }
    return Work("linear_gelu", (m, n, k), [(m, k), (n, k), (n,)], forwards, with_forward=True)


def swiglu(m: int, n: int, k: int) -> Work:
    forwards = {
        "warpwright": lambda x, gate, up: wk.swiglu(x, gate.T, up.T),
        "PyTorch": lambda x, gate, up: functional.silu(functional.linear(x, gate)) * functional.linear(x, up),
    }
    return Work("swiglu", (m, n, k), [(m, k), (n, k), (n, k)], forwards, with_forward=True)


def liger(name: str) -> dict[str, Forward]:
    if not (importlib.util.find_spec("liger_kernel") and torch.cuda.is_available()):
        return {}
    norm = getattr(importlib.import_module("liger_kernel.transformers.functional"), name)
    return {"Liger": lambda *arguments: norm(*arguments, EPS)}


def drawn(work: Work, device: str) -> tuple[Tensors, torch.Tensor]:
    """The arguments and the result's gradient. A product's weights are scaled so that its sums are near 1."""
    scales = [shape[-1] ** -0.5 if i and len(shape) > 1 else 1 for i, shape in enumerate(work.shapes)]
    values = [scale * torch.randn(shape, device=device) for scale, shape in zip(scales, work.shapes, strict=True)]
    return [each.bfloat16().requires_grad_() for each in values], torch.randn(work.shape[:2], device=device).bfloat16()


def error_of(work: Work, forward: Forward, device: str) -> float:
    """That of the worst gradient."""
    arguments, dy = drawn(work, device)
    wide = [each.detach().float().requires_grad_() for each in arguments]
    wanted = torch.autograd.grad(work.forwards["PyTorch"](*wide), wide, dy.float())
    found = torch.autograd.grad(forward(*arguments), arguments, dy)
    return max(float((got - want).norm() / want.norm()) for got, want in zip(found, wanted, strict=True))


def timed_call(work: Work, forward: Forward, sets: int, device: str) -> Callable[[int], Tensors]:
    """Autograd runs a backward pass on its forward pass's stream, so the first call with each set makes that too."""
    drawings = [drawn(work, device) for _ in range(sets)]
    results: dict[int, torch.Tensor] = {}
    gradients: dict[int, Tensors] = {}  # if they were freed, every call would write to one place, which stays in L2

    def call(i: int) -> Tensors:
        arguments, dy = drawings[i]
        if not work.with_forward and i not in results:
            results[i] = forward(*arguments)
        result = forward(*arguments) if work.with_forward else results[i]
        gradients[i] = torch.autograd.grad(result, arguments, dy, retain_graph=not work.with_forward)
        return gradients[i]

    return call


def race(work: Work) -> None:
    # A backward pass that reuses the memory of what it saved cannot be run twice.
    with config.patch(donated_buffer=work.with_forward):
        forwards = {**work.forwards, "torch.compile": compiled(work.forwards["PyTorch"])}
        errors = {name: error_of(work, forward, "cuda") for name, forward in forwards.items()}
        if not errors["warpwright"] <= MOST_ERROR:
            raise SystemExit(f"{work.name} {work.shape} was not timed, because a gradient is wrong: {errors}")
        sets = timing.sets_for_cold_cache(3 * 2 * work.shape[0] * work.shape[1], machine.gpu().l2_bytes)
        calls = {name: timed_call(work, forward, sets, "cuda") for name, forward in forwards.items()}
        times, state = timing.race([timing.Contender(*pair, uses_torch=True) for pair in calls.items()], sets)
    microseconds = {name: time.microseconds for name, time in times.items()}
    print(work.name, work.shape, microseconds)
    row = {"gpu": machine.gpu().name, "work": work.name, "shape": list(work.shape), "with_forward": work.with_forward}
    row |= {"microseconds": microseconds, "errors": errors, "spread": max(time.spread for time in times.values())}
    row |= {"state": state, "machine": machine.description()}
    ResultFile(Path("site/results"), "hosts", "gradients", ("gpu", "work", "shape")).store(row)


def works() -> Iterator[Work]:
    yield from (make(*shape) for make in (rmsnorm, layernorm) for shape in ROWS)
    yield from (make(*shape) for make in (linear_gelu, swiglu) for shape in PRODUCTS[make.__name__])


if __name__ == "__main__":
    for each in works():
        race(each)
