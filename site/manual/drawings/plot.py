"""A panel with two logarithmic axes."""

import math
from collections.abc import Mapping

from manual.drawings.canvas import WIDTH, Colour, Panel

_LEFT, _TOP, _BELOW = 56, 8, 38


def share_of(value: float, span: tuple[float, float]) -> float:
    """How far a value lies along a logarithmic axis."""
    return math.log(value / span[0]) / math.log(span[1] / span[0])


class Roofline(Panel):
    """Speed against operations for each byte."""

    def __init__(
        self,
        title: str,
        height: float,
        across: tuple[float, float],
        up: tuple[float, float],
        legend: Mapping[str, Colour] | None = None,
    ) -> None:
        super().__init__(title, height, legend)
        self._across, self._up = across, up
        for value in _powers_of_ten(across):
            self.lines([[self.at(value, up[0]), self.at(value, up[1])]], "rule")
            self.text(self.at(value, up[0])[0], height - _BELOW + 10, f"{value:,g}", style="faint")
        for value in _powers_of_ten(up):
            self.lines([[self.at(across[0], value), self.at(across[1], value)]], "rule")
            self.text(_LEFT - 4, self.at(across[0], value)[1], f"{value:,g}", "end", "faint")
        self.text((_LEFT + WIDTH) / 2, height - 9, "operations for each byte", style="faint")
        self.text(8, (height - _BELOW) / 2, "TFLOP/s", style="faint upright")

    def at(self, intensity: float, teraflops: float) -> tuple[float, float]:
        x = _LEFT + (WIDTH - _LEFT - 2) * share_of(intensity, self._across)
        return x, _TOP + (self.height - _TOP - _BELOW) * (1 - share_of(teraflops, self._up))

    def roof(self, terabytes_per_second: float, teraflops: float) -> None:
        """The slope that memory allows, up to the level that the arithmetic allows."""
        first, ridge = max(self._across[0], self._up[0] / terabytes_per_second), teraflops / terabytes_per_second
        corners = [(first, first * terabytes_per_second), (ridge, teraflops), (self._across[1], teraflops)]
        self.lines([[self.at(*corner) for corner in corners]])


def _powers_of_ten(span: tuple[float, float]) -> list[float]:
    """Those inside a span, but for one so near its end that its label would hang over."""
    powers = (10.0**i for i in range(math.ceil(math.log10(span[0])), math.ceil(math.log10(span[1]))))
    return [each for each in powers if share_of(each, span) < 0.93]
