"""The grouped product on Hopper's core."""

from collections.abc import Callable, Iterator
from typing import ClassVar, Self

from warpwright.model.function import Target
from warpwright.model.plan import Value, ceil, floor, lift, maximum, minimum, named, round_up, select
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import Problem, products
from warpwright.ops.gemm.hopper import cost, launching
from warpwright.ops.gemm.hopper.candidates import Arrangement
from warpwright.ops.gemm.hopper.fitting import Fit, slots_of
from warpwright.ops.gemm.hopper.listed import Listed
from warpwright.ops.gemm.hopper.shapes import Shape
from warpwright.ops.grouped import common
from warpwright.runtime.run import round_up as rounded_up

_STEP = 16  # a swapped tile's rows are a multiple of this, which is the height of the boxes that TMA stores
_IDLE_ROWS = named("IDLE_ROWS", 0.15, "the share by which a tile would be slower if no row that it loads were used")
_UNSHARED = named("UNSHARED", 0.1, "the share by which a cluster is slower if its blocks each gather the same rows")
_STACKED = named("STACKED", 0.04, "the share by which a cluster is slower if its tiles lie above each other")
_EXPOSED = named("EXPOSED", 80, "the values of K whose time a tile loses if the consumers share it")
_IN_STEP = named("IN_STEP", 4096, "the values of K over which the blocks of one group stay close enough to share loads")
_APART = named("APART", 1e-3, "the share by which each value of K past IN_STEP slows a tile, times its columns")
_TALL_GROUP = named("TALL_GROUP", 256, "the rows from which on a group has several tiles above each other")


class Copying(Listed):
    """A schedule in which threads copy some stages, each block for itself."""

    dtypes = ("f16", "bf16")

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        """Without multicast, only the barriers hold a cluster in step, and they join no diagonal neighbours."""
        yield from super().mistakes(target)
        if min(self.cluster) > 1:
            yield (
                "cluster",
                f"a grouped cluster is one row or column of blocks; {list(self.cluster)} is not. [2, 1] works.",
            )


