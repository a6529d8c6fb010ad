"""The exact product of two i8 operands on Hopper."""

from typing import ClassVar

from warpwright.model.function import Target
from warpwright.ops.headers import wgmma_header
from warpwright.ops.quantised.hopper.base import Quantised


class Whole(Quantised):
    """The plain product's main loop, with sums that are ints."""

    dtypes = ("i8",)

    def wgmma_headers(self, target: Target, width: int | None) -> list[str]:
        return [wgmma_header("i8_i8", each.width) for each in self.shapes(target)]


class Wgmma(Whole):
    """The persistent product on whole numbers. The consumers share each tile."""

    name = "wgmma"
    default_tile = (128, 256)
    tiles: ClassVar = {False: ((64, 64), (64, 128), (128, 128), (128, 256))}


class PingPong(Whole):
    """As wgmma, but two consumers take alternate tiles, so that one's epilogue runs under the other's MMAs."""

    name = "pingpong"
    heights = (64, 128)
    default_tile = (128, 128)
    takes_turns = True
    tiles: ClassVar = {False: ((128, 128), (128, 192))}
