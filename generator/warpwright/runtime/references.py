"""The operations that NumPy lacks, in float64 on the host. Generated references call them."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from warpwright.runtime import nibbles
from warpwright.runtime.math import Values, all_of, integer, real

Operation = Callable[..., Values]
Pair = tuple[int, int]


def triangle(a: Values, lower: bool, unit_diagonal: bool) -> Values:
    """The matrices that a triangular solve means by `a`."""
    strict = np.tril(a, -1) if lower else np.triu(a, 1)
    return np.where(np.eye(a.shape[-1], dtype=bool), 1.0 if unit_diagonal else a, strict)


def solve_triangular(a: Values, b: Values, lower: bool, unit_diagonal: bool) -> Values:
    """Substitution, row after row."""
    x = np.array(np.broadcast_to(b, (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), *b.shape[-2:])))
    n = a.shape[-1]
    for i in range(n) if lower else reversed(range(n)):
        row, solved = slice(i, i + 1), slice(0, i) if lower else slice(i + 1, n)
        x[..., row, :] -= a[..., row, solved] @ x[..., solved, :]
        x[..., row, :] /= 1.0 if unit_diagonal else a[..., row, row]
    return x


def csr_product(data: Values, indices: Values, indptr: Values, x: Values) -> Values:
    rows = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    return real(np.bincount(rows, data[: len(rows)] * x[indices[: len(rows)]], len(indptr) - 1))


def convolve(x: Values, w: Values, stride: Pair, padding: Pair, dilation: Pair) -> Values:
    """The cross-correlation that PyTorch calls conv2d: one matrix product for each tap of the filters."""
    x = np.pad(x, [(0, 0), (0, 0), *((side, side) for side in padding)])
    height, width = (x.shape[2 + side] - dilation[side] * (w.shape[2 + side] - 1) for side in range(2))

    def tap(r: int, s: int) -> Values:
        shifted = x[:, :, r * dilation[0] :, s * dilation[1] :][:, :, : height : stride[0], : width : stride[1]]
        return np.moveaxis(np.tensordot(shifted, w[:, :, r, s], (1, 1)), -1, 1)

    return functools.reduce(np.add, (tap(r, s) for r, s in np.ndindex(w.shape[2:])))


def head_products(q: Values, k: Values) -> Values:
    """Each query times each key of its head, as [batch, heads, m, n]."""
    return real(q @ _for_each_head(k, q).swapaxes(-1, -2))


def exactly(values: Values, sizes: Values | None = None) -> Values:
    """Stands where a kernel rounds: to its operands' type, or in a sum whose terms have these sizes.

    `verify` puts a function in its place that moves the values, to learn how far such rounding can move the results.
    """
    return values


def weighted_values(scores: ArrayLike, acc: Values, v: Values, rounding: Operation = exactly) -> Values:
    """The softmax of the scores, which broadcast to `acc`, times the values. A score of -inf leaves its value out."""
    _, weights = _weights(scores, acc)
    v, total = _for_each_head(v, acc), weights.sum(-1, keepdims=True)
    sums = rounding(weights) @ np.where(np.isfinite(v), v, 0)
    seen = real(np.broadcast_to(scores, acc.shape) != -np.inf)
    for value, places in ((np.nan, np.isnan(v)), (np.inf, v == np.inf), (-np.inf, v == -np.inf)):
        if places.any():
            sums = sums + np.where(seen @ places > 0, value, 0)
    return real(np.where(total == 0, 0, sums / total))


def log_sum_exp(scores: ArrayLike, acc: Values) -> Values:
    top, weights = _weights(scores, acc)
    return real(top[..., 0] + np.log(weights.sum(-1)))


class Pairs:
    """The weight of each pair of a query and a key, and the gradient of its score. A pair of weight 0 adds nothing."""

    def __init__(
        self,
        scores: ArrayLike,
        arrays: tuple[Values, Values, Values, Values, ArrayLike],
        multiply: Operation,
        rounding: Operation,
    ) -> None:
        v, out, lse, self._d_out, d_lse = arrays
        d_weights, terms = multiply(self._d_out, v), self._d_out * out
        scores = np.broadcast_to(real(scores), d_weights.shape)
        self._kv_heads, self._rounding = v.shape[1], rounding
        self._weights = np.where(scores == -np.inf, 0, np.exp(np.minimum(scores - lse[..., None], 0)))
        delta = rounding(terms.sum(-1), np.abs(terms).sum(-1)) - d_lse
        self._d_scores = self._weights * (d_weights - delta[..., None])

    def of_queries(self, slopes: ArrayLike, k: Values) -> Values:
        is_seen = (self._weights != 0).any(axis=2)[..., None]
        return real(self._rounding(self._times(slopes)) @ np.where(is_seen, _for_each_head(k, is_seen), 0))

    def of_keys(self, slopes: ArrayLike, q: Values) -> Values:
        return self._over_group(self._rounding(self._times(slopes)).swapaxes(-1, -2) @ q)

    def of_values(self) -> Values:
        return self._over_group(self._rounding(self._weights).swapaxes(-1, -2) @ self._d_out)

    def of_input(self, slopes: ArrayLike, has_axes: Sequence[bool]) -> Values:
        """`has_axes` says which of batch, heads, m and n the gradient has."""
        return real(self._times(slopes).sum(axis=tuple(axis for axis, has in enumerate(has_axes) if not has)))

    def of_table(self, slopes: ArrayLike, table: Values, *subscripts: ArrayLike) -> Values:
        terms, *places = np.broadcast_arrays(self._times(slopes), *map(integer, subscripts))
        inside = all_of(*((place >= 0) & (place < size) for place, size in zip(places, table.shape, strict=True)))
        sums = np.zeros(table.shape)
        np.add.at(sums, tuple(place[inside] for place in places), terms[inside])
        return sums

    def _times(self, slopes: ArrayLike) -> Values:
        return np.where(self._weights == 0, 0, self._d_scores * real(slopes))

    def _over_group(self, sums: Values) -> Values:
        batches, heads, *rest = sums.shape
        return real(sums.reshape(batches, self._kv_heads, heads // self._kv_heads, *rest).sum(axis=2))


def _weights(scores: ArrayLike, acc: Values) -> tuple[Values, Values]:
    """The largest score of each query, and the exponential of each score relative to that."""
    scores = np.broadcast_to(real(scores), acc.shape)
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    return top, np.exp(scores - np.where(top == -np.inf, 0, top))


def _for_each_head(array: Values, like: Values) -> Values:
    return np.repeat(array, like.shape[1] // array.shape[1], axis=1)


def picked(matrix: Values, indices: Values) -> Values:
    """The rows that the indices name. One that is out of range gives zeros."""
    inside = (indices >= 0) & (indices < len(matrix))
    return np.concatenate([matrix, np.zeros((1, matrix.shape[1]))])[np.where(inside, indices, -1)]


class Groups:
    """The groups that some ends make of `rows` rows. An end counts as at least the one before, and at most `rows`."""

    def __init__(self, ends: Values, rows: int) -> None:
        self._ends, self._rows = np.maximum.accumulate(np.clip(ends, 0, rows)), np.arange(rows)
        self._parts = list(map(slice, [0, *self._ends[:-1]], self._ends))

    def times(self, a: Values, b: Values, product: Operation) -> Values:
        """Each group's rows of `a` times its matrix of `b`."""
        sums = np.zeros((len(a), b.shape[-1]))
        for rows, matrix in zip(self._parts, b, strict=True):
            sums[rows] = product(a[rows], matrix)
        return sums

    def outer(self, a: Values, b: Values, product: Operation) -> Values:
        """For each group, the transpose of its rows of `a` times its rows of `b`."""
        sums = [product(a[rows].T, b[rows]) for rows in self._parts]
        return real(sums).reshape(len(sums), a.shape[1], b.shape[1])

    def for_each_row(self, values: Values) -> Values:
        """Each row gets its group's row of the values."""
        return values[np.minimum(np.searchsorted(self._ends, self._rows, side="right"), len(values) - 1)]

    def inside(self, results: ArrayLike) -> Values:
        """The rows that no group has become zeros."""
        return np.where(self._rows[:, None] < self._ends[-1], results, np.zeros((), np.asarray(results).dtype))


def unpacked(packed: Values, k: int) -> Values:
    return real(nibbles.unpack(packed.astype(np.uint8), k))


def for_each_value(of_blocks: Values, block: Pair, operand: Values) -> Values:
    """Gives each of an operand's values the scale, or the zero point, of its block. A single one serves them all."""
    rows, columns = (np.minimum(np.arange(operand.shape[i]) // block[i], of_blocks.shape[i] - 1) for i in (-2, -1))
    return of_blocks[..., rows[:, None], columns]
