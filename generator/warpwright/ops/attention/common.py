"""What the algorithms of attention share: the sizes of a call, the kernel's file, and aligned operands."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar, NamedTuple

from warpwright.model.function import Algorithm, Target
from warpwright.model.plan import Kernel, Like, Procedure, Value, int32_members, maximum, minimum, named, select
from warpwright.model.planner import Planner
from warpwright.ops import packing
from warpwright.ops.attention.formulas import LONGEST, Formulas
from warpwright.ops.rendering import variant_kernel
from warpwright.ops.streaming import MAX_SIZE
from warpwright.runtime.run import round_up

LARGEST_HEAD = 256
HEAD_SIZES = (64, 96, 128, 192, LARGEST_HEAD)  # for which the fast kernels are compiled. Others are padded with zeros
LINE = 64  # elements in a swizzled line of shared memory
SMALL_HEAD = 128  # larger ones leave registers and shared memory for only a smaller tile
L2_SHARE = named("L2_SHARE", 2, "the passing tiles of the heads that run together fill at most 1 / this of L2")


class Problem(NamedTuple):
    batches: Value
    heads: Value
    group: Value  # heads of queries for each head of keys
    m: Value
    n: Value
    head_size: Value

    @property
    def queries(self) -> Value:
        return self.batches * self.heads * self.m

    def passed(self, p: Planner) -> Value:
        """The struct `Sizes` of query.cuh."""
        return p.let("sizes", int32_members(**self._asdict()))


class AttentionAlgorithm(Algorithm):
    """Its kernel is `attend` in the template of its own name. The `tile` of its resources is queries by keys."""

    has_head_sizes: ClassVar[bool] = False  # whether the kernel is a template over HEAD_SIZES
    choices: ClassVar[Mapping[str, tuple[int, ...]]] = {}  # the values that some parameters may have

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        for key, allowed in self.choices.items():
            if getattr(self, key) not in allowed:
                usual = type(self).model_fields[key].default
                yield key, f"{key} is one of {', '.join(map(str, allowed))}. {usual} works."

    def problem(self, p: Planner) -> Problem:
        q, k = p["q"], p["k"]
        values = q.shape(0), q.shape(1), q.shape(1) // k.shape(1), q.shape(2), k.shape(2), q.shape(3)
        sizes = Problem(*map(p.let, Problem._fields, values))
        p.require(maximum(sizes.m, sizes.n) <= LONGEST, f"takes lengths of at most {LONGEST}")
        p.require(sizes.queries <= MAX_SIZE, "takes a number of queries that fits in 32 bits")
        return sizes

    def kernel(self, target: Target) -> Kernel:
        sizes = [(size,) for size in HEAD_SIZES] if self.has_head_sizes else [()]
        instances: list[tuple[str | int | bool, ...]] = [(dtype, *size) for dtype in target.dtypes for size in sizes]
        template = f"attention/{self.name}.cu.j2"
        return variant_kernel(target, template, "attend", instances, algorithm=self, code=Formulas(target.function))


def tile_bytes(rows: int, size: int) -> int:
    """Of so many queries, keys or values in shared memory, each in whole lines."""
    return rows * round_up(size, LINE) * 2


def by_size(size: Value, value: Callable[[int], int]) -> Like:
    """A figure for the least of HEAD_SIZES that is not below `size`."""
    chosen: Like = value(LARGEST_HEAD)
    for larger, each in itertools.pairwise(reversed(HEAD_SIZES)):
        chosen = chosen if value(each) == value(larger) else select(size <= each, value(each), chosen)
    return chosen


def padded_size(p: Planner, sizes: Problem) -> Value:
    return p.let("size", p.call(_padded_size(), sizes.head_size))


@functools.cache
def _padded_size() -> Procedure:
    p = Planner(
        "padded_size", "The least head size for which a kernel is compiled that holds this one.", {"size": "int"}
    )
    for each in HEAD_SIZES[:-1]:
        with p.when(p["size"] <= each):
            p.give(each)
    p.give(LARGEST_HEAD)
    return p.procedure()


def align(p: Planner, *operands: str) -> None:
    """Replaces these with arrays whose rows are whole chunks of 16 bytes."""
    for name in operands:
        p.assign(p[name], p.call(_aligned_heads(), p[name]))


@functools.cache
def _aligned_heads() -> Procedure:
    doc = "The same array with contiguous rows that start and end on 16 bytes. Past a copied row's end lie zeros."
    p = Planner("aligned_heads", doc, {"source": "view"})
    source = p["source"]
    batches, heads, rows, columns = (
        p.let(name, source.shape(i)) for i, name in enumerate(["batches", "heads", "rows", "columns"])
    )
    with p.when((minimum(batches, heads, rows).equals(0)) | (source.rows_aligned() & (columns % 8).equals(0))):
        p.give(source)
    copy = p.scratch("copy", source.dtype, batches, heads, rows, columns)
    p.note_copy(source)
    with p.each("batch", 0, batches) as batch:
        matrices, target = (each.slice(0, batch, 1).permuted(1, 2, 3) for each in (source, copy))
        packing.pack(p, matrices, target, heads, rows, columns)
    p.give(copy)
    return p.procedure()
