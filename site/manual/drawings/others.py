"""The figures of the lessons on kernels other than the matrix product."""

from itertools import accumulate, product

import numpy as np

from manual.drawings.canvas import Panel
from manual.drawings.grid import Axis, Cell, grid
from warpwright.runtime import nibbles

# The rows of a small sparse matrix, as column and value.
_SPARSE: list[dict[int, int]] = [{0: 5, 3: 2}, {}, {0: 1, 1: 4, 2: 3, 3: 8, 4: 6, 5: 2}, {1: 7}, {2: 9, 5: 1}]


def butterfly() -> Panel:
    panel, values = Panel("Eight lanes add up their values", 212), [3, 1, 4, 1, 5, 9, 2, 6]

    def x(lane: int) -> float:
        return 74 + 37 * lane

    panel.text(x(0) + 130, 8, "lane", style="faint")
    for level, distance in enumerate((4, 2, 1, 0)):
        top = 34 + 51 * level
        for lane, value in enumerate(values):
            panel.box(x(lane) - 14, top, 28, 22, "plain" if distance else 2, str(value))
            if distance:
                panel.lines([[(x(lane ^ distance), top + 22), (x(lane), top + 51)]], "line" if lane == 0 else "rule")
                panel.lines([[(x(lane), top + 22), (x(lane), top + 51)]], "line" if lane == 0 else "rule")
        if distance:
            panel.text(2, top + 36, f"XOR {distance}", "start", "faint")
        values = [value + values[lane ^ distance] for lane, value in enumerate(values)]
    for lane in range(8):
        panel.text(x(lane), 25, str(lane), style="faint")
    return panel


def row_owners(title: str, lanes_along_row: bool, width: int = 1) -> Panel:
    """What a warp of four lanes asks for in its first two loads, of `width` elements for each lane."""
    if lanes_along_row:
        cells = [Cell(0, (4 * turn + i) * width, turn, str(i), columns=width) for turn in range(2) for i in range(4)]
    else:
        cells = [Cell(i, turn, turn, str(i)) for turn in range(2) for i in range(4)]
    return grid(title, Axis("row", 4), Axis("column", 16, 4), cells, {"first load": 0, "second load": 1})


def column_owners() -> list[Panel]:
    """Which block takes each row and which thread each column, and the totals that the blocks leave."""
    legend, across = {"block 0": 0, "block 1": 1}, Axis("column", 16, 4)

    def cells(rows: int) -> list[Cell]:
        return [Cell(row, 2 * pack, row % 2, str(pack % 4), columns=2) for row in range(rows) for pack in range(8)]

    return [
        grid("x, dy and dx", Axis("row", 6), across, cells(6), legend),
        grid("The totals, which a second kernel adds up", Axis("block", 2), across, cells(2), legend),
    ]


def windows() -> list[Panel]:
    """A 3 x 4 image of one channel, and its 2 x 2 windows as the rows of a matrix."""
    names = ["abcd", "efgh", "ijkl"]
    image = [Cell(y, x, 4 * y + x, names[y][x]) for y in range(3) for x in range(4)]
    rows = [
        Cell(pixel, tap, 4 * (y + down) + x + across, names[y + down][x + across])
        for pixel, (y, x) in enumerate(product(range(2), range(3)))
        for tap, (down, across) in enumerate(product(range(2), range(2)))
    ]
    return [
        grid("The image", Axis("y", 3), Axis("x", 4), [*image, Cell(1, 1, "outline", rows=2, columns=2)]),
        grid(
            "Its windows as rows",
            Axis("pixel of the result", 6),
            Axis("tap", 4),
            [*rows, Cell(4, 0, "outline", columns=4)],
        ),
    ]


def strips_of_groups() -> Panel:
    """Twelve rows in four groups, and the strips of four rows that cover them."""
    ends, height = [5, 5, 7, 12], 4
    ranges = enumerate(zip([0, *ends], ends, strict=False))
    strips = [(group, top, end) for group, (begin, end) in ranges for top in range(begin, end, height)]
    cells = [
        Cell(strip, row, group if row < end else "plain")
        for strip, (group, top, end) in enumerate(strips)
        for row in range(top, min(top + height, ends[-1]))
    ]
    legend = {f"group {group}": group for group, _, _ in strips}
    return grid("The rows that each strip loads", Axis("strip", len(strips)), Axis("row", ends[-1]), cells, legend)


def packed_words() -> Panel:
    """Read from the packed format itself."""
    words = [nibbles.pack(np.eye(nibbles.DEPTH, 1, -k, np.int8)).view("<u4").ravel()[::4] for k in range(32)]
    cells = [
        Cell(lane, nibble, nibble % 4, str(k))
        for k, lane, nibble in product(range(32), range(4), range(8))
        if words[k][lane] >> 4 * nibble & 1
    ]
    return grid("The packed weights of one column", Axis("lane", 4), Axis("bits", 8, scale=4), cells, widest=34)


def csr_arrays() -> list[Panel]:
    entries = [(row, column, value) for row, each in enumerate(_SPARSE) for column, value in each.items()]
    dense = [Cell(row, column, row, str(value)) for row, column, value in entries]
    arrays = [Cell(0, i, row, str(value)) for i, (row, _, value) in enumerate(entries)]
    arrays += [Cell(1, i, row, str(column)) for i, (row, column, _) in enumerate(entries)]
    starts = enumerate(accumulate(map(len, _SPARSE), initial=0))
    arrays += [Cell(2, row, row if row < len(_SPARSE) else "plain", str(start)) for row, start in starts]
    names = Axis("", 3, {0: "data", 1: "indices", 2: "indptr"})
    return [
        grid("The matrix", Axis("row", len(_SPARSE)), Axis("column", 6), dense),
        grid("Its three arrays", names, Axis("index", len(entries)), arrays),
    ]


def merge_path() -> Panel:
    steps = []
    for (row, entries), first in zip(enumerate(_SPARSE), accumulate(map(len, _SPARSE), initial=0), strict=False):
        steps += [*((row, str(first + i)) for i in range(len(entries))), (row, "■")]
    cells = [Cell(row, step, step // 4, words) for step, (row, words) in enumerate(steps)]
    axes = Axis("row", len(_SPARSE)), Axis("step of the path", len(steps), 2, heavy=4)
    return grid("Entries by number, and ■ for a row's end", *axes, cells, {f"thread {i}": i for i in range(4)}, 22)


def tiled_triangle() -> Panel:
    cells = [Cell(row, column, int(row == column)) for row in range(4) for column in range(row + 1)]
    axes = Axis("row", 4, scale=64), Axis("column", 4, scale=64)
    legend = {"a matrix product": 0, "a small triangle": 1}
    return grid("A, in tiles of 64 x 64", *axes, [*cells, Cell(2, 0, "outline", columns=3)], legend, widest=40)
