"""What the layers of one forward pass share. It travels among their keywords, which transformers passes on."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor

KEYWORD = "warpwright_shared"

Derived = TypeVar("Derived")


class Shared:
    """`has_own_mask` says whether the caller gave a mask. Without one, transformers makes none with gaps in it."""

    def __init__(self, has_own_mask: bool, wants_weights: bool) -> None:
        self.has_own_mask, self.wants_weights = has_own_mask, wants_weights
        self._derived: list[tuple[Tensor, Any]] = []

    def derived(self, source: Tensor, derive: Callable[[], Derived]) -> Derived:
        """Only the first layer that meets a tensor works on it. A compiled layer may have no such side effect."""
        if torch.compiler.is_compiling():
            return derive()
        for known, result in self._derived:
            if known is source:
                return result  # type: ignore[no-any-return]
        self._derived.append((source, result := derive()))
        return result


def wants_weights(config: Any, keywords: dict[str, Any]) -> bool:
    return bool(keywords.get("output_attentions", config.output_attentions))
