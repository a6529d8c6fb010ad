"""Reads each query's first and last key out of the mask that transformers has made.

Padding, packed sequences, windows and caches all end up in that mask, so none of their rules is repeated here.
"""

from typing import Any

import torch
from torch import Tensor

from warpwright.nn.attending import Spans


def spans_of(mask: Any, may_have_gaps: bool) -> Spans | str:
    """The spans, or the reason why none can stand for the mask. To check a caller's mask, it waits for the GPU."""
    if not isinstance(mask, Tensor) or mask.ndim != 4 or mask.shape[1] != 1 or mask.requires_grad:
        return "its mask is not one constant matrix for all the heads"
    if may_have_gaps and torch.compiler.is_compiling():
        return "its mask cannot be checked for gaps under torch.compile"
    mask = mask[:, 0]
    seen = mask if mask.dtype == torch.bool else mask == 0
    ones = seen.to(torch.uint8)
    any_seen, first = ones.max(-1)  # which gives the first of equals
    last = torch.where(any_seen > 0, mask.shape[-1] - 1 - ones.flip(-1).argmax(-1), -1)
    spans = Spans(first.int(), last.int())
    if not may_have_gaps:
        return spans

    keys = torch.arange(mask.shape[-1], dtype=torch.int32, device=mask.device)
    if not torch.equal(seen, (spans.first[..., None] <= keys) & (keys <= spans.last[..., None])):
        return "its mask has gaps between the keys that a query sees"
    if mask.dtype != torch.bool and not (seen | (mask <= torch.finfo(mask.dtype).min)).all():
        return "its mask adds a bias to the scores"
    if mask.dtype != torch.bool and not any_seen.all():
        return "an additive mask lets a query that has no key see them all"
    return spans
