"""Checks a call's arguments against its function's signature."""

import math
from collections.abc import Sequence
from dataclasses import replace

from warpwright.runtime.axis import in_given_order, in_memory_order, moved_last
from warpwright.runtime.dtypes import DTYPES, INDEX_DTYPES, resolve
from warpwright.runtime.options import Setting
from warpwright.runtime.problem import Problem
from warpwright.runtime.shapes import Shapes, dense_strides, followed
from warpwright.runtime.signature import Given, Layout, Parameter, Signature, call_dtype, dtype_among, dtype_of


def bind(
    signature: Signature, given: Sequence[Given], axis: int | None = -1, settings: Sequence[Setting] = ()
) -> Problem:
    """Checks every argument. Raises TypeError or ValueError, naming the argument at fault."""
    if signature.axis is None:
        return _bind(signature, given, settings)
    arranged = _with_axis_last(signature, given, axis)
    if axis is not None:
        return replace(_bind(signature, arranged), axis=axis)

    # The one result has no axes. It is checked against a single row, and the other rows come back afterwards.
    read = {slot: each for slot, each in enumerate(arranged) if isinstance(each, Layout) and each is not given[slot]}
    rows = {slot: each._replace(shape=each.shape[-1:], strides=each.strides[-1:]) for slot, each in read.items()}
    for parameter, layout in zip(signature.parameters, given, strict=True):
        if isinstance(layout, Layout):
            _check_array(parameter, layout, call_dtype(signature, read[0].dtype))
    problem = _bind(signature, [rows.get(slot, each) for slot, each in enumerate(given)])
    layouts = tuple(read.get(slot, each) for slot, each in enumerate(problem.layouts))
    return replace(problem, leading=read[0].shape[:-1], layouts=layouts, axis=None)


def _with_axis_last(signature: Signature, given: Sequence[Given], axis: int | None) -> list[Given]:
    """Broadcasts every array that is read to the first one's shape, and moves the axis to the end in them all."""
    name, first = signature.parameters[0].name, given[0]
    assert isinstance(first, Layout)
    rank = len(first.shape)
    if axis is not None and not -rank <= axis < rank:
        raise ValueError(f"axis is {axis}, but {name} has shape {first.shape}")
    read, strides = {}, []
    for slot, (parameter, layout) in enumerate(zip(signature.parameters, given, strict=True)):
        if signature.axis in parameter.axes and isinstance(layout, Layout):
            missing = rank - len(layout.shape)
            shape, steps = (1,) * missing + layout.shape, (0,) * missing + layout.strides
            if missing < 0 or any(size not in (1, wanted) for size, wanted in zip(shape, first.shape, strict=True)):
                has = f"{parameter.name} has shape {layout.shape}"
                raise ValueError(f"{has}, which does not broadcast to {name}'s {first.shape}")
            read[slot] = layout
            strides.append([step * (size > 1) for size, step in zip(shape, steps, strict=True)])
    axes = list(zip(first.shape, zip(*strides, strict=True), strict=True))
    if axis is None and signature.numbered and len(axes := in_given_order(axes, len(read))) > 1:
        raise ValueError(f"with axis=None, an index counts through {name} in row-major order; pass a contiguous copy")
    axes = in_memory_order(axes, len(read)) if axis is None else moved_last(axes, axis)
    if axis is None and len(axes) > signature.batch_axes + 1:
        most = f"axis=None takes strides that come down to {signature.batch_axes + 1} axes"
        raise ValueError(f"{most}, and those of {name} need {len(axes)}; pass a contiguous copy")
    arranged = list(given)
    for i, (slot, layout) in enumerate(read.items()):
        shape, steps = zip(*((size, each[i]) for size, each in axes), strict=True)
        arranged[slot] = layout._replace(shape=shape, strides=steps)
    return arranged


def _bind(signature: Signature, given: Sequence[Given], chosen: Sequence[Setting] = ()) -> Problem:
    pairs = list(zip(signature.parameters, given, strict=True))
    first, first_layout = pairs[0]
    assert isinstance(first_layout, Layout)
    dtype = call_dtype(signature, first_layout.dtype)
    held = [each.dtype for p, each in pairs if p.dtype == "index" and isinstance(each, Layout)]
    index = (held and dtype_among(INDEX_DTYPES, held[0])) or "i32"
    settings = {option.name: setting for option, setting in zip(signature.options, chosen, strict=True)}

    for parameter, layout in pairs:
        if not isinstance(layout, Layout):
            _check_not_array(parameter, layout)
            continue
        _check_array(parameter, layout, dtype, index)
        if layout.device != first_layout.device:
            here, there = ("the host" if each.device < 0 else f"GPU {each.device}" for each in (layout, first_layout))
            raise ValueError(f"{parameter.name} is on {here}, but {first.name} on {there}")
    shapes = Shapes(signature, [each.shape if isinstance(each, Layout) else None for each in given], settings)

    layouts, steps = list(given), [step // DTYPES[dtype].itemsize for step in first_layout.strides]
    for slot, (parameter, layout) in enumerate(pairs):
        if layout is None and parameter.role == "output":
            shape, element = shapes.of(parameter), DTYPES[resolve(parameter.dtype, dtype)].numpy
            inner = followed(signature, parameter, first_layout.shape, steps)
            strides = tuple(dense_strides(shape, inner, element.itemsize))
            layouts[slot] = Layout(shape, strides, element, 0, first_layout.device)
    return Problem(signature, dtype, shapes.leading, shapes.sizes, tuple(layouts), settings=settings, index=index)


def _check_not_array(parameter: Parameter, given: type[float] | None) -> None:
    if parameter.role == "scalar":
        if given is None:
            raise TypeError(f"{parameter.name} must be a number or a one-element array, not None")
    elif given is float or not (parameter.optional or parameter.role == "output"):
        raise TypeError(f"{parameter.name} must be an array, not {'a number' if given else 'None'}")


def _check_array(parameter: Parameter, layout: Layout, dtype: str, index: str = "i32") -> None:
    name, wanted = parameter.name, DTYPES[dtype_of(parameter, layout, dtype, index)].numpy
    if parameter.role == "scalar" and math.prod(layout.shape) != 1:
        raise ValueError(f"{name} has shape {layout.shape}; expected a number or a one-element array")
    if layout.dtype != wanted:
        choices = dict.fromkeys([wanted, DTYPES[parameter.also].numpy] if parameter.also else [wanted])
        raise TypeError(f"{name} has dtype {layout.dtype}; expected {' or '.join(map(str, choices))}")
    if math.gcd(layout.misalignment, *layout.strides) % wanted.itemsize:
        raise ValueError(f"{name}'s elements do not lie on multiples of their {wanted.itemsize} bytes; pass a copy")
    if parameter.role == "output" and _overlaps_itself(layout):
        raise ValueError(f"{name} has elements that share memory (strides {layout.strides}), so it cannot be written")


def _overlaps_itself(layout: Layout) -> bool:
    reach = layout.dtype.itemsize
    for stride, size in sorted(zip(map(abs, layout.strides), layout.shape, strict=True)):
        if size > 1 and stride < reach:
            return 0 not in layout.shape
        reach += (size - 1) * stride
    return False
