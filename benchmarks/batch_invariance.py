"""Times calls with and without `Handle(batch_invariant=True)`, and checks that a row's bits stay the same with it."""

import argparse
import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
import warming

import warpwright_kernels as wk
from warpwright.measure import machine, timing
from warpwright.measure.results import ResultFile

ROWS = (1, 16, 256, 4096)
HANDLES = {"usual": None, "invariant": wk.Handle(batch_invariant=True)}


class Work(NamedTuple):
    """`call` takes rows of `width` elements, then arrays of the shapes `weights`, and a handle."""

    name: str
    width: int
    weights: list[tuple[int, ...]]
    call: Callable[..., Any]


WORKS = [
    Work("matmul_bf16, N = 4096, K = 14336", 14336, [(4096, 14336)], lambda x, w, **h: wk.matmul_bf16(x, w.T, **h)),
    Work("swiglu, N = 14336, K = 4096", 4096, [(14336, 4096)] * 2, lambda x, g, u, **h: wk.swiglu(x, g.T, u.T, **h)),
    Work("rmsnorm, N = 4096", 4096, [(4096,)], lambda x, w, **h: wk.rmsnorm(x, weight=w, **h)),
    Work("log_softmax, N = 128256", 128256, [], lambda x, **h: wk.log_softmax(x, **h)),
]


def drawn(work: Work, rows: int, device: str) -> list[torch.Tensor]:
    x = torch.randn(rows, work.width, device=device, dtype=torch.bfloat16)
    return [x, *(torch.randn(each, device=device, dtype=torch.bfloat16) * work.width**-0.5 for each in work.weights)]


def keeps_bits(work: Work, arguments: list[torch.Tensor], rows: int, handle: Any) -> bool:
    """Whether the last rows have the same results in a call of their own as among all."""
    x, *weights = arguments
    return bool(
        torch.equal(work.call(x[-rows:], *weights, handle=handle), work.call(x, *weights, handle=handle)[-rows:])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--results", type=Path, default=Path("site/results"))
    file = ResultFile(parser.parse_args().results, "hosts", "batch_invariance", ("gpu", "work", "rows"))
    gpu, arguments = machine.gpu(), {work.name: drawn(work, max(ROWS), "cuda") for work in WORKS}

    def call(work: Work, rows: int, handle: Any, _: int = 0) -> Any:
        x, *weights = arguments[work.name]
        return work.call(x[-rows:], *weights, handle=handle)

    every = list(itertools.product(WORKS, ROWS, HANDLES.values()))
    warming.compile_all(warming.kernels_of(lambda: [call(*each) is None for each in every]))
    for work, rows in itertools.product(WORKS, ROWS):
        same = {name: keeps_bits(work, arguments[work.name], rows, handle) for name, handle in HANDLES.items()}
        calls = [
            timing.Contender(name, functools.partial(call, work, rows, each), True) for name, each in HANDLES.items()
        ]
        times, state = timing.race(calls, sets=1, rounds=7, replay_microseconds=2000)
        row = {"gpu": gpu.name, "work": work.name, "rows": rows, "same_bits": same}
        row |= {"microseconds": {name: time.microseconds for name, time in times.items()}}
        print(row, flush=True)
        file.store(row | {"state": state, "machine": machine.description()})
    if not all(row["same_bits"]["invariant"] for row in file.rows):
        raise SystemExit("A row's bits changed with its batch, though the handle was batch-invariant.")


if __name__ == "__main__":
    main()
