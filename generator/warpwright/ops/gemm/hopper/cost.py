"""The cost model: the microseconds that each of a variant's candidates should take on a call.

benchmarks/fit_cost_model.py fits the constants to timings from an H100, and writes them into cost.json.
"""

import functools
import json
import operator
from pathlib import Path
from typing import NamedTuple

from warpwright.model.function import Function, Target
from warpwright.model.plan import Like, Value, ceil, lift, maximum, minimum, named, select, soft_maximum
from warpwright.model.planner import Planner
from warpwright.ops.epilogue import Epilogue
from warpwright.ops.gemm.common import Problem, products
from warpwright.ops.gemm.hopper.fitting import Fit
from warpwright.ops.gemm.hopper.shapes import LINE

FITTED = Path(__file__).with_suffix(".json")

# Times are microseconds. A row is one byte of K, for one row of an operand's tile.
MEANINGS = {
    "OFF_LINE": "the share by which a row costs more if it does not start on a 128-byte line",
    "OFF_SECTOR": "and the further share if it does not start on a 32-byte sector",
    "SHORT_ROW": "the share by which an operand's row costs more if it is shorter than a 128-byte line",
    "MULTIPLYING": "the tensor cores' time for one sum and one byte of K",
    "CLOCK_DROP": "the share by which that grows when every SM draws power",
    "SHARED_READ": "the time in which wgmma reads a row from shared memory",
    "RECEIVING": "the time in which a block receives a row",
    "REQUESTING": "the time in which a block asks for a row",
    "L2_READ": "the time in which L2 serves a row to every SM",
    "COALESCING": "how many more blocks one such read serves, if rows are aligned and blocks are in no cluster",
    "DRIFT": "the bytes of K after which blocks have drifted so far apart that half of that is lost",
    "LOCKSTEP": "the share by which each further block of a cluster slows a stage, once there are several waves",
    "LATENCY": "the time from a stage being free to its being full",
    "NARROWNESS": "the share by which a stage would be slower if its tile were one column wide",
    "THIN_WAVE": "the share of its time that a last wave saves if it is nearly empty",
    "WRITING": "the time in which a block writes one result",
    "WRITING_OFF_LINE": "what that gains from the shares for a row that is not aligned",
    "OPERATION": "the time of one of the formula's operations on one result",
    "ROUND": "the time of one round of the epilogue, for each row of the tile",
    "CUT_BOX": "the time of a box that the tile's edge cuts, for each row of the tile",
    "LONE_CONSUMER": "the share by which an epilogue is slower if one warpgroup does all of it",
    "NEXT_TILE": "the time from one tile's main loop to the next one's, beside the epilogue",
    "JOINING": "the time in which a cluster adds up a split tile",
    "JOINING_PART": "what each part adds to that",
    "JOINING_SUM": "what each sum adds to that",
    "REDUCING": "the time of the kernel that adds up split tiles",
    "REDUCING_PART": "what each part adds to that",
    "REDUCING_SUM": "what each sum adds to that, if every SM has a part",
    "MEMORY": "the time of a stream from memory, beside that at its full bandwidth",
    "RESULT_SHARE": "the share of the results that reach memory before the kernel ends",
    "START": "the time of the shortest launch",
    "FIRST_STAGE": "what each row of the first stage adds to that",
    "CLUSTER": "what a cluster adds to that",
}
_SIMPLE_FUNCTIONS = ("abs", "relu", "maximum", "minimum", "scaled", "clamp")
_OPERATIONS_IN_A_FUNCTION = 8  # such as exp or gelu_tanh
# The stored timings are of epilogues that move one array, so these two are set from races of a few that move more.
_FURTHER_ARRAY = named("FURTHER_ARRAY", 1.5, "what each further array adds to an epilogue, beside the first one's time")
_FURTHER_SWAPPED = named("FURTHER_SWAPPED", 1.0, "and what it adds to that in a swapped tile, whose warps must meet")


class Side(NamedTuple):
    """How an operand is read. `cost` is what one of its rows costs beside an aligned one."""

    k_major: Value
    cost: Like


class _Tile(NamedTuple):
    """Columns that several parts of the model use."""

    busy: Value  # the share of the SMs that have work in the first wave
    ragged: Value  # what a row costs if it starts where a tile does, along the width


@functools.cache
def _fitted(name: str) -> Value:
    return named(name, float(json.loads(FITTED.read_text())[name]), MEANINGS[name])


