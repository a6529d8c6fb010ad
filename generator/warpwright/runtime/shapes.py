"""Works out the shapes and strides of a call's results. Sizes may be PyTorch's symbols as well as numbers."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from warpwright.runtime.options import Setting
from warpwright.runtime.signature import Parameter, Signature
from warpwright.runtime.sizes import Sizes

Shape = tuple[int, ...]


class Shapes:
    """A call's `leading` axes and the `sizes` of its named axes, from a shape or None for each parameter.

    Raises ValueError, naming the argument whose shape does not fit.
    """

    def __init__(self, signature: Signature, shapes: Sequence[Shape | None], settings: Mapping[str, Setting]) -> None:
        self.leading: Shape = ()
        self.sizes = {axis: int(axis) for each in signature.parameters for axis in each.axes if axis.isdigit()}
        self._sources: dict[str, tuple[str, Shape]] = {}  # the array that each size was first seen in
        self._takes_leading = signature.batch_axes > 0
        pairs = zip(signature.parameters, shapes, strict=False)
        arrays = [(each, shape) for each, shape in pairs if shape is not None and each.role != "scalar"]
        count = sum(each.role == "operand" for each, _ in arrays)
        for parameter, shape in arrays[:count]:
            self._add(parameter, shape)
        if signature.sizes:
            signature.sizes(Sizes(self.sizes, settings))
        for window in signature.windows:
            self.sizes[window.axis] = window.size(self.sizes, settings)
        for parameter, given in zip(signature.parameters, shapes, strict=False):
            if parameter.indexes and given is None:
                self._take_all(parameter.name, parameter.axes[0], parameter.indexes)
        for parameter, shape in arrays[count:]:
            self._add(parameter, shape)

    def of(self, output: Parameter) -> Shape:
        return (*self.leading * (not output.shared), *[self.sizes[axis] for axis in output.axes])

    def differ(self, one: Shape, other: Shape) -> bool:
        return one != other

    def broadcast(self, one: Shape, other: Shape) -> Shape:
        """Raises ValueError if the two do not broadcast."""
        return np.broadcast_shapes(one, other) if one and other and one != other else one or other

    def _take_all(self, name: str, axis: str, indexed: str) -> None:
        """An array of indices was left out, so its axis is the one that it would have indexed."""
        if axis not in self.sizes:
            self.sizes[axis], self._sources[axis] = self.sizes[indexed], self._sources[indexed]
        elif self.differ((self.sizes[indexed],), (self.sizes[axis],)):
            has = f"{self._origin(indexed)} without {name}, {axis} = {self.sizes[indexed]}"
            raise ValueError(f"{has}; but {self._origin(axis)} {axis} = {self.sizes[axis]}")

    def _add(self, parameter: Parameter, shape: Shape) -> None:
        def mistake(words: str) -> ValueError:
            return ValueError(f"{parameter.name} has shape {shape}{words}")

        split = len(shape) - len(parameter.axes)
        if parameter.role == "input" and any("/" in axis for axis in parameter.axes):  # it has a value for each block
            wanted = tuple(self.sizes[axis] for axis in parameter.axes)
            if self.differ(shape[max(split, 0) :], wanted):
                raise mistake(f"; expected {wanted}, which is [{', '.join(parameter.axes)}] rounded up")
        if split and (parameter.is_total or not self._takes_leading):
            raise mistake(f"; expected [{', '.join(parameter.axes)}]")
        if split < 0:
            raise mistake(f"; expected [..., {', '.join(parameter.axes)}]")
        for axis, size in zip(parameter.axes, shape[split:], strict=True):
            if axis not in self.sizes:
                self.sizes[axis], self._sources[axis] = size, (parameter.name, shape)
            elif self.differ((size,), (self.sizes[axis],)):
                if axis.isdigit():
                    raise mistake(f"; expected [..., {', '.join(parameter.axes)}]")
                raise mistake(f", so {axis} = {size}; but {self._origin(axis)} {axis} = {self.sizes[axis]}")
        if parameter.is_total:
            return
        own = shape[:split]
        try:
            joint = self.broadcast(self.leading, own)
        except ValueError:
            raise mistake(f"; its leading axes do not broadcast with {self.leading}") from None
        if parameter.role == "operand":
            self.leading = joint
        elif self.differ(own if parameter.role == "output" else joint, self.leading):
            raise mistake(f"; the result's leading axes are {self.leading}")

    def _origin(self, axis: str) -> str:
        return "{} has shape {}, so".format(*self._sources[axis]) if axis in self._sources else "the operands give"


def followed(signature: Signature, output: Parameter, shape: Sequence[int], strides: Sequence[int]) -> Sequence[int]:
    """The axes that a new output keeps innermost, given the first operand's shape and element strides."""
    if signature.interleaves and output.axes[-1] == signature.parameters[0].axes[-1]:
        return (1, 3) if shape[1] > 1 and shape[2] > 1 and strides[1] < strides[2] else ()
    axis = signature.follow
    return (axis,) if axis is not None and strides[axis] == 1 and math.prod(shape[axis + 1 :]) > 1 else ()


def dense_strides(shape: Sequence[int], inner: Sequence[int] = (), step: int = 1) -> list[int]:
    """Row-major strides, but for the axes `inner`, which lie innermost. Neighbouring elements are `step` apart."""
    strides, outward = [0] * len(shape), range(len(shape) - 1, -1, -1)
    for axis in sorted(outward, key=lambda axis: axis not in inner) if inner else outward:
        strides[axis] = step
        step *= shape[axis]
    return strides
