"""The functions of the expression language on the host, in float64. They mirror those in device/."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import abs, exp, floor_divide, log, logical_not, maximum, minimum, pow, remainder, sqrt, square, tanh, where
from numpy.typing import ArrayLike, NDArray

from warpwright.runtime.dtypes import DTYPES

__all__ = [
    "abs", "across", "all_of", "any_of", "clamp", "down", "erf", "exp", "floor_divide", "fold", "gelu", "gelu_tanh",
    "infinity", "integer", "log", "logical_not", "lookup", "maximum", "minimum", "per_row", "plus_log", "pow", "real",
    "relu", "remainder", "rounded", "row_key", "row_numbers", "rsqrt", "scaled", "sigmoid", "silu", "softplus", "sqrt",
    "square", "tanh", "truth", "uniform", "where",
]  # fmt: skip

Values = NDArray[Any]
Product = Callable[[Values, Values], Values]
Across = Callable[[str, ArrayLike, Values], Values]

# NumPy has neither.
erf, _erfc = (np.vectorize(function, otypes=[np.float64]) for function in (math.erf, math.erfc))

_OF_NO_TERMS = {"sum": 0.0, "max": -np.inf, "min": np.inf, "logsumexp": -np.inf, "argmax": -1, "argmin": -1}
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def real(x: ArrayLike) -> Values:
    return np.asarray(x, np.float64)


def integer(x: ArrayLike) -> Values:
    return np.asarray(x, np.int64)


def truth(x: ArrayLike) -> Values:
    return np.asarray(x, np.bool)


def rounded(x: ArrayLike, dtype: str) -> Values:
    """The nearest values of a type. The whole types and the 8-bit ones saturate, and in a whole type NaN is 0."""
    element, x = DTYPES[dtype], np.asarray(x)
    if not element.integer:
        return real((clamp(real(x), -element.limit, element.limit) if element.limit else real(x)).astype(element.numpy))
    limits = np.iinfo(element.numpy)
    if x.dtype.kind != "f":
        return integer(clamp(integer(x), limits.min, limits.max))
    too_large = x >= limits.max  # float64 does not hold the greatest i64
    return where(too_large, limits.max, integer(np.rint(maximum(where(too_large | np.isnan(x), 0, x), limits.min))))


def infinity() -> Values:
    return real(np.inf)


def all_of(*truths: ArrayLike) -> Values:
    return np.asarray(functools.reduce(np.logical_and, truths))


def any_of(*truths: ArrayLike) -> Values:
    return np.asarray(functools.reduce(np.logical_or, truths))


def across(reduction: str, terms: ArrayLike, x: Values) -> Values:
    """A reduction of one term for each element of a row of x. The last axis stays, with length 1."""
    terms = np.broadcast_to(real(terms), x.shape)
    if not x.shape[-1]:
        return np.full((*x.shape[:-1], 1), _OF_NO_TERMS.get(reduction, np.nan))
    if reduction == "logsumexp":
        top = across("max", terms, x)
        return plus_log(top, across("sum", exp(terms - top), x))
    return np.asarray(getattr(np, reduction)(terms, axis=-1, keepdims=True))


def down(reduction: str, terms: ArrayLike, x: Values) -> Values:
    """The same down all the rows of x, which leaves one value for each column."""
    columns = np.broadcast_to(real(terms), x.shape).reshape(math.prod(x.shape[:-1]), x.shape[-1]).T
    return across(reduction, columns, columns)[:, 0]


def fold(reduction: str, terms: ArrayLike, acc: Values, axis: int) -> Values:
    """The same along either axis of each of a product's matrices. That axis stays, with length 1."""
    lines = np.broadcast_to(real(terms), acc.shape).swapaxes(axis, -1)
    return across(reduction, lines, lines).swapaxes(axis, -1)


def plus_log(top: ArrayLike, total: ArrayLike) -> Values:
    return where(np.isinf(top), top, top + log(total))


def per_row(values: ArrayLike) -> Values:
    """Values that are the same across each row, without the row's axis."""
    return np.asarray(np.atleast_1d(values)[..., 0])


def widened(values: ArrayLike, dtype: str) -> Values:
    """Values of a type, or of a rule for a real type, as a reference takes them."""
    return (truth if dtype == "bool" else integer if dtype in DTYPES and DTYPES[dtype].integer else real)(values)


def lookup(array: Values, *subscripts: ArrayLike) -> Values:
    """Elements by their places along the array's last axes. The axes before those line up with the leading ones."""
    split, missing = array.ndim - len(subscripts), np.asarray(np.nan if array.dtype.kind == "f" else 0, array.dtype)
    places = list(map(integer, subscripts))
    inside = all_of(*((place >= 0) & (place < size) for place, size in zip(places, array.shape[split:], strict=True)))
    if 0 in array.shape[split:]:
        array = np.full((*array.shape[:split], *[1] * len(places)), missing)
    leading = [np.arange(size).reshape(size, *[1] * (split - axis)) for axis, size in enumerate(array.shape[:split])]
    return where(inside, array[(*leading, *(where(inside, place, 0) for place in places))], missing)


def row_numbers(a: Values, *factors: Values) -> Values:
    """The rows of a product, counted through all its matrices."""
    shape = (*np.broadcast_shapes(*(each.shape[:-2] for each in (a, *factors))), a.shape[-2], 1)
    return np.arange(math.prod(shape)).reshape(shape)


def row_key(seed: ArrayLike, row: ArrayLike) -> Values:
    def mixed(bits: Values) -> Values:
        bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
        return np.asarray(bits ^ bits >> 31)

    seeds, rows = (np.atleast_1d(integer(each)).astype(np.uint64) for each in (seed, row))
    return mixed(mixed(seeds + _GOLDEN_RATIO) + rows * _GOLDEN_RATIO).astype(np.int64)


def uniform(key: ArrayLike, col: ArrayLike) -> Values:
    low, high, column = (np.atleast_1d(each).astype(np.uint32) for each in (key, integer(key) >> 32, col))
    bits = column * np.uint32(0x9E3779B9) + low
    bits = (bits ^ bits >> 16) * np.uint32(0x21F0AAAD) + high
    bits = (bits ^ bits >> 15) * np.uint32(0x735A2D97)
    return real((bits >> 8) * 2.0**-24)


def softplus(x: ArrayLike) -> Values:
    return real(np.logaddexp(x, 0.0))


def rsqrt(x: ArrayLike) -> Values:
    return real(1 / sqrt(x))


def clamp(x: ArrayLike, low: ArrayLike, high: ArrayLike) -> Values:
    return minimum(maximum(x, low), high)


def relu(x: ArrayLike) -> Values:
    return maximum(x, 0.0)


def scaled(scale: ArrayLike, x: ArrayLike) -> Values:
    return where(real(scale) == 0, 0.0, real(scale) * real(x))


def sigmoid(x: ArrayLike) -> Values:
    return real(1 / (1 + exp(-real(x))))


def silu(x: ArrayLike) -> Values:
    return real(real(x) * sigmoid(x))


def gelu(x: ArrayLike) -> Values:
    return real(0.5 * real(x) * _erfc(-real(x) / math.sqrt(2)))


def gelu_tanh(x: ArrayLike) -> Values:
    x = real(x)
    return real(x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
