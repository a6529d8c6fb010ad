"""A function's plan for one combination of shapes, strides and alignments, and how it runs a call."""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar

import numpy as np

from warpwright.runtime import backends
from warpwright.runtime.arguments import Call, with_handle
from warpwright.runtime.arrays import HOST, Library
from warpwright.runtime.checks import bind
from warpwright.runtime.dispatch import INVARIANT, Entrant
from warpwright.runtime.dtypes import resolve
from warpwright.runtime.handle import Handle
from warpwright.runtime.libraries import pytorch
from warpwright.runtime.overlap import OverlapCheck
from warpwright.runtime.problem import Problem
from warpwright.runtime.signature import Layout
from warpwright.runtime.sparse import check_structure
from warpwright.runtime.steps import Step

if TYPE_CHECKING:
    from warpwright.runtime.calls import Function

P = ParamSpec("P")
R = TypeVar("R")

_F32_MAX = float(np.finfo(np.float32).max)


def layouts_of(given: Sequence[Any]) -> list[Any]:
    return [Layout(*entry) if isinstance(entry, tuple) else entry for entry in given]


class Plan(Generic[P, R]):
    """How calls with one set of shapes, strides and alignments are run. Call it as you would the function."""

    def __init__(
        self, function: "Function[P, R]", problem: Problem, executor: backends.Executor, key: tuple[Any, ...]
    ) -> None:
        library: Library = key[0]
        given: tuple[Any, ...] = key[1]
        self.variant: str = executor.variant
        """The variant that runs, or "reference" on the NumPy back end."""
        self.parameters: dict[str, Any] = dict(executor.parameters)
        """What the variant's open parameters were settled to, under the keys that would pin them in a spec."""
        self.workspace_bytes: int = executor.workspace_bytes
        """The device memory needed beyond the outputs."""
        self.copies: tuple[str, ...] = executor.copies
        """The arguments that are packed into the workspace."""
        self.steps: Sequence[Step] = executor.steps
        """The launches, in order."""
        self._function, self._executor, self._library, self._given = function, executor, library, given
        self._key = key
        self._device: int = given[0][4]
        self._axis, self._layouts = problem.axis, problem.layouts
        self._settings = problem.settings
        self._first_output = len(given) - function._outputs
        outputs = list(enumerate(problem.layouts))[self._first_output :]
        self._missing = [(slot, new) for slot, new in outputs if given[slot] is None and isinstance(new, Layout)]
        reordered = problem.signature.follow is not None or problem.signature.interleaves
        self._allocators = [(slot, library.allocator(new, reordered)) for slot, new in self._missing]
        self._supplied = [slot for slot, _ in outputs if given[slot] is not None]
        self._problem = problem
        self._narrow_scalars = [
            slot
            for slot, parameter in enumerate(problem.signature.parameters)
            if given[slot] is float and resolve(parameter.dtype, problem.dtype) == "f32"
        ]

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        call = with_handle(self._function._gather(*args, **kwargs))
        if hasattr(call.values[0], "is_cuda") and pytorch().must_see(call):
            named = self.variant if self.variant in self._function.variants else None
            named = INVARIANT if self._key[2] == INVARIANT else named
            return self._function(*args, **{"variant": named, **kwargs})  # type: ignore[arg-type]
        values, slots, (_, given, variant, _, limit, axis, settings) = self._function._describe(call)
        for parameter, now, planned in zip(self._function.signature.parameters, given, self._given, strict=True):
            if now != planned and not self._is_like_new(parameter.name, now):
                raise ValueError(f"{parameter.name} differs from the plan's in shape, strides, dtype or alignment")
        if axis != self._axis:
            raise ValueError(f"axis is {axis}, but this plan is for axis {self._axis}")
        for (name, planned), setting in zip(self._settings.items(), settings, strict=True):
            if setting != planned:
                raise ValueError(f"{name} is {setting}, but this plan is for {planned}")
        if variant not in (None, self.variant, self._key[2]):
            raise ValueError(f"variant is {variant!r}, but this plan runs {self.variant!r}")
        if limit is not None and limit < self.workspace_bytes:
            raise ValueError(f"workspace has {limit} bytes; this plan needs {self.workspace_bytes}")
        if given != self._given:
            problem = bind(self._function.signature, layouts_of(given), axis, settings)
            key = (self._library, given, *self._key[2:])
            return Plan(self._function, problem, self._executor, key)._run(call, values, slots)
        return self._run(call, values, slots)

    def __repr__(self) -> str:
        return f"Plan(variant={self.variant!r}, workspace_bytes={self.workspace_bytes}, copies={self.copies})"

    def __copy__(self) -> "Plan[P, R]":
        """A plan never changes, so it is its own copy."""
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> "Plan[P, R]":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        saved = ("variant", "parameters", "workspace_bytes", "copies", "_function", "_key")
        return SavedPlan, (), {name: getattr(self, name) for name in saved}

    @functools.cached_property
    def _overlap(self) -> OverlapCheck:
        """Only a call that supplies an output or a workspace needs it."""
        return OverlapCheck(self._problem, self._supplied)

    def _is_like_new(self, name: str, layout: Any) -> bool:
        """Whether this is an `out` laid out exactly as the one that the plan would allocate."""
        parameters = self._function.signature.parameters
        return any(parameters[slot].name == name and layout == new for slot, new in self._missing)

    def _race(self, handle: Handle, stream: Any, slots: list[float]) -> Entrant | None:
        """The fastest variant for these arguments, or None if they cannot be timed now."""
        entrants = self._executor.entrants() if self.steps else {}
        if len(entrants) < 2:
            return next(iter(entrants), None)
        with self._library.using(self._device, stream):
            current = self._library.current_stream(self._device) or 0
            with self._executor.stopwatch(slots, entrants.values(), current) as stopwatch:
                return handle.race(entrants, stopwatch) if stopwatch else None

    def _run(self, call: Call[R], values: list[Any], slots: list[float]) -> R:
        library = self._library
        stream = library.current_stream(self._device)
        if stream is None or call.stream is not None:
            with library.using(self._device, call.stream):
                return self._run(call._replace(stream=None), values, slots)

        if self._supplied:
            self._overlap.outputs(slots)
            for slot in self._supplied:
                if isinstance(values[slot], np.ndarray) and not values[slot].flags.writeable:
                    raise ValueError(f"{self._function.signature.parameters[slot].name} is read-only")
                library.mark_written(values[slot])
        if call.workspace is not None and self.workspace_bytes:
            self._overlap.workspace(slots, library.address(call.workspace), self.workspace_bytes)
        for slot in self._narrow_scalars:
            if _F32_MAX < abs(slots[slot]) < math.inf:
                raise ValueError(f"{self._function.signature.parameters[slot].name} is too large for float32")
        for slot, allocate in self._allocators:
            values[slot] = new = allocate()
            slots[slot] = library.address(new)

        arrays = list(map(library.on_host, values)) if self._device == HOST else values
        if self._device == HOST and (matrix := self._function.signature.sparse):
            check_structure(matrix, arrays[1], arrays[2], len(arrays[3]))
        self._executor.execute(arrays, slots, stream, call.workspace)
        results = values[self._first_output :]
        return results[0] if len(results) == 1 else tuple(results)  # type: ignore[return-value]


class SavedPlan(Plan[P, R]):
    """A plan out of a pickle. It is made again at its first use, so a model that holds it loads without a GPU."""

    def __init__(self) -> None:
        """Pickle fills in the attributes."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_executor" in vars(self):
            raise AttributeError(name)
        library, given, choice, *options = self._key
        if isinstance(choice, Entrant):  # it won a race, and its row may be another in the package as it is now
            rivals = self._function._make_plan((library, given, choice.variant, *options))._executor.entrants()
            choice = next((each for each, run in rivals.items() if run.settled == self.parameters), choice.variant)
        vars(self).update(vars(self._function._make_plan((library, given, choice, *options))))
        return getattr(self, name)
