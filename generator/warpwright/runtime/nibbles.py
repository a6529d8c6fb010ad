"""The layout of 4-bit weights. Users store arrays in it, so it has a number, and a released one never changes.

Format 1 is an array of bytes with the shape [k / 128, n, 64], with k rounded up. For one column and one block of K, the
value at 32 * word + 8 * pair + 2 * lane + second is in the byte 16 * lane + 4 * word + 2 * second + pair // 2. An odd
pair has the upper half of the byte. What is stored is the value plus 8.

So the 16 bytes that one lane of a warp loads are just those that its MMAs need, and a tile's block is contiguous.
"""

from typing import Any

from warpwright.runtime.libraries import library_for

FORMAT = 1
DEPTH = 128
AXES = (f"k/{DEPTH}", "n", f"{DEPTH // 2}")

_BIAS = 8
_IN_ORDER_OF_K = (4, 2, 2, 4, 2)  # word, pair // 2, pair % 2, lane, second
_FROM, _TO = (1, 2, 3, 4, 5, 6), (3, 5, 6, 2, 4, 1)  # the places of those and of the column, before and after


def pack(values: Any, format: int = FORMAT) -> Any:
    """An int8 [k, n] array of values from -8 to 7, as the packed operand. The result is of the same library."""
    library = _library_of(values, "values", format)
    functions = library.functions
    if values.dtype != functions.int8:
        raise TypeError(f"values has dtype {values.dtype}; expected int8")
    if values.ndim != 2:
        raise ValueError(f"values has shape {tuple(values.shape)}; expected [k, n]")
    (k, n), blocks = values.shape, -(-values.shape[0] // DEPTH)
    least, most = (int(values.min()), int(values.max())) if k and n else (0, 0)
    if least < -_BIAS or most >= _BIAS:
        has = f"values has numbers from {least} to {most}"
        raise ValueError(f"{has}; 4 bits hold -8 to 7. Subtract 8 from unsigned values, and from their zero points")
    padded = library.empty_beside(values, [blocks * DEPTH, n], functions.uint8)
    padded[:k], padded[k:] = library.converted(values + _BIAS, functions.uint8), _BIAS
    nibbles = functions.moveaxis(padded.reshape(blocks, *_IN_ORDER_OF_K, n), _FROM, _TO)
    packed = library.empty_beside(values, [blocks, n, DEPTH // 2], functions.uint8)
    packed[...] = (nibbles[..., 0] | nibbles[..., 1] << 4).reshape(packed.shape)
    return packed


def unpack(packed: Any, k: int, format: int = FORMAT) -> Any:
    """The int8 [k, n] values that `pack` was given. Leading axes are kept."""
    library = _library_of(packed, "packed", format)
    functions = library.functions
    if packed.dtype != functions.uint8:
        raise TypeError(f"packed has dtype {packed.dtype}; expected uint8")
    if packed.ndim < 3 or (packed.shape[-3], packed.shape[-1]) != (-(-k // DEPTH), DEPTH // 2):
        raise ValueError(f"packed has shape {tuple(packed.shape)}; expected [{-(-k // DEPTH)}, n, 64] for k = {k}")
    (*leading, blocks, n, _), extra = packed.shape, packed.ndim - 3
    nibbles = functions.stack([packed & 15, packed >> 4], -1).reshape(*leading, blocks, n, 4, 4, 2, 2, 2)
    ordered = functions.moveaxis(nibbles, *(tuple(extra + axis for axis in axes) for axes in (_TO, _FROM)))
    return library.converted(ordered.reshape(*leading, blocks * DEPTH, n)[..., :k, :], functions.int8) - _BIAS


def _library_of(array: Any, name: str, format: int) -> Any:
    if format != FORMAT:
        raise ValueError(f"format is {format}; this Warpwright knows the packed format {FORMAT}")
    if (library := library_for(array)) is None:
        raise TypeError(f"{name} is a {type(array).__name__}; expected an array")
    return library
