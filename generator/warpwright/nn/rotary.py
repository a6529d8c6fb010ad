"""Rotary position embedding, on queries and keys that lie as a linear layer leaves them."""

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn import sharding
from warpwright.nn.calling import handle


def rotate(x: Tensor, cos: Tensor, sin: Tensor, *, batch_invariant: bool = False) -> Tensor:
    """Rotates the two halves of each head against each other, as Llama does.

    Args:
        x: [batch, length, heads, head size].
        cos: [batch or 1, length, head size], as `RotaryEmbedding` gives it. It gets no gradient.
        sin: The same.
    """
    if x.ndim != 4:
        raise ValueError(f"x has shape {tuple(x.shape)}; expected [batch, length, heads, head size]")
    if sharding.is_distributed(x):
        cos, sin = (each.expand(x.shape[0], -1, -1) for each in (cos, sin))
        return sharding.locally(
            lambda *local: rotate(*local, batch_invariant=batch_invariant), (x, cos, sin), "blhd,bld,bld->blhd", "blh"
        )
    return Angles(cos, sin).turn(x, batch_invariant)


class Angles:
    """The tables of one forward pass, which all its layers can share."""

    def __init__(self, cos: Tensor, sin: Tensor) -> None:
        if cos.ndim != 3 or cos.shape != sin.shape:
            has = f"cos has shape {tuple(cos.shape)} and sin {tuple(sin.shape)}"
            raise ValueError(f"{has}; expected [batch or 1, length, head size] for both")
        self._shape = cos.shape
        self._cosines, self._sines = cos.float().flatten(0, 1), sin.float().flatten(0, 1)
        self._positions: dict[tuple[int, ...], Tensor] = {}

    def turn(self, x: Tensor, batch_invariant: bool) -> Tensor:
        batch, length, size = self._shape
        if batch not in (1, x.shape[0]) or (length, size) != (x.shape[1], x.shape[3]):
            raise ValueError(f"cos has shape {tuple(self._shape)}; expected {(*x.shape[:2], x.shape[3])}")
        if torch.compiler.is_compiling():
            position = self._rows_of(x)
        elif (position := self._positions.get(x.shape)) is None:
            position = self._positions[x.shape] = self._rows_of(x)
        return wk.rope(x, position=position, cosines=self._cosines, sines=self._sines, handle=handle(batch_invariant))

    def _rows_of(self, x: Tensor) -> Tensor:
        """Each head's row of the tables. It is not left broadcast, so that the heads are one list of aligned rows."""
        rows = torch.arange(self._cosines.shape[0], device=x.device)
        return rows.view(*self._shape[:2], 1).expand(x.shape[:3]).contiguous()
