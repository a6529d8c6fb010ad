"""How an algorithm has a function of another op do its work."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from warpwright.model.function import Algorithm, Function, Resources, Target
from warpwright.model.plan import Value
from warpwright.model.planner import Planner


class Calling(Algorithm):
    """Among a class's bases, it comes before an algorithm of the other op, whose parameters and rules then hold."""

    def callee(self, function: Function) -> Function:
        """What it calls to compute this function. `Op.callee` builds that."""
        raise NotImplementedError

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        return super().mistakes(self._called(target))

    def settled(self, target: Target) -> Self:
        return super().settled(self._called(target))

    def resources(self, target: Target) -> Resources:
        return super().resources(self._called(target))

    @contextmanager
    def call(self, p: Planner, target: Target, arguments: Mapping[str, Value]) -> Iterator[Target]:
        """A block for the callee's plan. Its parameters that `arguments` leaves out get the caller's of their names."""
        called = self._called(target)
        names = (each.name for each in called.function.signature.parameters)
        with p.calling({name: arguments[name] if name in arguments else p[name] for name in names}):
            yield called

    def _called(self, target: Target) -> Target:
        return target._replace(function=self.callee(target.function))
