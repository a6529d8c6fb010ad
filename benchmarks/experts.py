"""Races the expert layer, forward and backward, against the same layer on `torch._grouped_mm`. It needs a GPU.

Both contenders get the same choices of a router that favours some experts, and both sort them inside the timed call.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from warpwright.measure import machine, timing
from warpwright.measure.results import ResultFile
from warpwright.measure.vendors.pytorch import compiled
from warpwright.nn import expert_mlp

MOST_ERROR = 0.02  # of a result against eager PyTorch's, as a share of its norm
FAVOUR = 0.25  # the deviation of the experts' biases, beside logits of deviation 1

Layer = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor], Tensor]


class Shape(NamedTuple):
    tokens: int
    width: int
    hidden: int
    experts: int
    choices: int


SHAPES = [Shape(8192, 2048, 768, 128, 8), Shape(4096, 4096, 14336, 8, 2)]  # of Qwen3-30B-A3B and of Mixtral 8x7B


def on_grouped_mm(x: Tensor, gate_up: Tensor, down: Tensor, chosen: Tensor, weights: Tensor) -> Tensor:
    keys, order = chosen.flatten().sort(stable=True)
    ends = torch.searchsorted(keys, torch.arange(len(down), device=x.device), right=True, out_int32=True)
    gate, up = torch._grouped_mm(x[order // chosen.shape[1]], gate_up.mT, offs=ends).chunk(2, -1)
    y = torch._grouped_mm(functional.silu(gate) * up, down.mT, offs=ends)
    rows = torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=x.device))
    return (y[rows].unflatten(0, chosen.shape) * weights[..., None]).sum(1).to(x.dtype)


def drawn(shape: Shape, device: str) -> tuple[list[Tensor], Tensor]:
    """The arguments, and the result's gradient."""
    tokens, width, hidden, experts, choices = shape
    torch.manual_seed(0)

    def normal(*sizes: int, scale: float = 1) -> Tensor:
        return (scale * torch.randn(sizes, device=device)).bfloat16()

    logits = normal(tokens, experts).float() + normal(experts, scale=FAVOUR)
    weights, chosen = logits.softmax(-1).topk(choices)
    matrices = normal(experts, 2 * hidden, width, scale=width**-0.5), normal(experts, width, hidden, scale=hidden**-0.5)
    arguments = [normal(tokens, width), *matrices, chosen, weights / weights.sum(-1, keepdim=True)]
    return [each.requires_grad_(each.is_floating_point()) for each in arguments], normal(tokens, width)


def step(layer: Layer, arguments: Sequence[Tensor], d_y: Tensor) -> list[Tensor]:
    y = layer(*arguments)
    return [y.detach(), *torch.autograd.grad(y, [each for each in arguments if each.requires_grad], d_y)]


def error_of(shape: Shape, device: str) -> float:
    """That of the worst among the result and the gradients."""
    pairs = zip(step(expert_mlp, *drawn(shape, device)), step(on_grouped_mm, *drawn(shape, device)), strict=True)
    return max(float((got.float() - want.float()).norm() / want.float().norm()) for got, want in pairs)


def race(shape: Shape) -> None:
    if not (error := error_of(shape, "cuda")) <= MOST_ERROR:
        raise SystemExit(f"{shape} was not timed, because a result is off by {error:.3g}")
    layers = {"warpwright": expert_mlp, "PyTorch": on_grouped_mm, "torch.compile": compiled(on_grouped_mm)}
    given = drawn(shape, "cuda")
    contenders = [
        timing.Contender(name, lambda _, layer=layer: step(layer, *given), uses_torch=True)  # type: ignore[misc]
        for name, layer in layers.items()
    ]
    times, state = timing.race(contenders, 1)
    microseconds = {name: time.microseconds for name, time in times.items()}
    print(shape, microseconds)
    row = {"gpu": machine.gpu().name, "shape": list(shape), "microseconds": microseconds, "error": error}
    row |= {"spread": max(time.spread for time in times.values()), "state": state, "machine": machine.description()}
    ResultFile(Path("site/results"), "hosts", "experts", ("gpu", "shape")).store(row)


if __name__ == "__main__":
    for each in SHAPES:
        race(each)
