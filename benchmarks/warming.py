"""Compiles all the kernels of a piece of work at once. Its first run would compile them one after another."""

from collections.abc import Callable
from typing import Any
from unittest import mock

from warpwright.measure.compiling import in_parallel
from warpwright.runtime import backends, nvrtc
from warpwright.runtime.source import Instance
from warpwright.runtime.steps import Launch


def kernels_of(work: Callable[[], object]) -> list[Instance]:
    """The work runs with none of our kernels launched, so it must not depend on their results."""
    found: dict[Instance, None] = {}

    def record(executor: backends.Executor, *_: Any) -> None:
        found.update(dict.fromkeys(step.instance for step in executor.steps if isinstance(step, Launch)))

    with mock.patch.object(backends.OnGpu, "execute", record):
        work()
    return list(found)


def compile_all(kernels: list[Instance]) -> None:
    import torch

    if kernels:
        major, minor = torch.cuda.get_device_capability()
        list(in_parallel(lambda each: nvrtc.compile_instance(each, nvrtc.architecture(10 * major + minor)), kernels))
