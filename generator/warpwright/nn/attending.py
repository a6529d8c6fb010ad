"""Attention on heads that lie as a linear layer leaves them, as [batch, length, heads, head size]."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn import sharding
from warpwright.nn.calling import as_given, handle, narrowed, wants_gradient, without_autocast


class Spans(NamedTuple):
    """The first and the last key that each query sees, as [batch, m] of int32."""

    first: Tensor
    last: Tensor


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    spans: tuple[Tensor, Tensor] | None = None,
    scale: float | None = None,
    softcap: float | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """The values, weighted by the softmax of the scores. The result has the shape of q.

    Args:
        q: [batch, m, heads, head size], in bf16 or f16.
        k: [batch, n, kv_heads, head size].
        v: The same.
        spans: The first and the last key that each query sees, as [batch, m] of int32. A query that sees none gets
            zeros. By default it is causal, and the last query lines up with the last key.
        scale: By default, 1 over the square root of the head size.
        softcap: If given, a score s becomes `softcap * tanh(s / softcap)`.
    """
    for name, each in (("q", q), ("k", k), ("v", v)):
        if each.ndim != 4:
            raise ValueError(f"{name} has shape {tuple(each.shape)}; expected [batch, length, heads, head size]")
    if sharding.is_distributed(q, k, v):
        return _sharded(q, k, v, spans, scale=scale, softcap=softcap, batch_invariant=batch_invariant)
    given: dict[str, Any] = {"scale": scale, "handle": handle(batch_invariant), **_bounds(spans)}
    operands = [each.transpose(1, 2) for each in narrowed(q, k, v)]
    if softcap is None:
        y = (wk.causal_attention if spans is None else wk.span_attention)(*operands, **given)
    else:
        y = (wk.softcap_attention if spans is None else wk.softcap_span_attention)(*operands, cap=softcap, **given)
    return y.transpose(1, 2)


def packed_attention(qkv: Tensor, spans: Spans | None, scale: float, batch_invariant: bool) -> Tensor:
    """That of [batch, length, 3, heads, head size], whose three gradients are written into one such tensor."""
    if not wants_gradient(qkv) or torch.compiler.is_compiling():
        return attention(*qkv.unbind(2), spans=spans, scale=scale, batch_invariant=batch_invariant)
    return without_autocast(_Packed.apply, qkv, scale, batch_invariant, *(spans or ())).transpose(1, 2)


def _bounds(spans: Any) -> dict[str, Tensor]:
    return {"first": spans[0], "last": spans[1]} if spans else {}


def _sharded(q: Any, k: Tensor, v: Tensor, spans: tuple[Tensor, Tensor] | None, **settings: Any) -> Tensor:
    """The heads stay divided only if every process gets the same number of whole groups."""
    mesh = next(each.device_mesh for each in (q, k, v) if sharding.is_distributed(each))

    def local(q: Tensor, k: Tensor, v: Tensor, first: Any, last: Any) -> Tensor:
        return attention(q, k, v, spans=spans and (first, last), **settings)

    divisible = "b" if k.shape[2] % mesh.size() else "bh"
    return sharding.locally(local, (q, k, v, *(spans or (None, None))), "bmhd,bnhd,bnhd,bm,bm->bmhd", divisible)


def _by_heads(qkv: Tensor) -> Any:
    return qkv.permute(2, 0, 3, 1, 4).unbind()


class _Packed(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, scale: float, invariant: bool, *spans: Tensor) -> Tensor:
        saving: Any = wk.span_attention_saving if spans else wk.causal_attention_saving
        y, lse = saving(*_by_heads(qkv), scale=scale, handle=handle(invariant), **_bounds(spans))
        ctx.save_for_backward(qkv, y, lse, *spans)
        ctx.scale = scale
        return y

    @staticmethod
    @as_given
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        qkv, y, lse, *spans = ctx.saved_tensors
        backward: Any = wk.span_attention_backward if spans else wk.causal_attention_backward
        d_qkv = qkv.new_empty(qkv.shape)
        backward(*_by_heads(qkv), y, lse, d_y, scale=ctx.scale, out=_by_heads(d_qkv), **_bounds(spans))
        return d_qkv, None, None, *[None] * len(spans)
