"""The exercise of each lesson. Each limit on requests is written as warps, times what one warp needs."""

from functools import partial

from warpwright.emit.project import UsageError
from warpwright.expr.parse import suggestion
from warpwright.measure.exercises import problems
from warpwright.measure.exercises.exercise import Exercise
from warpwright.measure.exercises.goals import at_most, coalesced, in_flight, no_conflicts, passes_at_most, uses
from warpwright.measure.exercises.problems import half_product, product
from warpwright.runtime.emulator import Kind

_ALL = [
    Exercise("first-kernel", problems.scale_and_add, [(256,), (1000,), (1,)]),
    Exercise("memory", problems.square, [(1024,), (3072,)], [coalesced]),
    Exercise("naive", partial(product, tile=16, threads=256), [(32, 32, 32), (20, 37, 9)]),
    Exercise("coalesced", partial(product, tile=32, threads=1024), [(32, 32, 32), (40, 70, 9)], [coalesced]),
    Exercise(
        "tiled",
        partial(product, tile=32, threads=1024),
        [(32, 32, 64), (40, 70, 75)],
        [at_most(32 * 4, Kind.GLOBAL_LOAD), coalesced],
    ),
    Exercise("padded", problems.transpose, [(32, 32), (64, 96)], [no_conflicts, coalesced]),
    Exercise(
        "blocked",
        partial(product, tile=64, threads=256),
        [(64, 64, 32), (128, 192, 16)],
        [at_most(8 * 32 * 8, Kind.SHARED_LOAD), at_most(8 * 16, Kind.GLOBAL_LOAD), no_conflicts],
    ),
    Exercise(
        "warp-tiled",
        partial(product, tile=64, threads=256),
        [(64, 64, 32), (128, 192, 16)],
        [at_most(8 * 32 * 2, Kind.SHARED_LOAD), passes_at_most(8 * 32 * 4, Kind.SHARED_LOAD), coalesced],
    ),
    Exercise(
        "double-buffered",
        partial(product, tile=16, threads=256),
        [(16, 16, 128), (32, 48, 48), (16, 16, 16)],
        [at_most(8 * 9, Kind.BARRIER), at_most(8 * 16, Kind.GLOBAL_LOAD)],
    ),
    Exercise(
        "multistage",
        partial(product, tile=16, threads=256),
        [(16, 16, 160), (32, 48, 80), (16, 16, 16)],
        [in_flight(2), at_most(0, Kind.GLOBAL_LOAD)],
    ),
    Exercise("wmma", partial(half_product, tile=(32, 32), threads=128), [(32, 32, 32), (64, 96, 48)], [uses(Kind.MMA)]),
    Exercise(
        "mma-sync", partial(half_product, tile=(16, 8), threads=32), [(16, 8, 16), (32, 24, 48)], [uses(Kind.MMA)]
    ),
    Exercise(
        "ldmatrix",
        partial(half_product, tile=(16, 16), threads=32),
        [(16, 16, 32), (32, 48, 96)],
        [at_most(0, Kind.SHARED_LOAD), uses(Kind.LDMATRIX)],
    ),
    Exercise(
        "swizzled",
        partial(half_product, tile=(16, 16), threads=32),
        [(16, 16, 64), (32, 48, 128)],
        [no_conflicts, uses(Kind.LDMATRIX)],
    ),
    Exercise(
        "mma",
        partial(half_product, tile=(64, 64), threads=128),
        [(64, 64, 256), (128, 192, 32)],
        [uses(Kind.MMA), in_flight(2), at_most(0, Kind.SHARED_LOAD), at_most(4 * 16 * 4, Kind.LDMATRIX), no_conflicts],
    ),
    Exercise("tma", problems.twice, [(32, 32), (40, 72)]),
    Exercise("mbarriers", problems.column_sums, [(56, 64), (43, 128), (5, 64)]),
    Exercise(
        "descriptors", partial(half_product, tile=(64, 32), threads=128, tma=True), [(64, 32, 64), (128, 96, 200)]
    ),
    Exercise("reduction", problems.row_sums, [(1, 1024), (3, 777)], [at_most(8, Kind.SHARED_LOAD), uses(Kind.SHUFFLE)]),
    Exercise("rows", problems.softmax, [(4, 256), (3, 77)], [at_most(4 * 8, Kind.GLOBAL_LOAD), coalesced]),
    Exercise("backward", problems.rmsnorm_backward, [(8, 128), (5, 128)], [at_most((8 + 2) * 4, Kind.GLOBAL_STORE)]),
    Exercise("attention", problems.attention, [(32,), (45,)]),
    Exercise("online", problems.attention, [(32,), (45,)], [at_most(8 + 32 * 2 * 8, Kind.GLOBAL_LOAD)]),
    Exercise("gemv", problems.gemv, [(4, 512), (7, 204)], [at_most(4 * 8, Kind.GLOBAL_LOAD), coalesced]),
    Exercise("convolution", problems.convolution, [(4, 4, 2, 4), (5, 7, 3, 2)]),
    Exercise("groups", problems.grouped_product, [(4, 40, 0, 7, 64), (3, 0, 1, 97, 0)]),
    Exercise("quantised", problems.quantised_product, [(32, 64), (45, 96)], [at_most(64 + 8 + 2, Kind.GLOBAL_LOAD)]),
    Exercise("spmv", problems.spmv, [(96, 2000), (45, 7)], [at_most(1000, Kind.GLOBAL_LOAD)]),
    Exercise("trsm", problems.triangular_solve, [(1,), (5,)], [uses(Kind.SHUFFLE)]),
]
EXERCISES = {exercise.name: exercise for exercise in _ALL}


def find(name: str) -> Exercise:
    if name not in EXERCISES:
        raise UsageError(f"no exercise is called {name}. {suggestion(name, EXERCISES)}")
    return EXERCISES[name]
