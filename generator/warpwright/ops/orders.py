"""The order in which each algorithm adds up a row's terms, where the other rows cannot change it.

A batch-invariant call chooses by this alone, and never splits K. An algorithm that is not listed shares out its work
by the number of rows, or has not been shown not to.
"""

from warpwright.model.function import Function, Variant
from warpwright.runtime.dispatch import Order

_HOPPER = ("wgmma", "pingpong")
_PIPELINED = ("multistage", "mma", "mma_f64")
_PRODUCTS = (
    *("naive", "coalesced", "tiled", "padded", "blocked", "warp_tiled", "double_buffered", *_PIPELINED, *_HOPPER),
    *(f"{name}_reducing" for name in ("naive", "multistage", "mma", *_HOPPER)),
)
_BY_PACKS = ("online", "block", "registers", "team", "inner")  # a row's address decides which thread takes a term

# From the slowest to the fastest.
_RANKED = {
    "gemm": _PRODUCTS,
    "dual_gemm": _PRODUCTS,
    "grouped_gemm": _PRODUCTS,
    "grouped_dual_gemm": _PRODUCTS,
    "grouped_sum": ("columns",),
    "integer_gemm": _PRODUCTS,
    "rows": ("naive", "warp", "groups", "online", "block", "registers", "team", "elementwise"),
    "reduce": ("inner",),
    "gemv": ("naive", "warp", "inner"),
    "attention": ("naive", "tiled", "wgmma", "overlapped"),
}


def order_of(function: Function, variant: Variant) -> Order | None:
    name, ranked = variant.algorithm.name, _RANKED.get(function.op, ())
    if name not in ranked:
        return None
    is_product, rank = ranked is _PRODUCTS, ranked.index(name)
    if is_product and "e4m3" in variant.dtypes:
        # FP8 sums are promoted after each stage, and on Hopper a stage's depth follows the tile.
        return None if name in _HOPPER else Order(variant.name, rank)
    if is_product and name in _HOPPER:
        return Order("wgmma", rank)  # tiles of every size go through K from its start, one instruction at a time
    if is_product and name in _PIPELINED:
        depth = variant.algorithm.resources(function.target(variant)).tile[2]
        return Order(f"{name} by {depth}", rank)  # they take the stages from the end of K, and each from its start
    return Order(name if name == "elementwise" else variant.name, rank, by_packs=name in _BY_PACKS)
