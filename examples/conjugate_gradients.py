"""Solves Poisson's equation on a square grid by conjugate gradients, from three generated kernels.

    python examples/conjugate_gradients.py [--side 256] [--backend cuda|emulator|numpy]

Every scalar of the iteration is an array on the device. The host only queues kernels, and looks at the residual now
and then, so it never holds the GPU up in between.
"""

import argparse
import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

import warpwright_kernels as wk
from warpwright.runtime import Csr

ITERATIONS_BETWEEN_LOOKS = 16


def laplacian(side: int, xp: ModuleType) -> Csr:
    """The five-point stencil, with zeros around the grid."""
    points = np.pad(np.arange(side * side, dtype=np.int32).reshape(side, side), 1, constant_values=-1)
    neighbours = [points[:-2, 1:-1], points[1:-1, :-2], points[1:-1, 1:-1], points[1:-1, 2:], points[2:, 1:-1]]
    columns = np.stack(neighbours, axis=-1).reshape(-1, 5)
    inside = columns >= 0
    data = np.broadcast_to([-1.0, -1.0, 4.0, -1.0, -1.0], columns.shape)[inside]
    indptr = np.cumsum([0, *inside.sum(axis=1)], dtype=np.int32)
    return Csr(xp.asarray(data), xp.asarray(columns[inside]), xp.asarray(indptr), (side * side, side * side))


def conjugate_gradients(a: Csr, b: Any, tolerance: float, backend: str | None = None) -> tuple[Any, int]:
    """The x with |b - a @ x| <= tolerance * |b|, and the number of iterations."""
    x, r, p, q = 0 * b, b.copy(), b.copy(), b.copy()
    rr = wk.dot(r, y=r, backend=backend)
    goal = tolerance**2 * float(rr)
    for iteration in range(10 * len(b) + ITERATIONS_BETWEEN_LOOKS):
        if iteration % ITERATIONS_BETWEEN_LOOKS == 0 and float(rr) <= goal:
            return x, iteration
        wk.spmv(a, p, out=q, backend=backend)
        pq = wk.dot(p, y=q, backend=backend)
        wk.add_ratio(p, y=x, top=rr, bottom=pq, out=x, backend=backend)
        wk.add_ratio(q, y=r, top=rr, bottom=pq, sign=-1, out=r, backend=backend)
        rr, previous = wk.dot(r, y=r, backend=backend), rr
        wk.add_ratio(p, y=r, top=rr, bottom=previous, out=p, backend=backend)
    raise RuntimeError("conjugate gradients did not converge; is the matrix positive definite?")


def main(arguments: Sequence[str] | None = None) -> Any:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--side", type=int, default=256, help="the grid's points along each side")
    parser.add_argument("--backend", choices=["cuda", "emulator", "numpy"], default="cuda")
    options = parser.parse_args(arguments)
    if options.side < 1:
        parser.error("--side must be at least 1")
    xp = importlib.import_module("cupy" if options.backend == "cuda" else "numpy")

    a, b = laplacian(options.side, xp), xp.ones(options.side**2)
    x, iterations = conjugate_gradients(a, b, 1e-8, options.backend)
    residual = wk.spmv(a, x, alpha=-1, beta=1, y=b, backend=options.backend)
    print(f"{iterations} iterations; relative residual {float(xp.linalg.norm(residual) / xp.linalg.norm(b)):.1e}")
    return x


if __name__ == "__main__":
    main()
