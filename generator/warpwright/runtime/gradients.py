"""Runs a function's backward pass, as calls of the functions that were derived from its formula.

The same code serves NumPy, CuPy and PyTorch, whose compiler traces it. So it reads only shapes, and never data.
"""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from warpwright.runtime.arrays import Library
from warpwright.runtime.signature import Parameter

if TYPE_CHECKING:
    from warpwright.runtime.calls import Function

NO_GRADIENT = (
    "{} has no gradient. Add `gradients: true` to its spec, or detach its inputs or its result. "
    "A backward pass has none of its own, so there are no second derivatives."
)
SHAPE = ":shape"
_SUMS = ("acc", "acc2")


def is_smooth(parameter: Parameter) -> bool:
    """Whether an argument or a result has a type that can have a gradient."""
    return parameter.dtype in ("T", "stored", "sum", "f64", "f32", "f16", "bf16")


class Pass(NamedTuple):
    """A function that differentiates the formula. One that only hands its gradient on needs none.

    `reads` gives the source of each of its arguments. That is an argument or a result of the forward call, a saved sum
    (`acc`, `lse`), the size `k`, "d:" and a result for that result's gradient, or ":shape" for an array whose values
    do not matter. `gives` has the source of each gradient, which is one of its own results or a result's gradient.
    """

    function: "Function[..., Any] | None"
    reads: Mapping[str, str]
    gives: Mapping[str, str]


class Needs(NamedTuple):
    """What the gradients of some arguments need of a call."""

    wanted: tuple[str, ...]
    step: Pass
    kept: tuple[str, ...]  # the values that the backward pass reads
    places: tuple[int, ...]  # where those lie among the call's arguments and results
    scalars: tuple[int, ...]  # which of the kept values may be numbers
    described: tuple[int, ...]  # the places of the arguments that need a Like
    rough: tuple[int, ...]  # the results that have no gradient


class Like(NamedTuple):
    """All that the backward pass needs to know of an argument whose values it does not read."""

    shape: Sequence[int]
    dtype: Any
    strides: Sequence[int]


