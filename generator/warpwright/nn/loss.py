"""A linear layer and the cross-entropy of its logits, which exist only a chunk of rows at a time."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from warpwright.nn import logits, sharding
from warpwright.nn.calling import REALS, as_given, narrowed, without_autocast
from warpwright.runtime import ceil_div, round_up

_CHUNK_BYTES = 2**30  # each chunk rewrites the whole gradient of the weight, so few are better than many
_TILE_ROWS = 128
_REDUCTIONS = ("mean", "sum", "none")


class _Settings(NamedTuple):
    """Those of `logits.sweep`."""

    cap: float | None
    hit: float
    spread: float
    chunk: int | None
    invariant: bool


def linear_cross_entropy(
    x: Tensor,
    weight: Tensor,
    target: Tensor,
    bias: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    softcap: float | None = None,
    chunk_rows: int | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """The cross-entropy of `x @ weight.T + bias`, in float32.

    Args:
        x: [..., width], in bf16, f16 or f32.
        weight: [classes, width].
        target: [...], the class of each row.
        bias: [classes].
        ignore_index: A row with this target has no loss and no gradient, and does not count in the mean.
        reduction: "mean", "sum", or "none" for the loss of each row.
        label_smoothing: The share of the target that is spread over all the classes.
        softcap: If given, a logit z becomes `softcap * tanh(z / softcap)`.
        chunk_rows: How many rows of logits exist at once. By default, about half of them and at most 1 GiB.
        batch_invariant: Whether the bits of a row's loss must not depend on the other rows.
    """
    x, weight, bias = narrowed(x, weight, bias)
    _check_tensors(x, weight, target, bias)
    _check_settings(reduction, label_smoothing, softcap, chunk_rows)
    classes = weight.shape[0]
    settings = _Settings(softcap, 1.0 - label_smoothing, label_smoothing / classes, chunk_rows, batch_invariant)
    if sharding.is_distributed(x, weight, target):
        losses, counts = _sharded(x, weight, bias, target, ignore_index, settings)
        total = losses if reduction == "none" else losses.sum()
    else:
        rows = x.reshape(-1, x.shape[-1])
        columns, counts = _columns(target.reshape(-1), ignore_index, classes)
        # Gradients in f16 need the loss's scale to stay in range, and that is not known before the backward pass.
        if reduction == "none" or x.dtype == torch.float16 or not torch.is_grad_enabled():
            lse, picked = without_autocast(_Terms.apply, rows, weight, bias, columns, settings)
            losses = torch.where(counts, lse - picked, 0.0)
            total = losses.view(target.shape) if reduction == "none" else losses.sum()
        else:
            total = without_autocast(_Total.apply, rows, weight, bias, columns, counts, settings)
    if reduction != "mean":
        return total
    count = counts.sum()
    return total / count.clamp(min=1) + torch.where(count == 0, math.nan, 0.0)  # the gradients of no rows are still 0


def _columns(target: Tensor, ignore_index: int, classes: int) -> tuple[Tensor, Tensor]:
    """The targets as the kernel takes them, and which of them count."""
    counts = target != ignore_index
    columns = torch.where(counts, target, 0)
    torch._assert_async(
        (columns == columns.clamp(0, classes - 1)).all(), "a target is neither a class nor ignore_index"
    )
    return columns.int(), counts


def _sharded(
    x: Tensor, weight: Tensor, bias: Tensor | None, target: Tensor, ignore_index: int, settings: _Settings
) -> tuple[Tensor, Tensor]:
    """Each process takes its own rows and classes, and only a few numbers for each row pass between them."""
    classes = weight.shape[0]

    def terms(x: Tensor, target: Tensor, weight: Tensor, bias: Tensor | None, own: Tensor) -> Tensor:
        if not len(own):
            raise ValueError(f"weight has {classes} classes, which leaves a process with none")
        columns, counts = _columns(target.reshape(-1), ignore_index, classes)
        lse, picked = without_autocast(
            _Terms.apply, x.reshape(-1, x.shape[-1]), weight, bias, columns - own[:1], settings
        )
        return torch.stack([lse, picked, counts.float()], -1).view(*target.shape, 1, 3)

    numbers = torch.arange(classes, dtype=torch.int32, device=x.device)
    parts = sharding.locally(terms, (x, target, weight, bias, numbers), "...i,...,vi,v,v->...vt", "v", stacked="v")
    joined = sharding.locally(_joined, (parts,), "...vt->...u")
    return joined[..., 0], joined[..., 1].detach()


def _joined(parts: Tensor) -> Tensor:
    """A row's loss and whether it counts, from the terms of all its classes."""
    lse, picked, counts = parts.unbind(-1)
    losses = torch.where(counts[..., 0] > 0, lse.logsumexp(-1) - picked.sum(-1), 0.0)
    return torch.stack([losses, counts[..., 0]], -1)


