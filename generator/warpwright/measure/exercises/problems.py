"""The arrays, the launch and the right answer that an exercise's kernel is given for one set of sizes.

Inputs are small whole numbers. Their sums are exact in any order, and a reader can check one by hand.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpwright.runtime.run import ceil_div

Array = NDArray[Any]


class Box(NamedTuple):
    """What a tensor map of a matrix loads at a time."""

    rows: int
    columns: int
    swizzle: int


@dataclass(frozen=True)
class Problem:
    """A kernel takes the inputs, then the output as floats, then the sizes as ints."""

    inputs: Mapping[str, Array]
    output: str
    expected: Array
    sizes: Mapping[str, int]
    grid: tuple[int, int]
    threads: int
    boxes: Mapping[str, Box] = field(default_factory=dict)  # for the inputs that are passed as tensor maps
    accumulates: bool = False  # whether the output starts as zeros

    def __str__(self) -> str:
        return ", ".join(f"{name} = {size}" for name, size in self.sizes.items())


def _numbers(seed: int, *shape: int, dtype: str = "f4") -> Array:
    """RandomState's sequence is the same in every release of NumPy, so the lessons can quote results."""
    return np.random.RandomState(seed).randint(-4, 5, shape).astype(dtype)


def scale_and_add(n: int) -> Problem:
    x, y = _numbers(1, n), _numbers(2, n)
    return Problem({"x": x, "y": y}, "out", 2 * x + y, {"n": n}, (ceil_div(n, 128), 1), 128)


