"""What a function declares about its arguments, and what a call tells about each of its arrays."""

from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.options import Option
from warpwright.runtime.sizes import Sizes, Window


class Parameter(NamedTuple):
    """An array or a number of a call.

    An array ends in the named `axes`. The axes before those are broadcast among the operands, as in `matmul`; inputs
    are broadcast to the result, and outputs match it. `dtype` is a rule for `dtypes.resolve`. An axis whose name is a
    number has that size.
    """

    name: str
    role: Literal["operand", "input", "scalar", "output"]
    axes: tuple[str, ...] = ()
    dtype: str = "T"
    optional: bool = False
    shared: bool = False  # it has no leading axes. For an input this only guides kernels, and binds no caller
    also: str | None = None  # a second type that a call may give it
    default: float = 0  # what an optional array reads as when it is left out
    subscripted: bool = False  # any element may be read for any result, so no output can take its place
    indexes: str | None = None  # the axis whose places it holds. Left out, it reads as all of them in order

    @property
    def is_total(self) -> bool:
        """Whether it is a result to which all the rows contribute."""
        return self.role == "output" and self.shared


class Signature(NamedTuple):
    """Parameters in slot order, outputs last. Where strides allow, the batch is folded into the axis `fold`."""

    dtypes: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    fold: str | None = None
    batch_axes: int = 1  # in front of the named axes of each view that a plan gets; with 0, no leading axes
    whole_last: bool = False  # the last batch axis is exactly the last leading axis, so that a kernel can count it
    axis: str | None = None  # the one named axis of every array that is read; a call's `axis` says where it lies
    options: tuple[Option, ...] = ()
    windows: tuple[Window, ...] = ()  # what packages of interface 1 have in place of `sizes`
    follow: int | None = None  # an axis that new outputs keep contiguous if the first operand does
    sparse: str | None = None  # the CSR matrix that the first three operands come from; the fourth is its vector
    numbered: bool = False  # its kernels count rows, or with an `axis` elements, in row-major order
    autocast: Literal["narrow", "wide"] | None = None  # whether torch.autocast gives it 16-bit arrays, or f32 ones
    sizes: Callable[[Sizes], None] | None = None  # checks the operands' sizes, and defines those that follow from them
    interleaves: bool = False  # outputs like the first operand keep its second axis inside its third, if it does


class Layout(NamedTuple):
    """All that a plan may depend on in one array. Strides count bytes."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[np.generic]
    misalignment: int
    device: int

    def extent(self) -> tuple[int, int]:
        """The first byte that the array touches and the one past its last, counted from its first element."""
        if 0 in self.shape:
            return 0, 0
        spans = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
        return sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans) + self.dtype.itemsize


# What the caller passed for a parameter: an array, a host number (the type `float` itself), or nothing.
Given = Layout | type[float] | None


def call_dtype(signature: Signature, first: np.dtype[np.generic]) -> str:
    """Which of the function's types a call has, given that of its first argument."""
    dtype = dtype_among(signature.dtypes, first)
    if dtype is None:
        wanted = " or ".join(DTYPES[name].numpy.name for name in signature.dtypes)
        raise TypeError(f"{signature.parameters[0].name} has dtype {first}; expected {wanted}")
    return dtype


@cache
def dtype_among(names: tuple[str, ...], dtype: np.dtype[np.generic]) -> str | None:
    return next((name for name in names if DTYPES[name].numpy == dtype), None)


def dtype_of(parameter: Parameter, given: Given, dtype: str, index: str) -> str:
    """The type that a parameter has in a call, or should have had."""
    if parameter.also and isinstance(given, Layout) and given.dtype == DTYPES[parameter.also].numpy:
        return parameter.also
    return resolve(parameter.dtype, dtype, index)