class _Terms(torch.autograd.Function):  # type: ignore[misc]
    """Each row's loss is its `lse` less its `picked`. The backward pass makes the logits again."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Any, columns: Tensor, settings: _Settings) -> Any:
        ctx.save_for_backward(x, weight, bias, columns)
        ctx.settings = settings
        zeros = torch.zeros_like(columns, dtype=torch.float32)
        return _sweep((x, weight, bias, columns), zeros, zeros, settings, [False] * 3)[:2]

    @staticmethod
    @as_given
    def backward(ctx: Any, d_lse: Tensor, d_picked: Tensor) -> tuple[Tensor | None, ...]:
        saved, wants = ctx.saved_tensors, list(ctx.needs_input_grad[:3])
        d_x, summed, d_bias, buffer = _sweep(saved, d_lse, d_picked, ctx.settings, wants)[2:]
        d_weight = _weight_gradient(saved, summed, buffer, ctx.settings, 1.0) if wants[1] else None
        return d_x if wants[0] else None, d_weight, d_bias if wants[2] else None, None, None


class _Total(torch.autograd.Function):  # type: ignore[misc]
    """The sum of the losses. Its gradients are known but for one factor, so they are made while the logits exist."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Any, columns: Tensor, counts: Tensor, settings: Any) -> Any:
        shares, wants = counts.float(), list(ctx.needs_input_grad[:3])
        lse, picked, *early = _sweep((x, weight, bias, columns), shares, -shares, settings, wants)
        ctx.save_for_backward(x, weight, bias, columns, shares)
        ctx.early, ctx.settings = early, settings
        return torch.where(counts, lse - picked, 0.0).sum()

    @staticmethod
    @as_given
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        """It uses up the early gradients, so a second pass through a retained graph makes them again."""
        (*saved, shares), wants = ctx.saved_tensors, list(ctx.needs_input_grad[:3])
        d_x, summed, d_bias, buffer = ctx.early or _sweep(saved, shares, -shares, ctx.settings, wants)[2:]
        scale = scale.reshape(1)  # without an axis, PyTorch would round it to the type of d_x
        if torch.compiler.is_compiling():
            d_x = (d_x * scale).to(d_x.dtype)
        elif torch.is_grad_enabled():
            raise NotImplementedError("linear_cross_entropy has no second derivative, so it cannot take create_graph")
        else:
            d_x, ctx.early = d_x.mul_(scale), None
        d_weight = _weight_gradient(saved, summed, buffer, ctx.settings, scale) if wants[1] else None
        return d_x if wants[0] else None, d_weight, d_bias * scale if wants[2] else None, None, None, None


def _sweep(tensors: Any, d_lse: Tensor, d_picked: Tensor, settings: _Settings, wants: list[bool]) -> Any:
    chunk = _chunk(tensors[0], tensors[1], settings.chunk)
    return logits.sweep(*tensors, d_lse, d_picked, *settings[:3], chunk, wants, settings.invariant)


def _weight_gradient(tensors: Any, summed: Tensor, buffer: Tensor, settings: _Settings, scale: Any) -> Tensor:
    x, weight = tensors[:2]
    return logits.weight_gradient(x, weight.shape[0], summed, buffer, _chunk(x, weight, settings.chunk), scale)


def _chunk(x: Tensor, weight: Tensor, asked: int | None) -> int:
    """Chunks of about equal size, in whole tiles."""
    if asked is not None:
        return asked
    most = max(_CHUNK_BYTES // (weight.shape[0] * x.element_size()) // _TILE_ROWS, 1) * _TILE_ROWS
    rows = max(x.shape[0], 1)
    return round_up(ceil_div(rows, max(2, ceil_div(rows, most))), _TILE_ROWS)


def _check_tensors(x: Tensor, weight: Tensor, target: Tensor, bias: Tensor | None) -> None:
    if x.dtype not in REALS or weight.dtype != x.dtype or (bias is not None and bias.dtype != x.dtype):
        has = f"x has dtype {x.dtype}, weight {weight.dtype}" + ("" if bias is None else f", bias {bias.dtype}")
        raise TypeError(f"{has}; expected one of bfloat16, float16 and float32 for all")
    if target.dtype not in (torch.int64, torch.int32):
        raise TypeError(f"target has dtype {target.dtype}; expected the classes as int64 or int32")
    if x.ndim == 0 or weight.ndim != 2 or weight.shape[1] != x.shape[-1] or weight.numel() == 0:
        has = f"x has shape {tuple(x.shape)} and weight {tuple(weight.shape)}"
        raise ValueError(f"{has}; expected [..., width] and [classes, width], with at least one class and one column")
    if target.shape != x.shape[:-1]:
        raise ValueError(f"target has shape {tuple(target.shape)}; expected {tuple(x.shape[:-1])}")
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ValueError(f"bias has shape {tuple(bias.shape)}; expected {tuple(weight.shape[:1])}")


def _check_settings(reduction: str, label_smoothing: float, softcap: float | None, chunk_rows: int | None) -> None:
    if reduction not in _REDUCTIONS:
        raise ValueError(f"reduction is {reduction!r}; expected one of {', '.join(map(repr, _REDUCTIONS))}")
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing is {label_smoothing}; expected a number from 0 to 1")
    if softcap is not None and not 0 < softcap < math.inf:
        raise ValueError(f"softcap is {softcap}; expected a positive number, or None for no cap")
    if chunk_rows is not None and chunk_rows < 1:
        raise ValueError(f"chunk_rows is {chunk_rows}; expected at least 1")