def row_cost(row_bytes: Value) -> Value:
    """What a row costs beside an aligned one, if rows are this far apart."""
    return 1 + _fitted("OFF_LINE") * (row_bytes % LINE > 0) + _fitted("OFF_SECTOR") * (row_bytes % 32 > 0)


def operand_cost(row_bytes: Value) -> Value:
    """The same for an operand. TMA is slow to fill in the part of a line that lies past its edge."""
    return row_cost(row_bytes) + _fitted("SHORT_ROW") * (row_bytes < LINE)


def further_arrays(p: Planner, target: Target) -> list[Like]:
    """How many arrays of the result's shape the epilogue moves beside one result, or nothing if it never does."""
    boxed = Epilogue.of(target.function).boxed
    counts = [select(p[each.name].present, 1, 0) if each.parameter.optional else 1 for each in boxed[:-1]]
    return [p.let("further_arrays", functools.reduce(operator.add, counts))] if counts else []


def estimate(
    p: Planner, target: Target, sizes: Problem, fit: Fit, a: Side, b: Side, mmas: float, further: Like = 0
) -> Value:
    """`mmas` is how many MMAs there are for each that a plain product of the same stages has.

    `further` is what `further_arrays` gives.
    """
    column, size = p.column, target.itemsize
    p.note("Estimate each candidate's time. A tile that starts off a line has rows that are not aligned.")
    busy = p.let("busy", minimum(fit.tiles * fit.parts, fit.slots) * fit.team / p.device("sm_count"))
    off_line, off_sector = p.let("off_line", _is_cut(fit.width, LINE // size)), _is_cut(fit.width, 32 // size)
    tile = _Tile(busy, p.let("ragged", 1 + _fitted("OFF_LINE") * off_line + _fitted("OFF_SECTOR") * off_sector))
    rows, step = _step(p, target, sizes.k, fit, tile, (a, b), mmas)
    steps = p.let("steps", ceil(sizes.k / column("depth")))
    writing = _epilogue(p, target, sizes, fit, tile, further)

    p.note("Consumers that take turns hide an epilogue behind the next main loop. A thin last wave runs faster.")
    whole = p.let("main_loop", steps * step)
    turn = p.let("turn", select(column("takes_turns"), maximum(whole, writing), whole + writing) + _fitted("NEXT_TILE"))
    filled = p.let("filled", fit.last_wave * fit.parts / fit.slots)
    thinning = 1 - (fit.full_waves > 0) * (1 - filled) * _fitted("THIN_WAVE")
    last = p.let("last_turn", ceil(steps / fit.parts) * step * thinning)

    p.note("Each wave overlaps its share of memory's time. Then the last tile is written, or its parts are added up.")
    (batches, m, n, k), sums = sizes, p.let("sums", column("height") * fit.width * products(target))
    moved = p.let("moved", (m + n * products(target)) * k + m * n * _fitted("RESULT_SHARE"))
    memory = p.let("memory_time", moved * _fitted("MEMORY") * batches * size / p.device("bandwidth"))
    late = p.let("last_memory", memory * fit.last_wave / fit.tiles)
    waves = p.let("waves", soft_maximum(fit.full_waves * turn, memory - late) + soft_maximum(last, late))
    joining = _fitted("JOINING") + _fitted("JOINING_PART") * fit.parts + _fitted("JOINING_SUM") * sums
    reducing = _fitted("REDUCING") + _fitted("REDUCING_PART") * fit.parts + _fitted("REDUCING_SUM") * sums * filled
    joining, reducing = p.let("joining", joining), p.let("reducing", reducing)
    end = p.let("end", select(fit.parts > 1, select(column("cluster_k") > 1, joining, reducing), writing))
    first_stage = p.let("first_stage", rows * column("depth") * (size * _fitted("FIRST_STAGE")))
    return _fitted("START") + (fit.blocks > 1) * _fitted("CLUSTER") + first_stage + waves + end


def _step(
    p: Planner, target: Target, k: Value, fit: Fit, tile: _Tile, operands: tuple[Side, Side], mmas: float
) -> tuple[Value, Value]:
    """The rows in a stage, and the time that it takes."""
    (a, b), column, copies, line = operands, p.column, products(target), LINE // target.itemsize
    swap, height = column("swap"), column("height")
    costs = lift(a.cost), lift(b.cost)

    p.note("Count the rows in a stage, and those that a block requests itself. MN-major tiles are whole lines.")
    left_k_major = p.let("left_k_major", select(swap, b.k_major, a.k_major))
    right_k_major = p.let("right_k_major", select(swap, a.k_major, b.k_major))
    left_copies = p.let("left_copies", 1 + swap * (copies - 1) if copies > 1 else 1)
    right_copies = p.let("right_copies", copies / left_copies if copies > 1 else 1)
    even = fit.left / (fit.down * column("cluster_height"))
    left = p.let("left_rows", select(left_k_major, even, height) * left_copies)
    right = p.let("right_rows", select(right_k_major, fit.width, ceil(fit.width / line) * line) * right_copies)
    left_cost = p.let("left_cost", select(swap, *reversed(costs)))
    right_cost = p.let("right_cost", maximum(select(swap, *costs), select(right_k_major, 1, tile.ragged)))
    rows = p.let("stage_rows", left + right)
    requests = left * left_cost / column("cluster_width") + right * right_cost / column("cluster_height")
    requests = p.let("requests", requests)

    p.note("A stage takes about as long as the slowest thing that it needs. A padded tile may leave fewer stages.")
    width = p.let("mma_width", maximum(fit.width, column("narrowest")) * right_copies)
    tall = p.let("mma_height", height * left_copies)
    depth = p.let("depth_bytes", column("depth") * target.itemsize)
    aligned = p.let("aligned", costs[0] * costs[1] <= 1)
    drifted = 1 + (fit.full_waves + 1) * (k * target.itemsize / _fitted("DRIFT"))
    served = p.let("served", 1 + (fit.blocks * fit.parts < 2) * (aligned * _fitted("COALESCING")) / drifted)
    stages = p.let("ring_stages", select(right_k_major, column("stages"), column("padded")))
    limits = {
        "multiplying": tall * width * (mmas * _fitted("MULTIPLYING")) * (1 + _fitted("CLOCK_DROP") * tile.busy),
        "reading": tall * (64 + width) * (mmas * _fitted("SHARED_READ") / 64),
        "loading": rows * _fitted("RECEIVING") + requests * _fitted("REQUESTING"),
        "serving": requests * _fitted("L2_READ") * tile.busy / served,
        "waiting": _fitted("LATENCY") / ((stages - 1) * depth),
    }
    slowest = p.let("slowest", soft_maximum(*(p.let(name, each) for name, each in limits.items())))
    lockstep = (fit.blocks - 1) * (fit.full_waves > 0) * _fitted("LOCKSTEP")
    return rows, p.let("step", slowest * depth * (1 + _fitted("NARROWNESS") / fit.width + lockstep))


def _epilogue(p: Planner, target: Target, sizes: Problem, fit: Fit, tile: _Tile, further: Like) -> Value:
    """The time in which a tile's sums become results in memory."""
    column, swap = p.column, p.column("swap")
    p.note("The epilogue goes through a tile in rounds. The threads write a box that crosses the tile's edge.")
    rows = p.let("result_cost", row_cost(sizes.n * target.itemsize))
    unaligned = p.let("unaligned", select(swap, rows, maximum(rows, tile.ragged)) - 1)
    each = _fitted("WRITING") + _operations(target.function) * _fitted("OPERATION")
    per_result = p.let("per_result", each + unaligned * _fitted("WRITING_OFF_LINE"))
    rounds = ceil(fit.width / column("box_columns")) * _fitted("ROUND")
    per_row = fit.width * per_result + rounds
    if isinstance(further, Value) or further:
        moving = p.let("moving", fit.width * _fitted("WRITING") + rounds)
        per_row += moving * further * (_FURTHER_ARRAY + swap * _FURTHER_SWAPPED)
    per_row = p.let("per_row", per_row)
    cut = p.let("cut", _is_cut(fit.width, p.let("box", select(swap, 16, column("box_columns")))))
    alone = p.let("alone", 1 + maximum(column("takes_turns"), column("height") < 128) * _fitted("LONE_CONSUMER"))
    return p.let("writing", (per_row * alone + cut * _fitted("CUT_BOX")) * column("height"))


def _is_cut(width: Value, piece: Like) -> Value:
    """Whether a width is not a multiple of `piece`."""
    return ceil(width / piece) * piece > width


def _operations(function: Function) -> int:
    """About how many instructions the formula takes for one result."""
    return sum(
        _OPERATIONS_IN_A_FUNCTION if node.op == "call" and node.value not in _SIMPLE_FUNCTIONS else 1
        for node in function.nodes
        if node.operands
    )
