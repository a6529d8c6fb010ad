"""What the quantised products on Hopper share: a stage that is 128 deep, and that also holds its scales."""

import math
from collections.abc import Callable, Iterator, Sequence

from warpwright.model.architecture import KB
from warpwright.model.function import Target
from warpwright.model.plan import Value, maximum
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import Problem, problem
from warpwright.ops.gemm.hopper import launching
from warpwright.ops.gemm.hopper.listed import Listed
from warpwright.ops.gemm.hopper.shapes import Budget, Shape
from warpwright.ops.quantised import common
from warpwright.ops.quantised.formats import DEPTH, Formats
from warpwright.runtime.run import round_up

_TILE_START = 16  # along wgmma's height, every tile starts on a multiple of this


class Quantised(Listed):
    """A stage is 128 deep, whatever the operands' types."""

    def refusal(self, formats: Formats) -> str | None:
        """Which operands it takes, if not these."""
        return None

    def formats(self, target: Target) -> Formats:
        return Formats.of(target.function)

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if reason := self.refusal(self.formats(target)):
            yield "algorithm", f"{self.name} takes {reason}. `algorithm: mma` works."
            return
        yield from super().mistakes(target)
        if self.tile and (self.tile[2] != DEPTH or self.tile[not self.swaps()[0]] % 16):
            yield "tile", f"here a tile's sides are multiples of 16, and it is {DEPTH} deep; {list(self.tile)} is not."

    def stage_depth(self, target: Target) -> int:
        return DEPTH

    def budget(self, target: Target, shape: Shape) -> Budget:
        formats, floats = self.formats(target), 0
        for name, each in formats.scales.items():
            along_height = (name[0] == "b") == shape.swap
            length = shape.height if along_height else shape.width
            floats += DEPTH // formats.part * length // math.gcd(each.span, _TILE_START if along_height else length) + 3
        beside = round_up(4 * floats, KB)
        return super().budget(target, shape)._replace(b_bits=4 if formats.is_packed else 8, in_stage=beside)

    def arrange_scales(self, p: Planner, target: Target, sizes: Problem) -> None:
        """May copy scales into the order in which the kernel reads them fastest."""

    def plan_with(self, p: Planner, target: Target, on_choice: Callable[[], None] | None = None) -> None:
        sizes, operands = problem(p), common.k_major_operands(p, target)
        self.arrange_scales(p, target, sizes)

        def in_problem(tiling: dict[str, Value]) -> Sequence[Value]:
            return common.scales(p, target)

        feed = launching.Feed(operands, ["row_col"], in_problem=in_problem if self.formats(target).scales else None)
        launching.launch(self, p, target, "gemm", sizes._replace(k=p.let("depth", maximum(sizes.k, 1))), feed)