class Backward:
    """Gives `function` a backward pass for the arguments `of`.

    The first of `passes` gives every gradient, and a second leaves out some that are often not wanted. For a product,
    `saving` is the function with its sums as further results, and `product` multiplies their gradients. `adding`
    does so for a dual product's second sum, and adds the first's share. Attention's passes give the operands' gradients
    themselves, and its `saving` also returns the log-sum-exp.
    """

    _always_kept: tuple[str, ...] = ()

    def __init__(
        self,
        function: "Function[..., Any]",
        of: Sequence[str],
        passes: Sequence[Pass],
        saving: "Function[..., Any] | None" = None,
        product: "Function[..., Any] | None" = None,
        adding: "Function[..., Any] | None" = None,
    ) -> None:
        self._adding = adding or product
        self.of, self.saving, self._passes, self._product = tuple(of), saving, passes, product
        parameters, self._takes_axis = function.signature.parameters, bool(function.signature.axis)
        self._arguments = {each.name: each for each in parameters if each.role != "output"}
        self.results = [each.name for each in parameters if each.role == "output"]
        self.smooth = [is_smooth(each) for each in parameters if each.role == "output"]
        self._operands = [each.name for each in parameters if each.role == "operand"]
        self._is_product = len(self._operands) > 1 and self._operands[0] not in passes[0].gives
        self._sums = _SUMS[: len(self._operands) - 1] if self._is_product else ("lse",) * bool(saving)
        self._of_vector = self._is_product and len(parameters[1].axes) == 1
        self._needs: dict[tuple[tuple[bool, ...], bool], Needs] = {}
        function.backward = self
        if saving:
            saving.backward = self

    def needs(self, asked: tuple[bool, ...], has_sums: bool) -> Needs:
        """`asked` says which arguments want a gradient. A call that saved no sums keeps all that makes them."""
        if known := self._needs.get((asked, has_sums)):
            return known
        wanted = tuple(name for name, wants in zip(self._arguments, asked, strict=True) if wants and name in self.of)
        step = self._passes[0 if {*wanted} & {*self._passes[0].gives} - {*self._passes[-1].gives} else -1]
        needed = {*step.reads.values(), *self._always_kept}
        if self._is_product:
            first, *factors = self._operands
            needed |= {*factors} if first in wanted else set()
            needed |= {first} if any(each in wanted for each in factors) else set()
        needed |= {*self._arguments} if needed.intersection(self._sums) and not has_sums else set()
        names = [*self._arguments, *self.results, *self._sums * has_sums]
        kept = {name: place for place, name in enumerate(names) if name in needed}
        scalars = (
            i for i, name in enumerate(kept) if name in self._arguments and self._arguments[name].role == "scalar"
        )
        described = (place for place, wants in enumerate(asked) if wants or place < len(self._operands))
        rough = (place for place, smooth in enumerate(self.smooth) if not smooth)
        needs = Needs(wanted, step, (*kept,), (*kept.values(),), (*scalars,), (*described,), (*rough,))
        return self._needs.setdefault((asked, has_sums), needs)

    def run(
        self,
        library: Library,
        needs: Needs,
        kept: Sequence[Any],
        described: Sequence[tuple[Any, ...] | None],
        gradients: Sequence[Any],
        axis: int | None,
        backend: str | None,
    ) -> dict[str, Any]:
        """The wanted gradients, given those of the results. One that is 0 whatever the values is left out.

        `described` has the fields of a Like at the places that `needs` names.
        """
        (function, reads, gives), first = needs.step, self._operands[0]
        likes = {name: Like(*each) for name, each in zip(self._arguments, described, strict=True) if each}
        given = dict(zip(needs.kept, kept, strict=True))
        given |= {f"d:{name}": each for name, each in zip(self.results, gradients, strict=False)}
        if self._is_product:
            given = self._of_call(library, given, likes) | given
        if self.saving and any(source in self._sums and source not in given for source in reads.values()):
            again = self.saving(**{name: given[name] for name in self._arguments}, backend=backend)
            given |= zip(self._sums, again[len(self.results) :], strict=False)
        for name in ("out", "lse") if "saved_lse" in reads else ():  # attention's pass has no optional arguments
            if given.get(f"d:{name}", ()) is None:
                given[f"d:{name}"] = library.functions.zeros_like(given[name])
        if SHAPE in reads.values():
            some = next(each for each in gradients if each is not None)
            given[SHAPE] = library.empty_beside(some, self._rows_shape(library, given, likes, axis), likes[first].dtype)

        found = {name: given[source] for name, source in gives.items() if source.startswith("d:")}
        if function and any(name not in found for name in gives if name in needs.wanted or name in _SUMS):
            rows = {name: self._as_rows(library, source, given, likes, axis) for name, source in reads.items()}
            results = function(**rows, backend=backend)
            results = results if isinstance(results, tuple) else (results,)
            outputs = [each.name for each in function.signature.parameters[-len(results) :]]
            found |= {name: results[outputs.index(source)] for name, source in gives.items() if name not in found}

        if self._takes_axis:
            whole = [name for name in found if self._arguments[name].axes]
            found |= {name: _from_rows(library, found[name], likes[first].shape, axis) for name in whole}
        if self._is_product:
            found |= self._of_operands(library, found, given, likes, needs.wanted, backend)
        for name in (name for name in needs.wanted if name in found and self._is_for_columns(name)):
            if any(size != 1 for size in likes[name].shape[:-1]):
                has = f"{name} has shape {tuple(likes[name].shape)}"
                raise ValueError(f"{has}; its gradient adds up all the rows, so it must be one vector for them all")
        return {name: _summed_to(library, found[name], likes[name]) for name in needs.wanted if name in found}

    def _of_call(self, library: Library, given: Mapping[str, Any], likes: Mapping[str, Like]) -> dict[str, Any]:
        """What a product's passes may read that is no argument."""
        return {"k": likes[self._operands[0]].shape[-1]}

    def _is_for_columns(self, name: str) -> bool:
        parameter = self._arguments[name]
        return parameter.role == "input" and parameter.axes == ("n",) and (parameter.shared or self._is_product)

    def _rows_shape(
        self, library: Library, given: Mapping[str, Any], likes: Mapping[str, Like], axis: int | None
    ) -> Sequence[int]:
        """That of the elements which the formula ran over."""
        shape = [*likes[self._operands[0]].shape]
        if self._is_product:
            second = likes[self._operands[1]].shape
            leading = library.functions.broadcast_shapes(shape[:-2], second[: -1 if self._of_vector else -2])
            return [*leading, shape[-2], *([] if self._of_vector else [second[-1]])]
        if self._takes_axis and axis is None:
            return [_product_of(shape)]
        along = shape.pop(-1 if axis is None else axis)
        return [*shape, along]

    def _as_rows(
        self, library: Library, source: str, given: Mapping[str, Any], likes: Mapping[str, Like], axis: int | None
    ) -> Any:
        """An array as a function of `op: rows` takes it."""
        parameter, value = self._arguments.get(source), given[source]
        if parameter is None or parameter.role == "scalar" or value is None:
            return value
        if self._takes_axis:
            value = library.functions.broadcast_to(value, likes[self._operands[0]].shape)
            return value.reshape(-1) if axis is None else library.functions.moveaxis(value, axis, -1)
        if self._is_product and "m" not in parameter.axes and (split := value.ndim - len(parameter.axes)):
            return value[(*[slice(None)] * split, None)]  # its leading axes come before the matrices' rows
        return value

    def _of_operands(
        self,
        library: Library,
        found: Mapping[str, Any],
        kept: Mapping[str, Any],
        likes: Mapping[str, Like],
        wanted: Sequence[str],
        backend: str | None,
    ) -> dict[str, Any]:
        """From the gradients of the sums. A vector takes part as a matrix of one column."""
        (first, *factors), gradients = self._operands, dict[str, Any]()

        for name, sums in ((name, sums) for name, sums in zip(factors, _SUMS, strict=False) if sums in found):
            d = found[sums][..., None] if self._of_vector else found[sums]
            if first in wanted:
                turned = kept[name][..., None, :] if self._of_vector else kept[name].swapaxes(-1, -2)
                gradients[first] = self._multiply(d, turned, gradients.get(first), backend=backend)
            if name in wanted:
                a, (shape, _, strides) = kept[first], likes[name]
                if len(shape) == len(self._arguments[name].axes) and d.ndim > 2:  # one matrix serves all the batch
                    a = library.functions.broadcast_to(a, (*d.shape[:-1], a.shape[-1]))
                    a, d = _as_matrix(a), _as_matrix(d)
                if self._of_vector:
                    gradients[name] = self._multiply(d.swapaxes(-1, -2), a, backend=backend)[..., 0, :]
                elif strides[-2] < strides[-1]:  # as in a linear layer's `w.T`, whose gradient should lie as w does
                    gradients[name] = self._multiply(d.swapaxes(-1, -2), a, backend=backend).swapaxes(-1, -2)
                else:
                    gradients[name] = self._multiply(a.swapaxes(-1, -2), d, backend=backend)
        return gradients

    def _multiply(self, left: Any, right: Any, addend: Any = None, **keywords: Any) -> Any:
        assert self._product and self._adding
        if addend is None:
            return self._product(left, right, **keywords)
        return self._adding(left, right, c=addend, **keywords)


def _product_of(sizes: Sequence[int]) -> int:
    """math.prod would turn symbolic sizes into numbers."""
    return functools.reduce(operator.mul, sizes, 1)


def _as_matrix(array: Any) -> Any:
    return array.reshape(_product_of(array.shape[:-1]), array.shape[-1])


def _from_rows(library: Library, array: Any, shape: Sequence[int], axis: int | None) -> Any:
    return array.reshape(shape) if axis is None else library.functions.moveaxis(array, -1, axis)


def _summed_to(library: Library, gradient: Any, like: Like) -> Any:
    """An argument that was broadcast gets the sum over its copies, which is added up in 32 bits or more."""
    extra = gradient.ndim - len(like.shape)
    sizes = (*[1] * extra, *like.shape)[max(-extra, 0) :]
    if axes := tuple(axis for axis, size in enumerate(sizes) if size == 1 and gradient.shape[axis] != 1):
        wide = gradient.dtype if gradient.itemsize > 2 else library.functions.float32
        gradient = library.converted(gradient, wide).sum(axis=axes, keepdims=True)
    return library.converted(gradient if extra == 0 else gradient.reshape(like.shape), like.dtype)
