"""Settings that many calls share, and the race by which a handle finds the fastest variant for a call."""

import copy
import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Protocol

from warpwright.runtime.dispatch import Entrant
from warpwright.runtime.run import Run

_ROUNDS = 3


class Handle:
    """A stream, a workspace and a memory of winners, for every call that is given this as `handle=`.

    Threads may share a handle. A copy keeps the stream and the winners. A pickled handle loses both, since they belong
    to one process and one GPU.

    Args:
        stream: The CUDA stream of calls that name none.
        workspace: The scratch memory of calls that pass none. Calls that share it take turns.
        autotune: Whether the first call with each set of shapes times the variants, and the likeliest values of
            their open parameters, on copies of its arrays. That call waits for the GPU, and later ones use the winner.
        batch_invariant: Whether the bits of a row's result must not depend on the other rows of its call.
    """

    def __init__(
        self, stream: Any = None, workspace: Any = None, autotune: bool = False, batch_invariant: bool = False
    ) -> None:
        if autotune and batch_invariant:
            raise ValueError("autotune takes a winner for each batch size, so it cannot go with batch_invariant")
        self.stream, self.workspace, self.autotune, self.batch_invariant = stream, workspace, autotune, batch_invariant
        self._winners: dict[Hashable, Entrant] = {}
        self._racing = threading.Lock()

    def __repr__(self) -> str:
        return f"Handle(stream={self.stream!r}, autotune={self.autotune}, batch_invariant={self.batch_invariant})"

    def __copy__(self) -> "Handle":
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _winners=self._winners.copy())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Handle":
        twin = copy.copy(self)
        twin.workspace = copy.deepcopy(self.workspace, memo)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None, self.workspace, self.autotune, self.batch_invariant)

    def winner(self, key: Hashable, find: Callable[[], Entrant | None] | None = None) -> Entrant | None:
        """The winner remembered under `key`. If there is none, `find` may supply it."""
        if key not in self._winners and find and (found := find()):
            self._winners.setdefault(key, found)
        return self._winners.get(key)

    def race(self, entrants: Mapping[Entrant, Run], stopwatch: "Stopwatch") -> Entrant:
        """The fastest entrant that writes its whole result. The first is the usual choice, and wins by default."""
        with self._racing:
            times = dict.fromkeys(entrants, float("inf"))
            for _ in range(_ROUNDS):  # they take turns, so that a drifting clock hits all alike
                times = {name: min(best, stopwatch.microseconds(entrants[name])) for name, best in times.items()}
            ranked = sorted(times, key=times.__getitem__)
            return next((name for name in ranked if stopwatch.writes_everything(entrants[name])), next(iter(entrants)))


class Stopwatch(Protocol):
    """Runs recorded plans on copies of a call's arrays."""

    def microseconds(self, run: Run) -> float: ...

    def writes_everything(self, run: Run) -> bool: ...
