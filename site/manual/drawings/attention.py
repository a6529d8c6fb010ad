"""Figures for the lessons on attention."""

from manual.drawings.canvas import Panel
from manual.drawings.grid import Axis, Cell, grid


def mask_of(title: str, window: int) -> Panel:
    """Eight queries, each of which sees so many keys up to its own."""
    cells = [Cell(row, col, 0) for row in range(8) for col in range(max(0, row - window + 1), row + 1)]
    return grid(title, Axis("query", 8), Axis("key", 8), cells, {"seen": 0})


def tiles_of_keys() -> Panel:
    """Queries 10 to 13 with a window of 7, whose keys run from 4 to 13."""
    seen = [Cell(i, col, (13 - col) // 4) for i in range(4) for col in range(4 + i, 11 + i)]
    frames = [Cell(0, 10 - 4 * step, "outline", rows=4, columns=4) for step in range(3)]
    queries = Axis("query", 4, {i: str(10 + i) for i in range(4)})
    legend = {f"step {step}": step for step in range(3)}
    return grid("The keys that each query sees", queries, Axis("key", 16, 2), seen + frames, legend)


def strips(title: str, of_keys: bool) -> Panel:
    """The tiles under a causal mask, coloured by the block that owns them."""
    cells = [Cell(row, col, col if of_keys else row) for row in range(4) for col in range(row + 1)]
    legend = {f"block {block}": block for block in range(4)}
    return grid(title, Axis("tile of queries", 4), Axis("tile of keys", 4), cells, legend)
