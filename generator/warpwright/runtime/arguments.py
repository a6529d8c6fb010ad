"""A call's arguments, as a generated function hands them to the runtime."""

from typing import Any, Generic, NamedTuple, TypeVar

from warpwright.runtime.dispatch import INVARIANT
from warpwright.runtime.handle import Handle

R = TypeVar("R")


class Call(NamedTuple, Generic[R]):
    """A call's arguments, as a generated function gathers them. R is what the call returns."""

    values: tuple[Any, ...]
    out: Any = None
    variant: str | None = None
    stream: Any = None
    workspace: Any = None
    backend: str | None = None
    handle: Handle | None = None
    axis: int | None = -1
    options: tuple[Any, ...] = ()  # in the order of the signature's

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The values, and whatever was given as `out`."""
        if self.out is None:
            return self.values
        return (*self.values, *self.out) if isinstance(self.out, tuple | list) else (*self.values, self.out)


def with_handle(call: Call[R]) -> Call[R]:
    """Fills in what the call leaves to its handle."""
    handle = call.handle
    if handle is None:
        return call
    if not isinstance(handle, Handle):
        raise TypeError(f"handle is a {type(handle).__name__}; expected a Handle")
    if handle.batch_invariant:
        if call.variant not in (None, INVARIANT):
            raise ValueError(f"variant is {call.variant!r}, but a batch-invariant handle makes that choice")
        call = call._replace(variant=INVARIANT)
    stream = handle.stream if call.stream is None else call.stream
    return call._replace(stream=stream, workspace=handle.workspace if call.workspace is None else call.workspace)