def square(n: int) -> Problem:
    x = _numbers(1, n)
    return Problem({"x": x}, "out", x * x, {"n": n}, (n // 1024, 1), 128)


def product(m: int, n: int, k: int, *, tile: int, threads: int) -> Problem:
    a, b = _numbers(1, m, k), _numbers(2, k, n)
    grid = ceil_div(n, tile), ceil_div(m, tile)
    return Problem({"a": a, "b": b}, "c", a @ b, {"m": m, "n": n, "k": k}, grid, threads)


def half_product(m: int, n: int, k: int, *, tile: tuple[int, int], threads: int, tma: bool = False) -> Problem:
    """Both operands are K-major."""
    a, b = _numbers(1, m, k, dtype="f2"), _numbers(2, n, k, dtype="f2")
    boxes = {"a": Box(tile[0], 64, 128), "b": Box(tile[1], 64, 128)} if tma else {}
    grid = n // tile[1], m // tile[0]
    return Problem({"a": a, "b": b}, "c", a.astype("f4") @ b.T, {"m": m, "n": n, "k": k}, grid, threads, boxes)


def transpose(m: int, n: int) -> Problem:
    x = np.arange(m * n, dtype="f4").reshape(m, n)
    return Problem({"x": x}, "out", x.T, {"m": m, "n": n}, (n // 32, m // 32), 1024)


def twice(m: int, n: int) -> Problem:
    x = np.arange(m * n, dtype="f4").reshape(m, n)
    grid = ceil_div(n, 32), ceil_div(m, 32)
    return Problem({"x": x}, "out", 2 * x, {"m": m, "n": n}, grid, 1024, {"x": Box(32, 32, 128)})


def column_sums(m: int, n: int) -> Problem:
    x = _numbers(1, m, n)
    return Problem({"x": x}, "out", x.sum(0), {"m": m, "n": n}, (n // 64, 1), 64, {"x": Box(8, 64, 0)})


def row_sums(m: int, n: int) -> Problem:
    x = _numbers(1, m, n)
    return Problem({"x": x}, "out", x.sum(1), {"m": m, "n": n}, (m, 1), 256)


def softmax(m: int, n: int) -> Problem:
    """The rows lie so far from 0 that their exponentials overflow or vanish unless the maximum is subtracted."""
    x = _numbers(1, m, n) + 200 * np.arange(-1, m - 1, dtype="f4")[:, None]
    powers = np.exp(x.astype("f8") - x.max(1, keepdims=True))
    return Problem({"x": x}, "out", powers / powers.sum(1, keepdims=True), {"m": m, "n": n}, (m, 1), 32)


def rmsnorm_backward(m: int, n: int) -> Problem:
    """The values in a row of x have one magnitude, a power of two, so no way of writing the formula rounds."""
    sizes = 2.0 ** (np.arange(m)[:, None] % 3)
    x, dy, weight = (np.where(_numbers(1, m, n) < 0, -1, 1) * sizes).astype("f4"), _numbers(2, m, n), _numbers(3, n)
    dx = dy * weight / sizes - x * (dy * weight * x).mean(1, keepdims=True) / sizes**3
    parts = [(dy * x / sizes)[block::2].sum(0) for block in range(2)]
    inputs = {"x": x, "dy": dy, "weight": weight}
    return Problem(inputs, "out", np.vstack([dx, *parts]), {"m": m, "n": n}, (2, 1), 32, accumulates=True)


def attention(n: int) -> Problem:
    """A column that all the keys share raises a row's scores alike, and past what an exponential can take."""
    q, k, v = _numbers(1, n, 8) / 4, _numbers(2, n, 8) / 2, _numbers(3, n, 8) + 5
    q[:, 0], k[:, 0] = np.where(np.arange(n) % 2, 16, -16), 16
    scores = np.where(np.tri(n, dtype=bool), q.astype("f8") @ k.T, -np.inf)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    expected = weights @ v / weights.sum(1, keepdims=True)
    return Problem({"q": q, "k": k, "v": v}, "out", expected, {"n": n}, (ceil_div(n, 32), 1), 32)


def gemv(m: int, k: int) -> Problem:
    a, x = _numbers(1, m, k), _numbers(2, k)
    return Problem({"a": a, "x": x}, "out", a @ x, {"m": m, "k": k}, (ceil_div(m, 4), 1), 128)


def convolution(height: int, width: int, channels: int, filters: int) -> Problem:
    x, w = _numbers(1, height, width, channels), _numbers(2, filters, 3, 3, channels)
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
    terms = [padded[i : i + height, j : j + width] @ w[:, i, j].T for i in range(3) for j in range(3)]
    sizes = {"height": height, "width": width, "channels": channels, "filters": filters}
    return Problem({"x": x, "w": w}, "out", np.sum(terms, 0), sizes, (height * width, 1), filters)


def grouped_product(k: int, *counts: int) -> Problem:
    """`counts` has the number of rows in each group."""
    m, groups = sum(counts), len(counts)
    a, b, ends = _numbers(1, m, k), _numbers(2, groups, k), np.cumsum(counts).astype("i4")
    expected = (a * np.repeat(b, counts, axis=0)).sum(1)
    return Problem(
        {"a": a, "b": b, "ends": ends}, "out", expected, {"groups": groups, "k": k}, (m // 32 + groups, 1), 32
    )


def quantised_product(n: int, k: int) -> Problem:
    x, scales, values = _numbers(1, k), _numbers(2, k // 32, n), np.random.RandomState(3).randint(-8, 8, (k, n))
    words = ((values + 8).reshape(-1, 8, n) << 4 * np.arange(8)[:, None]).sum(1).astype("u4")
    inputs, expected = {"x": x, "words": words, "scales": scales}, x @ (values * np.repeat(scales, 32, axis=0))
    return Problem(inputs, "out", expected, {"n": n, "k": k}, (ceil_div(n, 32), 1), 32)


def spmv(m: int, longest: int) -> Problem:
    """Rows of up to four entries, many of them empty, and one long row."""
    lengths = _numbers(1, m, dtype="i4").clip(0)
    lengths[m // 3] = longest
    indptr = np.cumsum([0, *lengths]).astype("i4")
    entries = int(indptr[-1])
    data, x = _numbers(2, entries), _numbers(3, 2048)
    indices = np.concatenate([np.sort(np.random.RandomState(i).permutation(2048)[:n]) for i, n in enumerate(lengths)])
    expected = np.bincount(np.repeat(np.arange(m), lengths), data * x[indices], m)
    inputs = {"data": data, "indices": indices.astype("i4"), "indptr": indptr, "x": x}
    blocks = ceil_div(max(m, ceil_div(m + entries, 8)), 32)
    return Problem(inputs, "out", expected, {"m": m}, (blocks, 1), 32, accumulates=True)


def triangular_solve(columns: int) -> Problem:
    a, x = np.tril(_numbers(1, 32, 32), -1) + np.diag(2 ** (np.arange(32) % 3)).astype("f4"), _numbers(2, 32, columns)
    return Problem({"a": a, "b": a @ x}, "x", x, {"columns": columns}, (columns, 1), 32)
