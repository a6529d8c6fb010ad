"""What Hopper's schedules share: their parameters and rules, and the kernels and candidates that follow from them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from warpwright.model.fields import Count, Sizes2, Sizes3
from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import Like, Value, maximum
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import Epilogue
from warpwright.ops.gemm import common
from warpwright.ops.gemm.common import products
from warpwright.ops.gemm.hopper import candidates, launching
from warpwright.ops.gemm.hopper.candidates import KEEP_WIDTH, LARGEST_CLUSTER, MOST_PARTS, Arrangement
from warpwright.ops.gemm.hopper.fitting import Fit
from warpwright.ops.gemm.hopper.shapes import SHARED_LIMIT, Budget, Shape, depth_mistakes, line_depth
from warpwright.ops.headers import wgmma_header
from warpwright.runtime.table import Row

_MOST_SUMS = 208  # per thread; the epilogue and the addresses need the rest of 240 registers
_MOST_OPEN_SUMS = 192  # with more, a kernel that has several widths spills registers


class Core(Algorithm):
    """Producer threads feed consumer warpgroups through a ring of stages, with work that a scheduler deals out."""

    dtypes: ClassVar[tuple[str, ...]] = ("f16", "bf16", "tf32", "e4m3")
    capabilities = (90,)
    unit = "tensor cores"
    heights: ClassVar[tuple[int, ...]] = (64, 128, 256)
    # Where the tile is open: for each height, the widths at which one kernel hands over to the next.
    open_widths: ClassVar[dict[int, tuple[int, ...]]] = {
        64: (32, 64, 104, 128, 256),
        128: (64, 128, 192, 256),
        256: (160, 192),
    }
    default_tile: ClassVar[tuple[int, int]]  # its height and its width
    takes_turns: ClassVar[bool] = False  # whether each of two consumers has a tile to itself
    staged: ClassVar[bool] = True  # whether a block takes many tiles, whose results leave through boxes
    width_step: ClassVar[int] = 8  # between the widths for which one kernel has a main loop
    always_promotes: ClassVar[bool] = False
    parts: ClassVar[int] = 1  # how many values stand for each operand value
    mmas: ClassVar[float] = 1  # how many there are for each that a plain product of the same stages has

    tile: Sizes3 | None = None
    """The rows and columns of the result in one tile, and the depth of K in one stage."""
    stages: Annotated[int, Field(ge=2, le=32)] | None = None
    """How many stages the ring has. The default is as many as fit, up to 8."""

    # What a schedule defines.

    def swaps(self) -> Sequence[bool]:
        """Whether B lies along wgmma's height. It has both values where that is open."""
        return [False]

    def arrangements(self, shape: Shape, may_join: bool) -> list[Arrangement]:
        """The candidates for one kernel. With `may_join`, it has room to add up a split tile in shared memory."""
        raise NotImplementedError

    def reported(self, taken: launching.Taken) -> dict[str, Like | tuple[Like, ...]]:
        """The parameters that would pin the candidate that a call took."""
        return {"tile": taken.tile, "stages": taken.stages}

    def operands(self, p: Planner, target: Target, layouts: Sequence[str], k: Value) -> tuple[common.Operands, Value]:
        """The operands as the kernel reads them, and their depth in K."""
        return common.aligned_operands(p, target, layouts), p.let("depth", maximum(k, 1))

    def choose(self, p: Planner, target: Target, sizes: common.Problem, feed: launching.Feed) -> Fit:
        """Takes the cheapest candidate, and says how each covers the problem."""
        return launching.choose(self, p, target, sizes, feed)

    def map_of_b(self, view: Value, k_major: Value, rows: Like, depth: Like, sharers: Like, target: Target) -> Value:
        return launching.operand_map(view, k_major, rows, depth, sharers, target)

    def wgmma_headers(self, target: Target, width: int | None) -> list[str]:
        """Those for its instructions. The width is None where the kernel is a template over its shape."""
        return [wgmma_header("tf32" if each == "f32" else each, width) for each in target.dtypes]

    # The rules.

    def promotes(self, target: Target) -> bool:
        """Whether each stage's products are added to the sums outside the tensor cores, as FP8 needs."""
        return self.always_promotes or "e4m3" in target.dtypes

    def stage_depth(self, target: Target) -> int:
        """Of a stage, unless the spec gives it."""
        return line_depth(target)

    def consumers(self, height: int) -> int:
        return 2 if self.takes_turns or height > 64 else 1

    def budget(self, target: Target, shape: Shape) -> Budget:
        return Budget(target, self.consumers(shape.height), self.parts, self.staged)

    def most_sums(self, target: Target) -> int:
        """The registers that a thread can spare for sums, beside its share of the epilogue's arrays."""
        parts = Epilogue.of(target.function)
        arrays = sum(len(each.parameter.axes) > 1 and not each.parameter.subscripted for each in parts.accesses)
        crowded = arrays > 4 and "tile" in self.open  # a pinned tile may spill a few registers, if its author likes
        return _MOST_SUMS - 8 * max(len(parts.vectors) - 1, 0) - 32 * min(arrays - 1, 2) - 16 * crowded

    def widest(self, target: Target, height: int, swap: bool) -> int:
        """The widest tile whose sums fit in a consumer's registers, and whose wgmma is at most 256 wide."""
        slabs, copies = height // 64 // (1 if self.takes_turns else self.consumers(height)), products(target)
        slabs, copies = (slabs * copies, 1) if swap else (slabs, copies)
        sums = min(self.most_sums(target), _MOST_OPEN_SUMS if "tile" in self.open else _MOST_SUMS)
        fitting = 2 * sums // ((slabs + self.promotes(target)) * copies)
        return max(16, min(256 // copies, fitting) // 8 * 8)

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if self.tile is None:
            return
        found = [list(self._tile_mistakes(target, self._shape(target, swap))) for swap in self.swaps()]
        yield from found[0] if all(found) else ()
        yield from depth_mistakes(target, self.tile[2])

    def _tile_mistakes(self, target: Target, shape: Shape) -> Iterator[tuple[str, str]]:
        high, wide = ("columns wide", "rows high") if shape.swap else ("rows high", "columns wide")
        if shape.height not in self.heights:
            heights = " or ".join(map(str, self.heights))
            yield "tile", f"{self.name} takes tiles {heights} {high}, not {shape.height}."
        elif shape.width % 8 or shape.width > (widest := self.widest(target, shape.height, shape.swap)):
            widest = self.widest(target, shape.height, shape.swap)
            rule = (
                f"a tile {shape.height} {high} is a multiple of 8 {wide}, and its sums fit in registers up to {widest}"
            )
            yield "tile", f"{rule}; {shape.width} is not. {min(widest, -(-shape.width // 8) * 8)} works."

    def settled(self, target: Target) -> Self:
        """An open parameter stays unset, and so do the stages while the kernel's shape is open."""
        if self.is_templated():
            return self
        (shape,) = self.shapes(target)
        return self.model_copy(update={"tile": shape.tile, "stages": shape.stages})

    def resources(self, target: Target) -> Resources:
        """Of the largest kernel, where the shape is open."""
        shape = max(self.shapes(target), key=lambda each: each.height * each.width)
        consumers = self.consumers(shape.height)
        shared = self.budget(target, shape).needed(shape, self.joins(target, shape))
        return Resources(self.threads(shape), shared, 168 if consumers > 1 else 255, shape.tile, shape.stages)

    def threads(self, shape: Shape) -> int:
        return 128 * (1 + self.consumers(shape.height))

    # The kernels and the candidates.

    def is_templated(self) -> bool:
        """Whether the variant's file has the kernel's shape as template parameters."""
        return "tile" in self.open or len(self.swaps()) > 1

    def shapes(self, target: Target) -> list[Shape]:
        """Every kernel of the variant. If none fits in shared memory, the smallest stands for them."""
        if "tile" in self.open:
            found = list(self.open_shapes(target))
        else:
            found = [self._shape(target, swap) for swap in self.swaps()]
            found = [each for each in found if not any(self._tile_mistakes(target, each))] or found
        found = [self.completed(target, each) for each in found]
        needs = {each: self.budget(target, each).needed(each, self.joins(target, each)) for each in found}
        fitting = [each for each in found if needs[each] <= SHARED_LIMIT]
        if "tile" in self.open:
            fitting = [each for each in fitting if each.stages > 2] or fitting
        return fitting or [min(found, key=needs.__getitem__)]

    def open_shapes(self, target: Target) -> Iterator[Shape]:
        limits = {
            (swap, height): [min(width, self.widest(target, height, swap)) for width in widths]
            for swap in self.swaps()
            for height, widths in self.open_widths.items()
        }
        return candidates.open_shapes(limits, line_depth(target), one_width=products(target) > 1)

    def completed(self, target: Target, shape: Shape) -> Shape:
        return self.budget(target, shape).completed(shape, self.stages)

    def _shape(self, target: Target, swap: bool) -> Shape:
        height, width = self.default_tile
        width = min(width, self.widest(target, height, swap) // 64 * 64 or 16)
        tile = self.tile or (*((width, height) if swap else (height, width)), self.stage_depth(target))
        return Shape(*tile, swap, narrowest=tile[not swap])

    def arranged(self, target: Target, shape: Shape) -> list[Arrangement]:
        return self.arrangements(shape, self.budget(target, shape).needed(shape, joins=True) <= SHARED_LIMIT)

    def joins(self, target: Target, shape: Shape) -> bool:
        """Whether this kernel may add up a split tile in shared memory."""
        return not self.staged or any(each.cluster_k > 1 for each in self.arranged(target, shape))

    def summary(self) -> tuple[str, str]:
        return "hopper", "Fits the tiles of each candidate to the problem, and launches the one that should be fastest."

    def plan(self, p: Planner, target: Target) -> None:
        self.plan_with(p, target)

    def plan_with(self, p: Planner, target: Target, on_choice: Callable[[], None] | None = None) -> None:
        """`on_choice` adds steps that need to know which candidate was taken."""
        sizes, layouts = common.problem(p), launching.layouts_of(self, target)
        operands, depth = self.operands(p, target, layouts, sizes.k)
        launching.launch(self, p, target, "gemm", sizes._replace(k=depth), launching.Feed(operands, layouts), on_choice)


class Persistent(Core):
    """A block stays on its SM, and works through many tiles."""

    cluster: Sizes2 = (1, 1)
    """Blocks along M and N that load their common operand once, by multicast."""
    band: Annotated[Count, Field(le=64)] = 8
    """How many clusters' tiles are walked down before moving right, for the sake of L2."""

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        if not set(self.cluster) <= {1, 2, 4} or self.cluster[0] * self.cluster[1] > LARGEST_CLUSTER:
            rule = f"a cluster is 1, 2 or 4 blocks each way, and at most {LARGEST_CLUSTER} in all"
            yield "cluster", f"{rule}; {list(self.cluster)} is not. [2, 1] works."

    def arrangements(self, shape: Shape, may_join: bool) -> list[Arrangement]:
        return list(candidates.arrangements(self._cluster(shape), 1, [], "tile" in self.open))

    def reported(self, taken: launching.Taken) -> dict[str, Like | tuple[Like, ...]]:
        return super().reported(taken) | {"cluster": taken.cluster, "band": taken.band}

    def _cluster(self, shape: Shape) -> tuple[int, int] | None:
        """Along the tile's height and its width."""
        return None if "cluster" in self.open else (self.cluster[shape.swap], self.cluster[not shape.swap])


class Schedule(Persistent):
    """A persistent matrix product, which may swap its operands and split its last wave."""

    swap: bool = False
    """Whether to multiply B.T @ A.T, which lets the tile have any multiple of 8 rows."""
    split: Annotated[int, Field(ge=1, le=MOST_PARTS)] = 1
    """The most parts into which K is split for the tiles of the last wave, if they would leave SMs idle."""
    split_in: Literal["workspace", "cluster"] = "workspace"
    """Where the parts are added up: by a second kernel from the workspace, or in the shared memory of a cluster."""

    def swaps(self) -> Sequence[bool]:
        return [False, True] if "swap" in self.open else [self.swap]

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        yield from super().mistakes(target)
        most = LARGEST_CLUSTER // (self.cluster[0] * self.cluster[1]) or 1
        if self.split_in == "cluster" and self.takes_turns:
            yield "split_in", f"the consumers of {self.name} cannot add up a tile together. workspace works."
        elif self.split_in == "cluster" and (self.split not in (1, 2, 4, 8) or self.split > most):
            rule = f"a cluster has at most {LARGEST_CLUSTER} blocks, and adds up 2, 4 or 8 parts"
            yield "split", f"{rule}; with `cluster: {list(self.cluster)}`, {most} works."

    def arrangements(self, shape: Shape, may_join: bool) -> list[Arrangement]:
        places = ["workspace", *["cluster"] * (may_join and not self.takes_turns)]
        split = None if "split" in self.open else self.split
        wanted = places if "split_in" in self.open else [self.split_in]
        return list(candidates.arrangements(self._cluster(shape), split, wanted, "tile" in self.open))

    def reported(self, taken: launching.Taken) -> dict[str, Like | tuple[Like, ...]]:
        return super().reported(taken) | {"swap": taken.swap, "split": taken.parts, "split_in": taken.split_in}

    def samples(self, target: Target, random: Random, most_kernels: int | None) -> list[list[Self]]:
        """Each kernel gets both ends of its widths and one between, and a few clusters, the largest among them."""
        least, *between, largest = sorted(2 * self.shapes(target), key=lambda each: each.height * each.width)
        shapes = list(dict.fromkeys([largest, least, *random.sample(between, len(between))]))[:most_kernels]
        found = []
        for shape in shapes if self.open else ():
            narrowest = shape.narrowest if "tile" in self.open else shape.width
            widths = [shape.width, narrowest, random.randrange(narrowest, shape.width + 1, 8)]
            options = self.arranged(target, shape)
            chosen = [max(options, key=lambda each: each.cluster_height * each.cluster_width * each.cluster_k)]
            chosen += [options[0], *random.sample(options, min(3, len(options)))]
            pairs = dict.fromkeys(zip(itertools.cycle(widths), random.sample(chosen, len(chosen))))
            found.append([self._with(shape, *pair) for pair in pairs])
        return found

    def _with(self, shape: Shape, width: int, arrangement: Arrangement) -> Self:
        sides = slice(None, None, -1 if shape.swap else 1)
        keys: dict[str, Any] = {"tile": (*[shape.height, width][sides], shape.tile_k), "stages": shape.stages}
        keys |= {"cluster": arrangement[:2][sides], "swap": shape.swap, "split": arrangement.split}
        return self.pinned(keys | {"split_in": "cluster" if arrangement.cluster_k > 1 else "workspace"})

    def candidate(self, target: Target, candidates: Sequence[Row]) -> Row:
        shape = self._shape(target, self.swap)
        alike = (shape.swap, shape.height, shape.tile_k * self.parts)
        kernels = (row for row in candidates if (row["swap"], row["height"], row["depth"]) == alike)
        row = min((row for row in kernels if row["width"] >= shape.width), key=lambda row: row["width"])
        sides = self._cluster(shape) or (1, 1)
        arrangement = Arrangement(*sides, self.split if self.split_in == "cluster" else 1, self.split, KEEP_WIDTH, 256)
        return {**row, **arrangement._asdict(), "width": shape.width}
