"""The sum over each group's rows on Hopper's core."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from warpwright.model.function import Target
from warpwright.model.plan import Value, ceil_div, lift
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import Operands
from warpwright.ops.gemm.hopper import launching
from warpwright.ops.gemm.hopper.shapes import Budget, Shape
from warpwright.ops.grouped import common
from warpwright.ops.grouped.hopper import Copying

_DEPTH = 64  # two warps each look up the rows of half a stage


class OnHopper(Copying):
    """Both operands are MN-major, and a tile takes as many steps as its group needs."""

    grain = 64

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        if self.tile and (self.tile[2] != _DEPTH or self.tile[1] % 64):
            yield "tile", f"here a tile is a multiple of 64 wide, and {_DEPTH} deep; {list(self.tile)} is not."

    def widest(self, target: Target, height: int, swap: bool) -> int:
        """With more sums, the producers would be left too few registers."""
        return min(super().widest(target, height, swap), 192 if height > 128 or self.takes_turns else 256)

    def budget(self, target: Target, shape: Shape) -> Budget:
        return super().budget(target._replace(layouts=("col_row",)), shape)

    def plan_with(self, p: Planner, target: Target, on_choice: Callable[[], None] | None = None) -> None:
        groups, _, _, k = sizes = common.outer_sizes(p, target)
        operands = common.both_picked(p, aligned=True)

        def in_problem(tiling: dict[str, Value]) -> list[Value]:
            return [common.survey(p, groups, k), *operands]

        p.note("Only the GPU knows the groups, so the tiles are chosen for one of average size.")
        usual = sizes._replace(k=p.let("usual_k", ceil_div(k, groups) + _DEPTH // 2))
        feed = launching.Feed(Operands(p["a"], [p["b"]], lift(False), lift(False)), ["col_row"], in_problem=in_problem)
        launching.launch(self, p, target, "outer", usual, feed)


class Wgmma(OnHopper):
    """The persistent product, whose consumers share each tile. Threads copy the steps that TMA cannot."""

    name = "wgmma"
    default_tile = (128, 256)
    tiles: ClassVar = {False: ((128, 128), (128, 256))}


class PingPong(OnHopper):
    """As wgmma, but two consumers take alternate tiles, so that one's epilogue runs under the other's MMAs."""

    name = "pingpong"
    heights = (64, 128)
    default_tile = (128, 192)
    takes_turns = True
    tiles: ClassVar = {False: ((128, 128), (128, 192))}
