"""What one compiled Hopper kernel can hold: its largest tile, its stages, and the shared memory that they take."""

from collections.abc import Iterator
from typing import NamedTuple

from warpwright.model.architecture import ARCHITECTURES, KB
from warpwright.model.function import Target
from warpwright.ops.epilogue import Epilogue
from warpwright.ops.gemm import common
from warpwright.ops.gemm.common import products
from warpwright.runtime.dtypes import DTYPES
from warpwright.runtime.run import round_up

LINE = 128  # bytes in one swizzled line of shared memory
SHARED_LIMIT = ARCHITECTURES["sm_90"].shared_per_block
ENOUGH_STAGES = 8


def line_depth(target: Target) -> int:
    """The least K that fills whole lines for all of the target's types."""
    return LINE // min(DTYPES[dtype].itemsize for dtype in target.dtypes)


def depth_mistakes(target: Target, tile_k: int) -> Iterator[tuple[str, str]]:
    depth = line_depth(target)
    if tile_k % depth or tile_k > 256:
        yield "tile", f"a stage is whole 128-byte lines deep, and at most 256; {tile_k} is not. {depth} works."


def readable_layouts(target: Target, a_by_columns: bool, b_by_rows: bool) -> list[str]:
    """The layouts to compile, given which operands a kernel has room for MN-major. Those must also have 16 bits."""
    sixteen_bits = all(DTYPES[dtype].itemsize == 2 for dtype in target.dtypes)
    layouts = (
        f"{'col' if sixteen_bits and a_by_columns and not a_k_major else 'row'}_"
        f"{'row' if sixteen_bits and b_by_rows and not b_k_major else 'col'}"
        for a_k_major, b_k_major in common.k_major(target.layouts)
    )
    return list(dict.fromkeys(layouts))


class Shape(NamedTuple):
    """The template arguments of a kernel, in their order.

    A tile's `height` is its side along wgmma's M, and its `width` the side along wgmma's N. The kernel has a wgmma for
    every multiple of 8 from `narrowest` up to that width, so one compiled kernel serves all of those tiles.
    """

    tile_m: int
    tile_n: int
    tile_k: int
    swap: bool
    narrowest: int
    stages: int = 2
    box_columns: int = 16

    @property
    def tile(self) -> tuple[int, int, int]:
        return self.tile_m, self.tile_n, self.tile_k

    @property
    def height(self) -> int:
        return self.tile_n if self.swap else self.tile_m

    @property
    def width(self) -> int:
        return self.tile_m if self.swap else self.tile_n


class Budget(NamedTuple):
    """The shared memory of a kernel with this many consumer warpgroups, as its struct Shared lays it out."""

    target: Target
    consumers: int
    parts: int  # how many values stand for each operand value
    staged: bool  # whether results leave through boxes
    further: int = 0  # bytes
    b_bits: int = 0  # of an element of B, where that differs from A
    in_stage: int = 0  # further bytes in each stage

    def others(self, shape: Shape) -> int:
        """All but the stages."""
        boxed = Epilogue.of(self.target.function).boxed if self.staged else []
        return (
            KB
            + self.further
            + sum(each.shared_bytes(self.target, 4 * self.consumers, shape.box_columns) for each in boxed)
        )

    def stage(self, shape: Shape, layout: str = "row_col") -> int:
        """An MN-major tile is padded to whole lines."""
        sides = zip((shape.tile_m, shape.tile_n * products(self.target)), common.k_major([layout])[0], strict=True)
        a, b = (side if k_major else round_up(side, 64) for side, k_major in sides)
        bits = 8 * self.target.itemsize
        return (a * bits + b * (self.b_bits or bits)) * shape.tile_k * self.parts // 8 + self.in_stage

    def partial_sums(self, shape: Shape) -> int:
        """What a block's part of a split tile takes, in the place of the stages."""
        return 4 * products(self.target) * shape.tile_m * (shape.tile_n + 8)

    def needed(self, shape: Shape, joins: bool = False) -> int:
        """With `joins`, the blocks of a cluster add up their parts there."""
        return self.others(shape) + max(shape.stages * self.stage(shape), joins * self.partial_sums(shape))

    def requested(self, shape: Shape, joins: bool) -> int:
        """What the plan asks for. Padded tiles get all their stages if there is room, and otherwise fewer."""
        padded = max(shape.stages * self.stage(shape, layout) for layout in self.layouts(shape))
        return max(self.needed(shape, joins), min(SHARED_LIMIT, self.others(shape) + padded))

    def padded_stages(self, shape: Shape) -> int:
        """How many stages fit if the operand that lies along the tile's width is MN-major."""
        padded = self.stage(shape, "col_col" if shape.swap else "row_row")
        return max(2, min(shape.stages, (SHARED_LIMIT - self.others(shape)) // padded))

    def layouts(self, shape: Shape) -> list[str]:
        """Those that are read in place. Side by side, the MN-major tiles of b and b2 must each be whole lines wide."""
        a_by_columns, b_by_rows = (
            self.others(shape) + 2 * self.stage(shape, layout) <= SHARED_LIMIT for layout in ("col_col", "row_row")
        )
        return readable_layouts(
            self.target, a_by_columns, b_by_rows and shape.tile_n * (products(self.target) - 1) % 64 == 0
        )

    def completed(self, shape: Shape, stages: int | None, room: int = SHARED_LIMIT) -> Shape:
        """The shape with these stages, or as many as fit, and with the widest boxes for which they leave room."""
        boxed = Epilogue.of(self.target.function).boxed
        itemsize = max((self.target.widest(each.parameter).itemsize for each in boxed), default=4)
        widths = [width for width in (64, 32, 16) if width * itemsize <= LINE and width < 2 * max(shape.width, 16)]
        counts = [stages] if stages else range(ENOUGH_STAGES, 1, -1)
        options = [shape._replace(stages=count, box_columns=width) for count in counts for width in widths[:2]]
        last_resort = shape._replace(stages=counts[-1], box_columns=widths[-1])
        return next((each for each in options if self.needed(each) <= room), last_resort)
