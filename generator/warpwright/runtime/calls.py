"""A generated function, which keeps a plan for each combination of shapes, strides and alignments that it meets."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from warpwright.runtime import backends, nibbles
from warpwright.runtime.arguments import Call, with_handle
from warpwright.runtime.arrays import Library
from warpwright.runtime.axis import checked
from warpwright.runtime.checks import bind
from warpwright.runtime.dispatch import INVARIANT, Entrant, Variant
from warpwright.runtime.forks import NO_FORK
from warpwright.runtime.gradients import Backward
from warpwright.runtime.libraries import library_for, library_of, pytorch
from warpwright.runtime.options import Option
from warpwright.runtime.plans import Plan, layouts_of
from warpwright.runtime.problem import Problem
from warpwright.runtime.pullback import Pullback, vjp
from warpwright.runtime.signature import Layout, Signature

P = ParamSpec("P")
R = TypeVar("R")

_REMEMBERED_PLANS = 4096


class Function(Generic[P, R]):
    """What a generated package exports. Calling it runs the function; `plan` tells what a call would do."""

    __name__: str
    backward: Backward | None = None
    pack_format = nibbles.FORMAT
    """The number of the layout that `pack` writes, and that the kernels read."""

    def __init__(
        self,
        gather: Callable[P, Call[R]],
        signature: Signature,
        variants: Sequence[Variant],
        reference: backends.Reference,
    ) -> None:
        functools.update_wrapper(self, gather)
        self.signature = signature
        self.reference = reference
        self.variants = tuple(variant.name for variant in variants)
        self._gather = gather
        self.implementations = variants
        self._outputs = sum(parameter.role == "output" for parameter in signature.parameters)
        self._plans: dict[tuple[Any, ...], Plan[P, R]] = {}
        self._latest: str | None = None  # the variant of the latest new plan

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.make(self._gather(*args, **kwargs))

    def vjp(self, /, *args: P.args, **kwargs: P.kwargs) -> tuple[R, Pullback]:
        """The call's result, and a function that turns the result's gradient into a dict of the arguments' gradients.

        The spec needs `gradients`. For several results, that function takes a tuple, in which None stands for zeros.
        """
        return vjp(self, with_handle(self._gather(*args, **kwargs)))

    def make(self, call: Call[R]) -> R:
        """Makes a call whose arguments are gathered already."""
        if call.handle is not None:
            call = with_handle(call)
        if hasattr(call.values[0], "is_cuda"):  # torch.compile can trace this test for a tensor
            return pytorch().make(self, call)  # type: ignore[no-any-return]
        return self.run(call)

    def run(self, call: Call[R]) -> R:
        """Makes such a call directly, without PyTorch's dispatcher."""
        values, slots, key = self._describe(call)
        plan = self._plans.get(key) or self._make_plan(key)
        if call.handle is not None:
            plan = self._autotuned(plan, key, call, slots)
        return plan._run(call, values, slots)

    def pack(self, values: Any, format: int = nibbles.FORMAT) -> Any:
        """An int8 [k, n] array of values from -8 to 7, as this function's `i4` operand. Store `pack_format` with it."""
        self._require_packed()
        return nibbles.pack(values, format)

    def unpack(self, packed: Any, k: int, format: int = nibbles.FORMAT) -> Any:
        """The int8 [k, n] values that `pack` was given."""
        self._require_packed()
        return nibbles.unpack(packed, k, format)

    def _require_packed(self) -> None:
        if all(each.axes != nibbles.AXES for each in self.signature.parameters):
            raise TypeError(f"{self.__name__} has no operand of i4, so it takes its arrays as they are")

    def with_variants(self, variants: Sequence[Variant]) -> "Function[P, R]":
        """The same function with other implementations, such as one that is left a single candidate."""
        return Function(self._gather, self.signature, variants, self.reference)

    def torch_op(self) -> Any:
        """Registers the function with PyTorch, as a traced or compiled call does by itself, and returns the op."""
        return pytorch().operator_of(self)

    def plan(self, /, *args: P.args, **kwargs: P.kwargs) -> Plan[P, R]:
        """What a call with these arguments would do. Nothing is compiled or launched."""
        call = with_handle(self._gather(*args, **kwargs))
        key = self._describe(call)[2]
        return self._autotuned(self._plans.get(key) or self._make_plan(key), key, call, None)

    def problem(self, /, *args: P.args, **kwargs: P.kwargs) -> tuple[Problem, list[Any]]:
        """The checked sizes of a call, and its values in the order of the signature."""
        values, _, key = self._describe(self._gather(*args, **kwargs))
        return bind(self.signature, layouts_of(key[1]), *key[-2:]), values

    def __repr__(self) -> str:
        return f"<warpwright function {self.__name__}: {', '.join(self.variants)}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _describe(self, call: Call[R]) -> tuple[list[Any], list[float], tuple[Any, ...]]:
        """The call's values, their addresses, and the key of its plan."""
        first, out = call.values[0], call.out
        library = library_of(type(first)) or library_for(first)  # type: ignore[arg-type]
        if library is None:
            raise TypeError(f"{self.signature.parameters[0].name} is a {type(first).__name__}; expected an array")
        if self._outputs == 1 or out is None:
            values = [*call.values, *[out] * self._outputs]
        elif isinstance(out, tuple | list) and len(out) == self._outputs:
            values = [*call.values, *out]
        else:
            raise TypeError(f"out must be a tuple of {self._outputs} arrays")
        slots, given = library.describe(self.signature.parameters, values, call.stream)
        limit = None if call.workspace is None else _workspace_size(library, call.workspace, given[0][4])
        axis = call.axis if type(call.axis) is int else checked(call.axis)
        settings = call.options and tuple(map(Option.checked, self.signature.options, call.options))
        return values, slots, (library, given, call.variant, call.backend, limit, axis, settings)

    def _autotuned(
        self, usual: Plan[P, R], key: tuple[Any, ...], call: Call[R], slots: list[float] | None
    ) -> Plan[P, R]:
        """The plan of the handle's winner. With `slots`, the variants are timed if it has none yet."""
        handle = call.handle
        if handle is None or not handle.autotune or call.variant is not None:
            return usual
        library, given, _, *options = key
        find = None if slots is None else functools.partial(usual._race, handle, call.stream, slots)
        # Layouts include outputs that are yet to be allocated, so passing `out` does not make a new shape.
        key = (library, given, handle.winner((self, usual._layouts, *options), find), *options)
        return self._plans.get(key) or self._make_plan(key)

    def _make_plan(self, key: tuple[Any, ...]) -> Plan[P, R]:
        library, given, variant, backend, limit, axis, settings = key
        if not isinstance(variant, Entrant) and variant not in (None, INVARIANT, *self.variants):
            raise ValueError(f"variant is {variant!r}; {self.__name__} has {', '.join(self.variants)}")
        device = given[0][4]
        executor: backends.Executor
        with NO_FORK:  # a back end's first plan imports it, under Python's locks
            problem = bind(self.signature, layouts_of(given), axis, settings)
            choice = self.implementations, problem, variant, limit, self._latest
            match backends.resolve_name(backend, device):
                case "cuda":
                    executor = backends.OnGpu(*choice, library, device)
                case "emulator":
                    executor = backends.Emulated(*choice)
                case _:
                    executor = backends.OnHost(self.reference, problem)
        self._latest = executor.variant
        if len(self._plans) >= _REMEMBERED_PLANS:
            self._plans.clear()
        plan = self._plans[key] = Plan(self, problem, executor, key)
        return plan


def _workspace_size(library: Library, workspace: Any, device: int) -> int:
    if not isinstance(workspace, library.array_type):
        raise TypeError(f"workspace is a {type(workspace).__name__}; expected a {library.name} array")
    layout = Layout(*library.read(workspace)[1])
    size = math.prod(layout.shape) * layout.dtype.itemsize
    if size and (layout.extent() != (0, size) or layout.misalignment or layout.device != device):
        raise ValueError("workspace must be contiguous, start on a multiple of 16 bytes, and be on the arrays' device")
    return size


def function(
    signature: Signature, variants: Sequence[Variant], reference: backends.Reference
) -> Callable[[Callable[P, Call[R]]], Function[P, R]]:
    """Turns a `def` that gathers a call's arguments into the function itself."""
    return lambda gather: Function(gather, signature, variants, reference)
