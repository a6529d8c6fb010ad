"""Reads the types and the scale blocks that `operands` gives a product's operands."""

from warpwright.model.function import Quantised
from warpwright.ops.base import Op
from warpwright.ops.quantised import QuantisedGemm
from warpwright.ops.quantised.formats import DEPTH, LEAST_BLOCK
from warpwright.spec.document import Document
from warpwright.spec.schema import NARROW_DTYPES, OperandKeys, SpecKeys

_OWN_KEYS = ("dtype", "scale", "offset")


def read_quantised(keys: SpecKeys, op: Op, document: Document) -> tuple[SpecKeys, dict[str, Quantised]] | None:
    """The keys as they read once `dtype` is that of `a`, and the operands that are narrow. None after a mistake."""
    mistakes = len(document.mistakes)
    if not isinstance(op, QuantisedGemm):
        for name, entry in keys.operands.items():
            for key in (key for key in _OWN_KEYS if getattr(entry, key)):
                reason = "Only a gemm that is not grouped has quantised operands"
                document.complain(("operands", name, key), f"{name} cannot have its own {key} here. {reason}.")
        return (keys, {}) if len(document.mistakes) == mistakes else None

    a, b = (keys.operands.get(name, OperandKeys()) for name in "ab")
    if len(keys.dtype) > 1 and (a.dtype or any(each in NARROW_DTYPES for each in keys.dtype)):
        reason = "a call takes its type from a, so with a narrow a there can only be one"
        document.complain(("dtype",), f"{reason}. {keys.dtype[0]} works.")
        return None
    a_dtype, b_dtype = (each.dtype or keys.dtype[0] for each in (a, b))
    if a_dtype == "i4":
        document.complain(("operands", "a", "dtype"), "only b can be i4, since it is packed beforehand. i8 works.")
    elif b_dtype not in NARROW_DTYPES:
        document.complain(("operands",), f"b must be quantised too. Give it `dtype: {a.dtype or 'i8'}`.")
    if a.scale and a_dtype not in NARROW_DTYPES:
        document.complain(("operands", "a", "scale"), f"{a_dtype} needs no scale. Give a `dtype: e4m3`, or remove it.")
    if a.offset or (b.offset and not (b.scale and b_dtype in ("i8", "i4"))):
        place = ("operands", "a" if a.offset else "b", "offset")
        document.complain(place, "zero points are for a b of i8 or i4 that has `scale`. Remove offset.")
    if b.range and b_dtype == "i4":
        document.complain(("operands", "b", "range"), "verify draws i4 values from their whole range. Remove range.")
    found = {"a": Quantised(a_dtype, *(a.scale or (0, 0))[::-1]), "b": Quantised(b_dtype, *b.scale or (0, 0), b.offset)}
    for name, depth in ((name, each.depth) for name, each in found.items() if each.depth):
        if depth % DEPTH and depth not in (LEAST_BLOCK, 2 * LEAST_BLOCK):
            rule = f"a scale serves {LEAST_BLOCK}, {2 * LEAST_BLOCK} or a multiple of {DEPTH} values of K, not {depth}"
            fix = f"{[1, DEPTH] if name == 'a' else [DEPTH, 1]} works, and one for all of K is an input of the epilogue"
            document.complain(("operands", name, "scale"), f"{rule}. {fix}.")
    if a.dtype and keys.dtype[0] not in NARROW_DTYPES:
        keys = keys.model_copy(update={"out_dtype": keys.out_dtype or keys.dtype[0]})
    keys = keys.model_copy(update={"dtype": (a.dtype,)}) if a.dtype else keys
    narrow = {name: each for name, each in found.items() if each.dtype in NARROW_DTYPES}
    return (keys, narrow) if len(document.mistakes) == mistakes else None
