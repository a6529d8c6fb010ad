"""Runs a layer on the local parts of DTensors, and tells PyTorch how the result and the gradients lie."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_PLAIN = (Tensor, torch.nn.Parameter, type(None))
_LEADING = "ABCDEFGH"  # the letters that `...` stands for


def is_distributed(*tensors: Tensor | None) -> bool:
    """There can be no DTensor before its module is imported, which takes too long to do for nothing."""
    if all(type(each) in _PLAIN for each in tensors):
        return False
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and any(isinstance(each, module.DTensor) for each in tensors)


def locally(
    layer: Callable[..., Tensor], tensors: Sequence[Tensor | None], axes: str, divisible: str = "", stacked: str = ""
) -> Tensor:
    """The layer's result as a DTensor. A plain tensor among the arguments counts as replicated.

    `axes` names the axes of the arguments and of the result, as `einsum` does. The work can be divided along the
    leading axes of the first argument, `...`, and along those in `divisible`. Where the result lacks such an axis, it
    is the sum of the processes' results. Along the axis `stacked`, it has one entry from each process.
    Where the arguments differ along an axis, as the heads of q and k do, the result is as long as the first.
    """
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

    first: Any = tensors[0]
    axes = axes.replace("->", ",")
    leading = _LEADING[: first.ndim - len(axes.partition(",")[0].removeprefix("..."))]
    *named, result_axes = axes.replace("...", leading).split(",")
    mesh = next(each.device_mesh for each in tensors if isinstance(each, DTensor))
    whole = [Replicate()] * mesh.ndim
    given = {
        i: each if isinstance(each, DTensor) else DTensor.from_local(each, mesh, whole, run_check=False)
        for i, each in enumerate(tensors)
        if each is not None
    }
    sizes = {axis: size for i in reversed(given) for axis, size in zip(named[i], given[i].shape, strict=True)}

    def divided_along(dimension: int) -> str | None:
        """The later arguments decide, since they are the weights, which should stay where they are."""
        places = ((named[i], each.placements[dimension]) for i, each in reversed(given.items()))
        found = (own[place.dim] for own, place in places if type(place) is Shard)
        return next((axis for axis in found if axis in leading + divisible), None)

    divided = list(map(divided_along, range(mesh.ndim)))

    def placed(own: str, otherwise: Any) -> list[Any]:
        return [
            Replicate() if axis is None else Shard(own.index(axis)) if axis in own else otherwise for axis in divided
        ]

    parts: list[Tensor | None] = [None] * len(tensors)
    for i, each in given.items():
        moved = each.redistribute(mesh, placed(named[i], Replicate()))
        parts[i] = moved.to_local(grad_placements=placed(named[i], Partial()))
    result = layer(*parts).contiguous()

    sizes[stacked] = torch.Size(size for size, axis in zip(mesh.shape, divided, strict=True) if axis == stacked).numel()
    like = torch.empty([sizes.get(*pair) for pair in zip(result_axes, result.shape, strict=True)], device="meta")
    places = placed(result_axes, Partial())
    return DTensor.from_local(result, mesh, places, run_check=False, shape=like.shape, stride=like.stride())
