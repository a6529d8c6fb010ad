"""What the grouped ops share: the arguments `ends` and `gather`, and the ways in which tests fill them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from warpwright.model.function import Function
from warpwright.ops.base import Case, Op
from warpwright.runtime.math import Values
from warpwright.runtime.signature import Parameter, Signature

Split = Literal["uneven", "sparse", "single", "short", "wild"]

ENDS = Parameter("ends", "input", ("groups",), "i32")
ABOUT_ENDS = "Each group's last row plus one. The host never reads it."
_UNEVENNESS = 4  # the shape of a gamma distribution, whose deviation is then half of its mean


@dataclass(frozen=True)
class GroupedCase(Case):
    """`split` says how the rows fall into groups.

    Half of the "sparse" groups are empty, and one is "single" if it has all the rows. "short" ends leave rows over.
    "wild" ones fall or lie outside, and there some indices do too. Only the index arrays in `given` are passed, and
    those pick from `spare` rows more than they have entries, or fewer.
    """

    split: Split = "uneven"
    given: frozenset[str] = frozenset()
    spare: int = 3

    def __str__(self) -> str:
        return f"{super().__str__()[:-1]}, {', '.join([self.split, *sorted(self.given)])})"

    def size(self, axis: str) -> int:
        """An axis such as "a_rows" is the one that "a_gather" picks from."""
        if not axis.endswith("rows"):
            return super().size(axis)
        count = self.sizes["k" if axis != "rows" else "m"]
        return count + self.spare * (axis.replace("rows", "gather") in self.given)


def gather(axis: str, prefix: str = "") -> Parameter:
    return Parameter(f"{prefix}gather", "input", (axis,), "index", optional=True, indexes=f"{prefix}rows")


def draw_ends(split: Split, groups: int, rows: int, rng: np.random.Generator) -> Values:
    if split == "wild":
        return np.append(rng.integers(-3, rows + 4, max(groups - 2, 0)), [2**31 - 1, -(2**31)])[-groups:]
    shares = rng.gamma(_UNEVENNESS, size=groups)
    if split != "uneven" and split != "short":
        shares[rng.permutation(groups)[: groups // 2 if split == "sparse" else groups - 1]] = 0
    return np.cumsum(rng.multinomial(rows * 2 // 3 if split == "short" else rows, shares / shares.sum()))


class Grouped(Op):
    """An op whose rows come in groups. Its arrays have no leading axes."""

    grouped_axis: ClassVar[str] = "m"

    def signature(self, function: Function) -> Signature:
        return super().signature(function)._replace(batch_axes=0, fold=None, sizes=_sizes_of(self))

    def bench_case(self, function: Function, shape: Sequence[int], layout: str) -> Case:
        return GroupedCase(dict(zip(self.size_names, shape, strict=True)), padded=False, defaults=True)

    def nearest_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        return tuple(max(size, name == "groups") for name, size in zip(self.size_names, shape, strict=True))

    def draw(self, function: Function, case: Case, dtype: str, rng: np.random.Generator) -> dict[str, Any]:
        assert isinstance(case, GroupedCase)
        arguments = super().draw(function, case, dtype, rng)
        ends = draw_ends(case.split, case.sizes["groups"], case.sizes[self.grouped_axis], rng)
        for each in (each for each in function.having("input") if each.indexes):
            arguments.pop(each.name, None)
            if each.name in case.given:
                rows, beyond = case.size(str(each.indexes)), 2 * (case.split == "wild")
                indices = rng.integers(-beyond, rows + beyond, case.shape(each))
                arguments[each.name] = indices.astype(np.int64 if case.shifted else np.int32)
        return arguments | {"ends": ends.astype(np.int32)}

    def gathering(self, case: Case, *names: str) -> Case:
        assert isinstance(case, GroupedCase)
        return replace(case, given=frozenset(names or ["gather"]))


def _sizes_of(op: Op) -> Any:
    """Only where an operand has the axis `groups` is it known this early."""
    return _some_group if any("groups" in each.axes for each in op.operands) else None


def _some_group(sizes: Any) -> None:
    """Refuses a product without groups."""
    sizes.at_least("groups", 1, "matrix in b")
