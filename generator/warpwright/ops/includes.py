"""The headers that a kernel needs because of what its function's formula and arguments use."""

import re
from collections.abc import Iterable

from warpwright.expr.primitives import FUNCTIONS_HEADER, header_of
from warpwright.model.function import Function
from warpwright.runtime.dtypes import DTYPES

_INCLUDE = re.compile(r"(?m)(?:^#include <(?:warpwright/|cuda_).*>\n)+")
# The types and functions that only some formulas need, which the code itself gives away.
_OF_TYPES = {
    "functions::minimum(": FUNCTIONS_HEADER,  # a mask's bounds may need these two, though its formula does not
    "functions::maximum(": FUNCTIONS_HEADER,
    "Rescaled<": "warpwright/rescaled.cuh",
    "SizedTensor<": "warpwright/table.cuh",
    "EitherTensor<": "warpwright/either.cuh",
    "Gathered<": "warpwright/gathering.cuh",
    "DirectReader<": "warpwright/hopper/direct.cuh",
    "DirectWriter<": "warpwright/hopper/direct.cuh",
    "WholeReader<": "warpwright/hopper/whole_reader.cuh",
    "WholeWriter<": "warpwright/hopper/whole_writer.cuh",
}


def formula_headers(function: Function) -> list[str]:
    """Those for its functions, casts and types, beyond the ones that every kernel of its op includes."""
    rules = [rule for each in function.having("input", "output") for rule in (each.dtype, each.also) if rule in DTYPES]
    return sorted({*map(header_of, function.nodes), *(DTYPES[str(rule)].header for rule in rules)} - {""})


def with_includes(text: str, function: Function) -> str:
    """A kernel's text, with the headers that it lacks sorted in among its last block of includes."""
    code = re.sub(r"//.*", "", text)
    wanted = [*formula_headers(function), *(header for word, header in _OF_TYPES.items() if word in code)]
    if not (missing := [line for line in _lines(set(wanted)) if line not in text]):
        return text
    *_, block = _INCLUDE.finditer(text)
    return text[: block.start()] + "".join(sorted(block[0].splitlines(True) + missing)) + text[block.end() :]


def _lines(headers: Iterable[str]) -> list[str]:
    return [f"#include <{header}>\n" for header in headers]
