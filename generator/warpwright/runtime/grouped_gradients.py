"""The backward pass of a grouped product. Like the forward pass, it never brings the ends to the host."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from warpwright.runtime.arrays import Library
from warpwright.runtime.gradients import Backward, Like, Pass

if TYPE_CHECKING:
    from warpwright.runtime.calls import Function

LAST_END = ":last end"  # the source of a scalar: how many rows lie in groups

_FOR_EACH_GROUP = ("groups", "n")


class GroupedBackward(Backward):
    """`outer` gives the gradient of each group's matrix, and `total` adds up rows that stand for the same one."""

    _always_kept = ("ends", "gather")

    def __init__(
        self,
        function: "Function[..., Any]",
        of: Sequence[str],
        passes: Sequence[Pass],
        outer: "Function[..., Any]",
        total: "Function[..., Any]",
        saving: "Function[..., Any] | None" = None,
        product: "Function[..., Any] | None" = None,
        adding: "Function[..., Any] | None" = None,
    ) -> None:
        super().__init__(function, of, passes, saving, product, adding)
        self._outer, self._total = outer, total
        self._masks = any(LAST_END in each.reads.values() for each in passes)

    def _of_call(self, library: Library, given: Mapping[str, Any], likes: Mapping[str, Like]) -> dict[str, Any]:
        last = {LAST_END: given["ends"].max().reshape(1)} if self._masks else {}
        return super()._of_call(library, given, likes) | last

    def _rows_shape(
        self, library: Library, given: Mapping[str, Any], likes: Mapping[str, Like], axis: int | None
    ) -> Sequence[int]:
        return [(likes["a"] if given["gather"] is None else given["gather"]).shape[0], likes["b"].shape[-1]]

    def _as_rows(
        self, library: Library, source: str, given: Mapping[str, Any], likes: Mapping[str, Like], axis: int | None
    ) -> Any:
        """A row belongs to the first group that ends after it."""
        if given[source] is None or source not in self._arguments or self._arguments[source].axes != _FOR_EACH_GROUP:
            return given[source]
        rows = _counted(library, given["ends"], self._rows_shape(library, given, likes, axis)[0])
        return given[source][library.converted(given["ends"] > rows[:, None], library.functions.int8).argmax(1)]

    def _of_operands(
        self,
        library: Library,
        found: Mapping[str, Any],
        kept: Mapping[str, Any],
        likes: Mapping[str, Like],
        wanted: Sequence[str],
        backend: str | None,
    ) -> dict[str, Any]:
        """Also of the inputs that have a row for each group."""
        gather, call, gradients = kept["gather"], {"ends": kept["ends"], "backend": backend}, dict[str, Any]()
        for name, sums in zip(self._operands[1:], self._sums, strict=True):
            if sums in found and "a" in wanted:
                gradients["a"] = self._multiply(found[sums], kept[name].swapaxes(-1, -2), gradients.get("a"), **call)
            if sums not in found or name not in wanted:
                continue
            if likes[name].strides[-2] < likes[name].strides[-1]:  # as in `w.mT`, whose gradient should lie as w does
                gradients[name] = self._outer(found[sums], kept["a"], b_gather=gather, **call).swapaxes(-1, -2)
            else:
                gradients[name] = self._outer(kept["a"], found[sums], a_gather=gather, **call)
        if gather is not None and "a" in gradients:
            order, ends = _readers(library, gather, likes["a"].shape[0])
            gradients["a"] = self._total(gradients["a"], ends=ends, gather=order, backend=backend)
        for name in wanted:
            if name in found and self._arguments[name].axes == _FOR_EACH_GROUP:
                gradients[name] = self._total(found[name], **call)
        return gradients


def _counted(library: Library, beside: Any, count: int) -> Any:
    """The numbers from 0 up to `count`, on an array's device."""
    return library.functions.ones_like(library.empty_beside(beside, [count], library.functions.int64)).cumsum(0) - 1


def _readers(library: Library, gather: Any, rows: int) -> tuple[Any, Any]:
    """The places of `gather` in groups, one for each row that they may name, and the ends of those groups.

    No two keys of the sort are equal, so every library gives the same order.
    """
    functions, count = library.functions, gather.shape[0]
    named = functions.where((gather >= 0) & (gather < rows), library.converted(gather, functions.int64), rows)
    keys = named * count + _counted(library, gather, count)
    order = functions.argsort(keys)
    ends = functions.searchsorted(keys[order], (_counted(library, gather, rows) + 1) * count)
    return order, library.converted(ends, functions.int32)
