"""The tuner's side that touches the GPU: it holds one call's arrays, and checks and times variants on them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpwright.measure import bench, machine, timing
from warpwright.measure.errors import WrongAnswer
from warpwright.measure.timing import Timing
from warpwright.measure.tuning.candidates import Call, TrialProject
from warpwright.measure.vendors import VENDORS
from warpwright.measure.vendors.base import poison
from warpwright.runtime.steps import Device

_HEAT = {"rounds": 3, "replay_microseconds": 700}
_FINAL = {"rounds": 9, "replay_microseconds": 4000}


class Track:
    """Comparing with float64 on the host takes far longer than a kernel does. So the first variant that passes
    that check becomes the standard, and every element of each later result is compared with its own, where they lie.
    """

    def device(self) -> Device:
        return machine.gpu()

    def load(self, project: TrialProject) -> None:
        self.generated, self.function = project.generated, project.function

    def prepare(self, call: Call) -> None:
        """Makes new arguments. None of them is anyone else's."""
        self.dtype = call.dtype
        self._wants: list[tuple[Any, float]] = []
        self.make_arguments(call)

    def heat(self, name: str, standard: str) -> Timing:
        """A rough time, once the answer has been checked. Raises WrongAnswer."""
        tolerance = self.function.tolerance[self.dtype]
        if name == standard:
            self.confirm(name)
        else:
            self._wants = self._wants or [(want, _scale(want)) for want in self.results(standard)]
            for got, (want, scale) in zip(self.results(name), self._wants, strict=True):
                # Each of the two may be off by the whole tolerance.
                close = np.isclose(got, want, 2 * tolerance.rtol, 2 * tolerance.atol * scale, equal_nan=True)
                if not close.all():
                    raise WrongAnswer(f"{int((~close).sum())} of {got.size} elements differ from those of {standard}")
        return self.time([name], **_HEAT)[name]

    def final(self, names: Sequence[str]) -> dict[str, Timing]:
        return self.time(names, **_FINAL)

    # What follows needs a GPU.

    def make_arguments(self, call: Call) -> None:
        vars(self).pop("_trial", None)  # so that its memory can be freed
        self._trial = bench.prepare(self.generated, self.function, *call)

    def run_once(self, name: str) -> None:
        """Shows whether a variant ends, and does nothing else that could take long."""
        import cupy

        bench.our_contender(self._trial, name)[0].call(0)
        cupy.cuda.runtime.deviceSynchronize()

    def confirm(self, name: str) -> None:
        """Checks a variant as `bench` does, against float64. Raises WrongAnswer."""
        call, tolerance = bench.our_contender(self._trial, name)[0].call, self.function.tolerance[self.dtype]
        if problem := VENDORS[self.function.op].check(self._trial, lambda: call(0), tolerance):
            raise WrongAnswer(problem)

    def results(self, name: str) -> list[Any]:
        """Copies of a variant's outputs, in float32 or wider. What it does not write is NaN."""
        for output in self._trial.outputs(0):
            poison(output)
        bench.our_contender(self._trial, name)[0].call(0)
        return [output.astype(np.float64 if output.itemsize == 8 else np.float32) for output in self._trial.outputs(0)]

    def time(self, names: Sequence[str], rounds: int, replay_microseconds: int) -> dict[str, Timing]:
        contenders = [bench.our_contender(self._trial, name)[0]._replace(name=name) for name in names]
        return timing.race(contenders, len(self._trial.sets), rounds, replay_microseconds)[0]


def _scale(values: Any) -> float:
    """The root mean square, with what is not finite taken as 0. NumPy hands these calls on to CuPy for its arrays."""
    return math.sqrt(float(np.square(np.nan_to_num(values, posinf=0, neginf=0)).mean()))
