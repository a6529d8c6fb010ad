"""The results of a call that PyTorch only traces: tensors with the right shapes, strides and types, and no data."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from warpwright.runtime.arguments import Call
from warpwright.runtime.dtypes import DTYPES, resolve
from warpwright.runtime.pytorch.library import numpy_dtype, torch_dtype
from warpwright.runtime.shapes import Shape, Shapes, dense_strides, followed
from warpwright.runtime.signature import Signature, call_dtype


class _SymbolicShapes(Shapes):
    """Comparing two symbols would tie the compiled graph to the outcome. The real call checks what this lets pass."""

    def differ(self, one: Shape, other: Shape) -> bool:
        return len(one) != len(other) or any(statically_known_true(x != y) for x, y in zip(one, other, strict=True))

    def broadcast(self, one: Shape, other: Shape) -> Shape:
        try:
            return tuple(torch.broadcast_shapes(one, other))
        except RuntimeError as error:
            raise ValueError(str(error)) from None


def fake_results(signature: Signature, call: Call[Any]) -> Any:
    first = call.values[0]
    given = [tuple(value.shape) if isinstance(value, torch.Tensor) else None for value in call.values]
    settings = {each.name: each.checked(value) for each, value in zip(signature.options, call.options, strict=True)}
    shapes = _SymbolicShapes(signature, [_axis_last(first.shape, call.axis)] if signature.axis else given, settings)
    dtype, results = call_dtype(signature, numpy_dtype(first.dtype)), []
    for output in signature.parameters[len(given) :]:
        shape, element = shapes.of(output), torch_dtype(DTYPES[resolve(output.dtype, dtype)].numpy)
        inner = followed(signature, output, first.shape, first.stride())
        results.append(first.new_empty_strided(shape, dense_strides(shape, inner), dtype=element))
    return results[0] if len(results) == 1 else tuple(results)


def _axis_last(shape: Any, axis: int | None) -> Shape:
    if axis is None:
        return (1,)  # the length of the reduced axis does not reach the results
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"axis is {axis}, but the tensor has {len(shape)} axes")
    return (*(size for i, size in enumerate(shape) if i != axis % len(shape)), shape[axis])
