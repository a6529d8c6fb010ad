"""The sweep of the loss over its rows: a chunk's logits are made, replaced by their gradient, and multiplied out.

It reuses one buffer in place, so it is an op of its own, which torch.compile does not look into.
"""

import torch
from torch import Tensor

import warpwright_kernels as wk
from warpwright.nn.calling import handle
from warpwright.nn.products import product
from warpwright.runtime import ceil_div, round_up

_LINE = 64  # elements that fill a line of 128 bytes, on which TMA likes a row to start
_PACK = 8  # elements that fill 16 bytes, which is the least that TMA writes


@torch.library.custom_op("warpwright::sweep_logits", mutates_args=())  # type: ignore[untyped-decorator]
def sweep(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    target: Tensor,
    d_lse: Tensor,
    d_picked: Tensor,
    cap: float | None,
    hit: float,
    spread: float,
    chunk: int,
    wants: list[bool],
    invariant: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Takes the arguments of `softmax_loss`. `wants` says which of x, the weight and the bias need a gradient.

    Returns each row's `lse` and `picked`, then those three gradients, and then the last chunk's gradient of the logits.
    The weight's gradient still lacks that chunk, which `weight_gradient` adds. What is not wanted is empty.
    """
    lse, picked, d_x, d_weight, d_bias, buffer = _results(x, weight, chunk, wants)
    rows, classes = x.shape[0], weight.shape[0]
    loss = wk.softmax_loss if cap is None else wk.softcap_softmax_loss
    settings = {"hit": hit, "spread": spread, "handle": handle(invariant)} | ({} if cap is None else {"cap": cap})
    d_bias.zero_()
    for start in range(0, rows, chunk):
        part = slice(start, start + chunk)
        logits = buffer[: min(chunk, rows - start), :classes]
        _multiply(x[part], weight, bias, logits, invariant)
        terms = logits, lse[part], picked[part]
        loss(logits, target=target[part], d_lse=d_lse[part], d_picked=d_picked[part], out=terms, **settings)  # type: ignore[arg-type]
        if wants[0]:
            product(logits, weight, out=d_x[part])
        if wants[1] and start + chunk < rows:
            product(logits.T, x[part], residual=d_weight if start else None, out=d_weight)
        if wants[2]:
            d_bias += wk.reduce_sum(logits, axis=0)
    return lse, picked, d_x, d_weight, d_bias, buffer


def weight_gradient(
    x: Tensor, classes: int, summed: Tensor, buffer: Tensor, chunk: int, scale: Tensor | float
) -> Tensor:
    """Adds the last chunk to what `sweep` has summed. The same product applies the scale, which saves a pass."""
    start = max(ceil_div(x.shape[0], chunk) - 1, 0) * chunk
    earlier = summed if start else None
    out = None if torch.compiler.is_compiling() else earlier
    last = buffer[: x.shape[0] - start, :classes]
    return wk.linear_residual(last.T, x[start:], residual=earlier, alpha=scale, out=out)


def _multiply(x: Tensor, weight: Tensor, bias: Tensor | None, logits: Tensor, invariant: bool) -> None:
    """The last few columns get a product of their own, so that TMA can write all the others."""
    classes = weight.shape[0]
    whole = classes // _PACK * _PACK
    for part in (slice(*ends) for ends in [(0, whole), (whole, classes)] if ends[0] < ends[1]):
        product(x, weight[part].T, None if bias is None else bias[part], out=logits[:, part], handle=handle(invariant))


def _results(x: Tensor, weight: Tensor, chunk: int, wants: list[bool]) -> tuple[Tensor, ...]:
    (rows, width), classes = x.shape, weight.shape[0]
    return (
        x.new_empty(rows, dtype=torch.float32),
        x.new_empty(rows, dtype=torch.float32),
        x.new_empty(rows if wants[0] else 0, width),
        x.new_empty(classes if wants[1] and rows > chunk else 0, width),
        x.new_empty(classes if wants[2] else 0, dtype=torch.float32),
        x.new_empty(min(chunk, rows), round_up(classes, _LINE)),
    )


sweep.register_fake(lambda x, weight, *others: _results(x, weight, *others[-3:-1]))
