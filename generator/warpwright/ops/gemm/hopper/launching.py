"""The plan of Hopper's schedules: it offers the candidates, takes the cheapest, and launches it."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from warpwright.model.function import Target
from warpwright.model.plan import (
    Cell,
    Instance,
    Kernel,
    Like,
    Table,
    Value,
    argument,
    ceil_div,
    int32_members,
    int32s,
    lift,
    maximum,
    minimum,
    named,
    round_up,
    select,
)
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import Epilogue, epilogue
from warpwright.ops.gemm import common
from warpwright.ops.gemm.common import products
from warpwright.ops.gemm.hopper import cost
from warpwright.ops.gemm.hopper.candidates import Arrangement
from warpwright.ops.gemm.hopper.fitting import Fit, fit
from warpwright.ops.gemm.hopper.shapes import LINE, SHARED_LIMIT, Shape
from warpwright.ops.packing import aligned_rows
from warpwright.ops.rendering import sibling_kernel, template_of, variant_kernel
from warpwright.runtime.dtypes import DTYPES

if TYPE_CHECKING:
    from warpwright.ops.gemm.hopper.core import Core

_REDUCE_THREADS = 128
_UNIT = named("UNIT", 2**31 - 1, "what stands for 1 in the reciprocal of a Divisor, in hopper/scheduler.cuh")
_BAND_ROWS = named("BAND_ROWS", 2048, "the height of a band of tiles in which a whole wave is about square")
# On an H100, tall bands of small tiles took up to 1.5 times as long, and no lower band was faster on the mean.
_LOW_BAND = named("LOW_BAND", 4, "the tiles in the height of a band that brings blocks with the same loads together")


class Feed(NamedTuple):
    """What a kernel's producers read.

    A convolution brings A itself, in whole tiles: `own_a` is then its map. `further` are kernel
    parameters of its own, and `cost_of_a` is what a row of its A costs beside an aligned one. Given the members of
    the Tiling, `in_problem` makes those that come before it in the struct Problem.
    """

    operands: common.Operands
    layouts: Sequence[str]
    own_a: Value | None = None
    further: Sequence[Value] = ()
    cost_of_a: float = 1.0
    in_problem: Callable[[dict[str, Value]], Sequence[Value]] | None = None


class Taken(NamedTuple):
    """The candidate that a call took, in the terms of a spec."""

    tile: tuple[Like, Like, Like]
    stages: Value
    cluster: tuple[Value, Value]
    band: Value
    swap: Value
    parts: Value
    split_in: Value


def operand_map(view: Value, k_major: Value, rows: Like, depth: Like, sharers: Like, target: Target) -> Value:
    """The tensor map that OperandTile::load expects."""
    one_size = len({DTYPES[dtype].itemsize for dtype in target.dtypes}) == 1
    lines = select(k_major, rows, depth) // sharers
    return argument("tensor_map", view, lines, LINE // target.itemsize if one_size else LINE // view.itemsize)


def layouts_of(algorithm: "Core", target: Target) -> list[str]:
    """Those that all of a variant's kernels read in place. Any other is packed."""
    return min((algorithm.budget(target, each).layouts(each) for each in algorithm.shapes(target)), key=_mn_major_sides)


def _mn_major_sides(layouts: Sequence[str]) -> int:
    return sum(not side for pair in common.k_major(layouts) for side in pair)


def sides_of(p: Planner, feed: Feed) -> tuple[cost.Side, cost.Side]:
    a, (b, *_), a_k_major, b_k_major = feed.operands

    def cost_of(name: str, view: Value) -> Value:
        return p.let(f"cost_of_{name}", cost.operand_cost(p.let(f"{name}_pitch", view.stride(1) * view.itemsize)))

    cost_of_a = cost_of("a", a) if feed.own_a is None else feed.cost_of_a
    return cost.Side(a_k_major, cost_of_a), cost.Side(b_k_major, cost_of("b", b))