class OnHopper(Copying):
    """A swapped tile has as many rows as its group needs, in steps of 16."""

    width_step = _STEP
    grain = _STEP

    def is_templated(self) -> bool:
        return True

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        if self.tile and self.tile[0] % _STEP:
            yield "tile", f"a grouped tile has a multiple of {_STEP} rows; {self.tile[0]} is not."

    def widest(self, target: Target, height: int, swap: bool) -> int:
        """Unless they are swapped, the tiles of b and b2 lie side by side, and each is whole lines wide."""
        step = _STEP if swap else 64
        return max(min(super().widest(target, height, swap), self._roomy(target, height)) // step * step, 16)

    def _roomy(self, target: Target, height: int) -> int:
        """The widest tile that leaves the producers their registers, and shared memory room for four stages."""
        sums = 192 if self.takes_turns else 160 * self.consumers(height)
        return 2 * 64 * sums // (height * products(target))

    def narrowest(self, shape: Shape) -> int:
        return _STEP if shape.swap else shape.width

    def _with(self, shape: Shape, width: int, arrangement: Arrangement) -> Self:
        return super()._with(shape, rounded_up(width, _STEP), arrangement)

    def plan_with(self, p: Planner, target: Target, on_choice: Callable[[], None] | None = None) -> None:
        groups, m, n, k = common.product_sizes(p, target)
        layouts = launching.layouts_of(self, target)
        picked = common.picked(p, p["a"], p["gather"], aligned=True)
        operands, depth = self.operands(p, target, layouts, k)

        def in_problem(tiling: dict[str, Value]) -> list[Value]:
            step = select(p.row("swap", "bool"), _STEP, tiling["rows"])
            cutting = common.Cutting(tiling["rows"], step, tiling["cluster_m"], tiling["band"])
            return [common.survey(p, groups, m, cutting), picked]

        sizes = Problem(lift(1), p.let("m16", round_up(m, _STEP)), n, depth)
        launching.launch(self, p, target, "product", sizes, launching.Feed(operands, layouts, in_problem=in_problem))

    def choose(self, p: Planner, target: Target, sizes: Problem, feed: launching.Feed) -> Fit:
        """The estimate is for groups of about equal size. The launch allows for the most tiles that there may be."""
        (_, m, n, k), column = sizes, p.column
        swap, height, width = column("swap"), column("height"), column("width")
        tall, wide = height * column("cluster_height"), width * column("cluster_width")
        p.note("Only the GPU knows the groups. On average, half of a group's last strip is empty.")
        used = p.let("used", minimum(p["ends"].shape(0), p["gather"].shape(0)))
        mean, strip = p.let("mean", m / used), p.let("strip", select(swap, wide, tall))
        strips = p.let("strips", maximum(mean / strip + 0.5, 1))
        columns = p.let("tile_columns", ceil(n / select(swap, tall, wide)))
        even = ceil(mean / (strips * column("cluster_width") * _STEP)) * _STEP
        usual = p.let("usual_width", select(swap, minimum(even, width), width))
        team = p.let("team", column("cluster_height") * column("cluster_width"))
        slots, tiles = slots_of(p, team, p.device("sm_count")), p.let("tiles", ceil(used * strips) * columns)
        waves = p.let("full_waves", ceil(tiles / slots) - 1)

        def covering(rows: Value, strips: Value, width: Value) -> Fit:
            sides = select(swap, columns, strips), select(swap, strips, columns)
            last = tiles - waves * slots
            return Fit(select(swap, n, rows), team, team, slots, *sides, width, tiles, waves, last, column("split"))

        sides, gathers = launching.sides_of(p, feed), p.let("gathers", p["gather"].present)
        further = cost.further_arrays(p, target)
        with p.scoring(used, m, n, k, gathers, *sides[0], *sides[1], *further):
            expected = covering(strips * strip, strips, usual)
            usual_sizes = Problem(used, mean, n, k)
            time = p.let("time", cost.estimate(p, target, usual_sizes, expected, *sides, self.mmas, *further))
            sharers = p.let("sharers", select(swap, column("cluster_height"), column("cluster_width")))
            p.note("Races of uneven groups show what the plain product's model misses.")
            idle = p.let("idle", 1 - select(swap, usual / width, mean / (strips * strip)))
            unshared = p.let("unshared", (sharers - 1) * (gathers * _UNSHARED))
            exposed = p.let("exposed", (1 - column("takes_turns")) * _EXPOSED / (k + _EXPOSED))
            stacked = p.let("stacked", (team / sharers - 1) * _STACKED)
            beyond = p.let("beyond", select(mean >= _TALL_GROUP, maximum(k - _IN_STEP, 0), 0))
            drifts = p.let("drifts", 1 + column("takes_turns") * swap)  # swapped tiles that take turns drift furthest
            apart = p.let("apart", beyond * _APART * drifts / (select(swap, height, width) * products(target)))
            p.take_cheapest(time * (1 + idle * _IDLE_ROWS + stacked + exposed + unshared + apart))
        most = p.let("most_strips", floor(m / strip) + used)
        return covering(most * strip, most, width)


class Wgmma(OnHopper):
    """The persistent product, whose consumers share each tile. Threads gather the rows of A by cp.async."""

    name = "wgmma"
    default_tile = (128, 256)
    tiles: ClassVar = {False: ((128, 256),), True: ((128, 32), (128, 64), (128, 128), (128, 256), (256, 160))}


class PingPong(OnHopper):
    """As wgmma, but two consumers take alternate tiles, so that one's epilogue runs under the other's MMAs."""

    name = "pingpong"
    heights = (64, 128)
    default_tile = (128, 192)
    takes_turns = True
    tiles: ClassVar = {False: ((128, 192),), True: ((128, 192), (64, 192))}
