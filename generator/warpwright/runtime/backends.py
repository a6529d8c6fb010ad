"""Where a planned call runs: on the GPU, in the emulator, or as the NumPy reference."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from warpwright.runtime import dispatch, math
from warpwright.runtime.arrays import HOST, Library
from warpwright.runtime.dtypes import DTYPES, DType, resolve
from warpwright.runtime.handle import Stopwatch
from warpwright.runtime.problem import Problem
from warpwright.runtime.run import Run
from warpwright.runtime.signature import Layout
from warpwright.runtime.steps import Step

Reference = Callable[..., Any]
NAMES = ("cuda", "numpy", "emulator")


class Executor:
    """A call's chosen variant, ready to run."""

    variant = "reference"
    workspace_bytes = 0
    copies: tuple[str, ...] = ()
    steps: Sequence[Step] = ()
    parameters: Mapping[str, Any] = {}

    def execute(self, values: list[Any], slots: list[float], stream: int, workspace: Any) -> None:
        """`values` are the call's arrays and numbers, `slots` their addresses and values."""
        raise NotImplementedError

    def entrants(self) -> dict[dispatch.Entrant, Run]:
        """The variants that could take this one's place, and are worth timing."""
        return dispatch.entrants(*self._choice)

    def stopwatch(
        self, slots: list[float], runs: Collection[Run], stream: int
    ) -> AbstractContextManager[Stopwatch | None]:
        """What times the runs on copies of these arguments, or None if that cannot be done now."""
        return nullcontext()

    def _choose(self, variants: Sequence[dispatch.Variant], problem: Problem, request: dispatch.Request) -> None:
        self._choice = variants, problem, request
        self.variant, run = dispatch.choose(variants, problem, request)
        self.workspace_bytes, self.copies, self.steps = run.workspace_bytes, tuple(run.copies), run.steps
        self.parameters = run.settled


@functools.cache
def _gpu_modules() -> tuple[Any, Any]:
    """They need cuda-bindings, so they are imported at the first call on a GPU."""
    from warpwright.runtime import cuda, workspace

    return cuda, workspace


class OnGpu(Executor):
    def __init__(
        self,
        variants: Sequence[dispatch.Variant],
        problem: Problem,
        variant: str | dispatch.Entrant | None,
        workspace_limit: int | None,
        likely: str | None,
        library: Library,
        device: int,
    ) -> None:
        cuda, workspace = _gpu_modules()
        self._gpu, self._device, self._library, self._scratch = cuda.gpu(device), device, library, workspace
        self._choose(variants, problem, dispatch.Request(self._gpu.device, False, variant, workspace_limit, likely))
        self._program = cuda.Program(self.steps, device)
        if self.workspace_bytes:
            scratch = Layout((self.workspace_bytes,), (1,), np.dtype(np.uint8), 0, device)
            self._allocate = library.allocator(scratch, reordered=False)

    def execute(self, values: list[Any], slots: list[float], stream: int, workspace: Any) -> None:
        if not self.workspace_bytes:
            self._program.run(slots, stream)
        elif not self._gpu.is_current():
            with self._gpu.current():
                self.execute(values, slots, stream, workspace)
        elif workspace is not None:
            address = self._library.address(workspace)
            with self._scratch.turns(self._gpu, address).take(stream):
                self._program.run([*slots, address], stream)
        elif self._scratch.needs_graph_memory(self._library, self._device, stream):
            with self._scratch.graph_memory(self.workspace_bytes, stream) as address:
                self._program.run([*slots, address], stream)
        else:
            # The pool lends a freed block only to later work on the same stream, so ours may go at once.
            memory = self._allocate()
            self._program.run([*slots, self._library.address(memory)], stream)

    def stopwatch(
        self, slots: list[float], runs: Collection[Run], stream: int
    ) -> AbstractContextManager[Stopwatch | None]:
        from warpwright.runtime.stopwatch import stopwatch

        return stopwatch(self._choice[1], slots, runs, self._library, self._device, stream)


class Emulated(Executor):
    def __init__(
        self,
        variants: Sequence[dispatch.Variant],
        problem: Problem,
        variant: str | dispatch.Entrant | None,
        workspace_limit: int | None,
        likely: str | None,
    ) -> None:
        from warpwright.runtime import emulator

        self._choose(variants, problem, dispatch.Request(emulator.DEVICE, True, variant, workspace_limit, likely))
        self._run = emulator.run
        parameters = problem.signature.parameters
        self._written = [*(slot for slot, p in enumerate(parameters) if p.role == "output"), len(parameters)]

    def execute(self, values: list[Any], slots: list[float], stream: int, workspace: Any) -> None:
        arrays = [
            value if value is None or isinstance(value, np.ndarray) else slot
            for value, slot in zip(values, slots, strict=True)
        ]
        # Bytes of all ones are NaN in every floating type, which shows up a read of workspace that nothing wrote.
        scratch = np.full(self.workspace_bytes, 0xFF, np.uint8)
        if self.steps:
            self._run(self.steps, [*arrays, scratch], self._written)


class OnHost(Executor):
    def __init__(self, reference: Reference, problem: Problem) -> None:
        self._reference, self._problem = reference, problem

    def execute(self, values: list[Any], slots: list[float], stream: int, workspace: Any) -> None:
        results = exact_results(self._reference, self._problem, values)
        with np.errstate(all="ignore"):
            for output, result in zip(values[-len(results) :], results, strict=True):
                output[...] = result


@np.errstate(all="ignore")
def exact_results(reference: Reference, problem: Problem, values: Sequence[Any], **hooks: Any) -> list[math.Values]:
    """Every output in float64, or in int64 if it is whole, from host arrays. `hooks` are passed on to the reference."""
    arguments, outputs = list[math.Values](), []
    for parameter, layout, value in zip(problem.signature.parameters, problem.layouts, values, strict=True):
        dtype = DTYPES[resolve(parameter.dtype, problem.dtype)]
        widen = functools.partial(math.widened, dtype=dtype.name)
        if parameter.role == "output":
            assert isinstance(layout, Layout)
            outputs.append((layout.shape, dtype))
        elif parameter.role == "scalar":
            arguments.append(math.rounded(value, dtype.name).reshape(()))
        elif parameter.indexes and value is None:
            arguments.append(np.arange(problem.sizes[parameter.indexes]))
        elif problem.signature.axis:
            array = np.broadcast_to(widen(parameter.default if value is None else value), values[0].shape)
            arguments.append(array.reshape(-1) if problem.axis is None else np.moveaxis(array, problem.axis, -1))
        else:
            arguments.append(widen(np.full([1] * len(parameter.axes), parameter.default) if value is None else value))
    results = reference(*arguments, **problem.settings, **hooks)
    pairs = zip(results if len(outputs) > 1 else [results], outputs, strict=True)
    return [_within_type(np.broadcast_to(result, shape), dtype) for result, (shape, dtype) in pairs]


def _within_type(result: math.Values, dtype: DType) -> math.Values:
    exact = np.array(result, np.int64 if dtype.integer else np.float64)
    return np.clip(exact, -dtype.limit, dtype.limit, out=exact) if dtype.limit else exact


def resolve_name(backend: str | None, device: int) -> str:
    """The back end for arrays on `device`."""
    if backend is None:
        return "numpy" if device == HOST else "cuda"
    if backend not in NAMES:
        raise ValueError(f"backend is {backend!r}; expected one of {', '.join(map(repr, NAMES))}")
    if (backend == "cuda") == (device == HOST):
        raise ValueError(f"backend {backend!r} needs arrays {'on a GPU' if backend == 'cuda' else 'on the host'}")
    return backend