def choose(algorithm: "Core", p: Planner, target: Target, sizes: common.Problem, feed: Feed) -> Fit:
    """Fits every candidate to the problem, and takes the cheapest."""
    even = sizes._replace(m=p.let("m8", round_up(sizes.m, 8)))  # no tile or estimate needs M more exactly
    fitted = fit(p, even, getattr(algorithm, "blocks_per_sm", 1), algorithm.staged)
    sides = sides_of(p, feed)
    further_arrays = cost.further_arrays(p, target) if algorithm.staged else []
    with p.scoring(*even, *sides[0], *sides[1], *further_arrays):
        p.take_cheapest(cost.estimate(p, target, even, fitted, *sides, algorithm.mmas, *further_arrays))
    return fitted


def launch(
    algorithm: "Core",
    p: Planner,
    target: Target,
    op: str,
    sizes: common.Problem,
    feed: Feed,
    on_choice: Callable[[], None] | None = None,
) -> None:
    """Launches the kernel `op` from the algorithm's template."""
    p.offer(_candidates(algorithm, target, op, feed.layouts))
    (a, bs, a_k_major, b_k_major), parts = feed.operands, Epilogue.of(target.function)
    for each in parts.matrices if algorithm.staged else ():
        p.assign(p[each.name], p.call(aligned_rows(), p[each.name], False))

    fitted = algorithm.choose(p, target, sizes, feed)
    tiling, taken = _tiling(algorithm, p, sizes, fitted, feed)
    p.settle(**algorithm.reported(taken))
    if on_choice:
        on_choice()

    template, maps, depth = [p.run.dtype, a_k_major, b_k_major], [], p.row("depth")
    if algorithm.staged:
        p.note("TMA writes whole 16-byte chunks. Any other output is written by the threads.")
        whole_chunks = lift(True)
        for output in (p[each.name] for each in parts.stores):
            whole_chunks &= output.rows_aligned() & (sizes.n * output.itemsize % 16).equals(0)
        template.append(p.let("tma_stores", whole_chunks))
        maps = [argument("tensor_map", p[each.name], 16, p.row("box_columns")) for each in parts.boxed]
    maps[:0] = [
        operand_map(a, a_k_major, tiling["rows"], depth, tiling["cluster_n"], target)
        if feed.own_a is None
        else feed.own_a,
        *(algorithm.map_of_b(b, b_k_major, tiling["columns"], depth, tiling["cluster_m"], target) for b in bs),
    ]
    batched = {f"{view.detail}_batched": view.stride(0).differs(0) for view in (a, *bs)}
    members = int32_members(**tiling, **batched)
    if feed.in_problem:  # its pointers pad the struct to a multiple of 8 bytes
        members = argument("aggregate", *feed.in_problem(tiling), members, *int32s(*[0] * (len(batched) % 2)))
    problem = p.let("problem", members)
    arrays, team = p.let("arrays", epilogue(p, target)), p.let("team_size", tiling["cluster_m"] * tiling["cluster_n"])
    further = list(feed.further)
    if op == "gemm":
        p.note("The parts that meet in the workspace are at most one for each block.")
        in_workspace = p.let("in_workspace", select(tiling["in_cluster"], 0, tiling["items"] - tiling["whole"]) * team)
        part = p.let("part", tiling["rows"] * tiling["columns"])
        further.append(
            argument("pointer", p.scratch("partials", "f32", in_workspace * part * products(target) // 4, 4))
        )
    teams = minimum(tiling["items"], p.taken(fitted.slots)) if algorithm.staged else tiling["items"]
    p.launch(
        op,
        template,
        argument("aggregate", *maps),
        arrays,
        problem,
        *further,
        grid=teams * team,
        block=p.row("threads"),
        cluster=select(tiling["in_cluster"], team * tiling["parts"], team),
        shared=p.row("shared"),
    )
    if op == "gemm":
        with p.when(in_workspace > 0):
            grid = ceil_div(part, 4 * _REDUCE_THREADS), in_workspace // tiling["parts"]
            p.launch("reduce", [p.run.dtype], arrays, problem, *further, grid=grid, block=_REDUCE_THREADS, overlap=True)


def _tiling(
    algorithm: "Core", p: Planner, sizes: common.Problem, fitted: Fit, feed: Feed
) -> tuple[dict[str, Value], Taken]:
    """The members of the struct Tiling for the candidate that was taken."""
    (batches, m, n, k), swap, height = sizes, p.variable("swap", p.row("swap", "bool")), p.row("height")

    def turned(names: tuple[str, str], along_height: Value, along_width: Value) -> list[Value]:
        pairs = zip(names, itertools.permutations((along_width, along_height)), strict=True)
        return [p.let(name, select(swap, *pair)) for name, pair in pairs]

    p.note("TMA is slow over rows that do not exist, so the tiles share the result's rows and columns evenly.")
    cluster_m, cluster_n = turned(("cluster_m", "cluster_n"), p.row("cluster_height"), p.row("cluster_width"))
    down, across = turned(("tiles_m", "tiles_n"), p.taken(fitted.down), p.taken(fitted.across))
    width, loaded = p.let("tile_width", p.taken(fitted.width)), height
    k_major = select(swap, feed.operands.b_k_major, feed.operands.a_k_major)
    if feed.own_a is None and k_major.detail is not False:
        even = p.let("even", ceil_div(p.taken(fitted.left), p.taken(fitted.down) * p.row("cluster_height")))
        loaded = p.let("tile_height", select(k_major, round_up(even, 16), height))
    rows = p.let("rows", select(swap, minimum(width, round_up(m, 8)), loaded))
    columns = p.let("columns", select(swap, loaded, minimum(width, round_up(n, 8))))

    p.note("Low bands suit blocks in no cluster. Each band reads all of B, so B must stay in L2 or one wave suffice.")
    b, team = feed.operands.bs[0], cluster_m * cluster_n
    stays = p.let("b_stays", 2 * len(feed.operands.bs) * n * k * b.itemsize <= p.device("l2_bytes"))
    is_low = p.let("is_low", team.equals(1) & (stays | (down * across <= p.device("sm_count"))))
    open_band = p.let("open_band", select(is_low, _LOW_BAND, maximum(1, _BAND_ROWS // (rows * cluster_m))))
    band = p.let("band", minimum(down, select(p.row("band").equals(0), open_band, p.row("band"))))

    p.note("The cluster tiles that stay whole come first, and then the parts of the others.")
    tiles, parts = p.let("count", batches * down * across), p.let("split", p.taken(fitted.parts))
    p.require(tiles <= common.MAX_SIZE // 64, "takes fewer tiles than this")
    whole = p.let("whole", select(parts > 1, tiles - p.taken(fitted.last_wave), tiles) if algorithm.staged else 0)
    in_cluster = p.let("in_cluster", (parts > 1) & (p.row("cluster_k") > 1) if algorithm.staged else parts.equals(1))
    tiling = {"m": m, "n": n, "steps": ceil_div(k, p.row("depth")), "rows": rows, "columns": columns}
    tiling |= {"cluster_m": cluster_m, "cluster_n": cluster_n, "down": down, "across": across}
    tiling |= {"whole": whole, "items": p.let("items", whole + (tiles - whole) * parts), "in_cluster": in_cluster}
    divisors = {"parts": parts, "band": band, "last_band": p.let("last_band", (down - 1) % band + 1)}
    divisors |= {"per_band": p.let("per_band", band * across), "per_batch": p.let("per_batch", down * across)}
    for name, divisor in divisors.items():
        tiling |= {name: divisor, f"{name}_reciprocal": _UNIT // divisor}
    tile = select(swap, width, height), select(swap, height, width), p.row("depth") // algorithm.parts
    split_in = select(in_cluster, "cluster", "workspace")
    return tiling, Taken(tile, p.row("stages"), (cluster_m, cluster_n), minimum(band, 64), swap, parts, split_in)


def _candidates(algorithm: "Core", target: Target, op: str, layouts: Sequence[str]) -> list[list[Table]]:
    """Tables of the variant's kernels and of their arrangements. Kernels with the same arrangements share a pair."""
    shapes = algorithm.shapes(target)
    kernel = _kernel(algorithm, target, op, layouts, shapes)
    band = 0 if "band" in algorithm.open else getattr(algorithm, "band", 64)
    shared: dict[str, Cell] = {"takes_turns": algorithm.takes_turns, "band": band}
    if _splits(algorithm, target):
        shared["reduce"] = Instance(sibling_kernel(kernel, "reduce", [(dtype,) for dtype in target.dtypes]))

    def row(shape: Shape) -> dict[str, Cell]:
        return {
            op: Instance(kernel, _arguments(algorithm, shape)),
            "swap": shape.swap,
            "height": shape.height,
            "width": shape.width,
            "narrowest": shape.narrowest,
            "depth": shape.tile_k * algorithm.parts,
            "stages": shape.stages,
            "padded": algorithm.budget(target, shape).padded_stages(shape),
            "box_columns": shape.box_columns,
            "threads": algorithm.threads(shape),
            "shared": algorithm.budget(target, shape).requested(shape, algorithm.joins(target, shape)),
        }

    groups: dict[tuple[Arrangement, ...], list[Shape]] = {}
    for shape in shapes:
        groups.setdefault(tuple(algorithm.arranged(target, shape)), []).append(shape)
    return [
        [
            Table.of(target.name, [shared]),
            Table.of(f"{target.name}_kernels", [*map(row, alike)]),
            Table("arrangements", Arrangement._fields, tuple(map(tuple, arrangements))),
        ]
        for arrangements, alike in groups.items()
    ]


def _arguments(algorithm: "Core", shape: Shape) -> tuple[int | bool, ...]:
    return tuple(shape._replace(tile_k=shape.tile_k * algorithm.parts)) if algorithm.is_templated() else ()


def _splits(algorithm: "Core", target: Target) -> bool:
    return any(each.split > 1 for shape in algorithm.shapes(target) for each in algorithm.arranged(target, shape))


def _kernel(algorithm: "Core", target: Target, op: str, layouts: Sequence[str], shapes: Sequence[Shape]) -> Kernel:
    (first, *_), is_open = shapes, algorithm.is_templated()
    splits, joins = _splits(algorithm, target), any(algorithm.joins(target, shape) for shape in shapes)
    width = None if is_open else first.width * (1 if first.swap else products(target))
    headers = ["hopper/pipeline.cuh", "math.cuh", "ptx/barrier.cuh", "ptx/elect.cuh", "ptx/grid.cuh", "ptx/send.cuh"]
    headers += ["hopper/epilogue.cuh"] * algorithm.staged + ["hopper/partial.cuh"] * splits
    headers += ["ptx/shared_fence.cuh"] * joins
    headers += [each.partition("/")[2] for each in algorithm.wgmma_headers(target, width)]
    values: dict[str, Any] = {"algorithm": algorithm, "shape": first, "is_open": is_open, "headers": headers}
    values |= {"splits": splits, "joins_in_cluster": joins, "promotes": algorithm.promotes(target)}
    values |= {"threads": algorithm.threads(first), "reduce_threads": _REDUCE_THREADS}
    values["shared_limit"] = SHARED_LIMIT if is_open else algorithm.budget(target, first).requested(first, joins)
    stores: list[tuple[bool, ...]] = [(True,), (False,)] if algorithm.staged else [()]
    instances: list[tuple[str | int | bool, ...]] = [
        (dtype, *pair, *by_tma, *_arguments(algorithm, shape))
        for dtype in target.dtypes
        for pair in common.k_major(layouts)
        for by_tma in stores
        for shape in shapes
    ]
    return variant_kernel(target, template_of(algorithm), op, instances, **values)
