"""The part of a plan that fits every candidate's tiles to the problem. Each value in it is a column."""

from typing import NamedTuple

from warpwright.model.plan import Like, Value, ceil, floor, maximum, minimum, named, select
from warpwright.model.planner import Planner
from warpwright.ops.gemm.common import Problem

_LEAST_PART = named("LEAST_PART", 256, "the least depth of K that pays for a part of its own")
_IDLE_SMS = named("IDLE_SMS", 11, "one SM in this many finds no place in a cluster of more than two blocks")


class Fit(NamedTuple):
    """`left` is the size of the result along wgmma's M. The counts are of cluster tiles, each of `team` blocks."""

    left: Value
    team: Value
    blocks: Value  # in a cluster
    slots: Value  # how many run at once
    down: Value  # along the tiles' height
    across: Value  # along their width
    width: Value
    tiles: Value
    full_waves: Value  # before the last
    last_wave: Value  # how many it has
    parts: Value  # into which each of those is split


def slots_of(p: Planner, blocks: Value, sms: Value, teams: Like = 1) -> Value:
    """How many teams run at once, if a cluster of this many blocks has so many of them."""
    usable = p.let("usable", select(blocks > 2, sms - sms // _IDLE_SMS, sms))
    return p.let("slots", maximum(floor(usable / blocks), 1) * teams)


def fit(p: Planner, sizes: Problem, blocks_per_sm: Like = 1, persistent: bool = True) -> Fit:
    (batches, m, n, k), column = sizes, p.column
    cluster_width, cluster_k, sms = column("cluster_width"), column("cluster_k"), p.device("sm_count") * blocks_per_sm

    p.note("A tile's height lies along wgmma's M, and its width along wgmma's N. Counts are of cluster tiles.")
    left = p.let("left", m + (n - m) * column("swap"))
    team = p.let("team", column("cluster_height") * cluster_width)
    blocks = p.let("blocks", team * cluster_k)
    slots = slots_of(p, blocks, sms, cluster_k)
    down = p.let("down", ceil(left / (column("height") * column("cluster_height"))))

    p.note("Take the fewest waves that the widest tile allows, and then the narrowest tile that needs no more.")
    stack, span = p.let("stack", down * batches), p.let("span", (m + n - left) / cluster_width)
    fewest = p.let("fewest", ceil(span / column("width")))
    room = p.let("room", floor(ceil(stack * fewest / slots) * slots / (stack * column("fill"))))
    step = column("step")
    width = p.let("width", minimum(ceil(span / (maximum(fewest, room) * step)) * step, column("width")))
    across = p.let("across", ceil(span / width))

    p.note("Split the tiles of the last wave along K, into as many parts as there are SMs for.")
    tiles = p.let("tiles", stack * across)
    full_waves = p.let("full_waves", ceil(tiles / slots) - 1)
    last_wave = p.let("last_wave", tiles - full_waves * slots)
    parts = p.variable(
        "parts", minimum(floor(slots / (last_wave if persistent else tiles)), column("split"), k // _LEAST_PART)
    )
    p.assign(parts, select(parts < cluster_k, 1, parts))
    return Fit(left, team, blocks, slots, down, across, width, tiles, full_waves, last_wave, parts)
