"""Schedules whose open tile is one of a short list, since their kernels cannot narrow a tile to fit the problem."""

from collections.abc import Iterator
from typing import ClassVar

from warpwright.model.function import Target
from warpwright.ops.gemm.hopper import candidates
from warpwright.ops.gemm.hopper.candidates import Arrangement
from warpwright.ops.gemm.hopper.core import Schedule
from warpwright.ops.gemm.hopper.shapes import Shape


class Listed(Schedule):
    """Each entry of `tiles` is a kernel. Its width shrinks by multiples of `grain` until its sums fit in registers."""

    tiles: ClassVar[dict[bool, tuple[tuple[int, int], ...]]]  # heights and widths, by whether they are swapped
    grain: ClassVar[int] = 32
    may_split: ClassVar[bool] = False

    def swaps(self) -> list[bool]:
        """A schedule whose tiles all lie one way ignores the key."""
        return list(self.tiles) if "swap" in self.open or len(self.tiles) == 1 else [self.swap]

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        if self.split > 1 and not self.may_split:
            yield "split", f"{self.name} does not split K in {target.function.op}. 1 works."
        if self.swap and True not in self.tiles:
            yield "swap", f"{self.name} does not swap the operands of {target.function.op}. false works."

    def narrowest(self, shape: Shape) -> int:
        """The least width for which the kernel has a main loop."""
        return shape.width

    def open_shapes(self, target: Target) -> Iterator[Shape]:
        found = []
        for swap in self.swaps():
            for height, wish in self.tiles[swap]:
                width = min(wish, max(self.widest(target, height, swap) // self.grain, 1) * self.grain)
                sides = (width, height) if swap else (height, width)
                found.append(Shape(*sides, self.stage_depth(target), swap, width))
        return iter(dict.fromkeys(found))

    def completed(self, target: Target, shape: Shape) -> Shape:
        return super().completed(target, shape._replace(narrowest=self.narrowest(shape)))

    def arrangements(self, shape: Shape, may_join: bool) -> list[Arrangement]:
        split = None if "split" in self.open and self.may_split else self.split
        places = ["workspace", *["cluster"] * (may_join and not self.takes_turns)]
        wanted = places if "split_in" in self.open else [self.split_in]
        found = candidates.arrangements(self._cluster(shape), split, wanted, open_width=False)
        return [each for each in found if "cluster" not in self.open or each.cluster_height * each.cluster_width <= 2]
