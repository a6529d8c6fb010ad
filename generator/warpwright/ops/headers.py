"""The headers that kernels include: those in device/, and the wgmma wrappers, which are printed for each width."""

import functools
import re
import textwrap
from pathlib import Path

from warpwright import device
from warpwright.ops.rendering import WIDTH, render
from warpwright.runtime.dtypes import DTYPES

WGMMA_WIDTHS = range(8, 257, 8)

_WGMMA = re.compile(r"warpwright/ptx/wgmma/(f16|bf16|tf32|e4m3)(?:_n(\d+)(_from_registers)?)?\.cuh")
_OF_BYTES = re.compile(r"warpwright/ptx/wgmma/(?:(i8)_(i8)|(e4m3|e5m2)_(e4m3|e5m2))_n(\d+)\.cuh")


def wgmma_header(dtype: str, width: int | None = None, from_registers: bool = False) -> str:
    """The name under which the wrapper for one type and tile width is included. With no width, it has them all.

    Two 8-bit types are joined by an underscore.
    """
    return f"warpwright/ptx/wgmma/{dtype}{f'_n{width}' if width else ''}{'_from_registers' * from_registers}.cuh"


def names() -> list[str]:
    """The headers in device/, by the names under which they are included."""
    folder = Path(device.__file__).parent
    return sorted(f"warpwright/{path.relative_to(folder).as_posix()}" for path in folder.rglob("*.cuh"))


def exists(name: str) -> bool:
    if match := _OF_BYTES.fullmatch(name):
        return int(match[5]) in WGMMA_WIDTHS and not (match[1] and int(match[5]) % 16)
    match = _WGMMA.fullmatch(name)
    if not match:
        return name in names()
    return int(match[2] or 8) in WGMMA_WIDTHS and (not match[3] or DTYPES[match[1]].itemsize == 2)


@functools.cache
def read(name: str) -> str:
    """The text of a header, by the name under which it is included."""
    if match := _OF_BYTES.fullmatch(name):
        a, b = (DTYPES[each] for each in match.groups()[:4] if each)
        return _wrapper("wgmma_of_bytes.cuh.j2", int(match[5]), "r" if a.integer else "f", a=a, b=b)
    match = _WGMMA.fullmatch(name)
    if not match:
        return device.header(name)
    if not match[2]:
        includes = "".join(f"#include <{wgmma_header(match[1], width)}>\n" for width in WGMMA_WIDTHS)
        return f"// wgmma of every width on {match[1]} operands. sm_90a.\n#pragma once\n\n{includes}"
    return _wrapper("wgmma_wrapper.cuh.j2", int(match[2]), "f", dtype=DTYPES[match[1]], from_registers=bool(match[3]))


def _wrapper(template: str, width: int, constraint: str, **values: object) -> str:
    sums = range(width // 2)
    return render(
        template,
        width=width,
        registers=textwrap.wrap(", ".join(f"%{i}" for i in sums), WIDTH - 20),
        constraints=textwrap.wrap(", ".join(f'"+{constraint}"(sums[{i}])' for i in sums), WIDTH - 10),
        **values,
    )
