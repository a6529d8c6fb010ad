"""What follows from the types and scale blocks of a product's operands, for its signature, plans and templates."""

from collections.abc import Mapping
from typing import NamedTuple

from warpwright.model.function import Function, Quantised
from warpwright.runtime import nibbles
from warpwright.runtime.dtypes import DTYPES
from warpwright.runtime.signature import Parameter

DEPTH = nibbles.DEPTH  # of a stage, in every fast kernel
LEAST_BLOCK = 32  # the depth of one MMA of bytes


class Scales(NamedTuple):
    """One of the arrays a_scale, b_scale and b_offset."""

    name: str
    span: int
    depth: int

    @property
    def block(self) -> tuple[int, int]:
        """As the spec writes it: along the operand's rows, and along its columns."""
        return (self.span, self.depth) if self.name[0] == "a" else (self.depth, self.span)

    @property
    def parameter(self) -> Parameter:
        pairs = zip("mk" if self.name[0] == "a" else "kn", self.block, strict=True)
        axes = tuple(axis if size == 1 else f"{axis}/{size}" for axis, size in pairs)
        return Parameter(self.name, "input", axes, "f32", optional=self.name == "b_offset")

    @property
    def cpp(self) -> str:
        return f"Blocks<{self.span}, {self.depth}>"


class Formats(NamedTuple):
    """`a` is None where it has the call's 16-bit type."""

    a: Quantised | None
    b: Quantised

    @classmethod
    def of(cls, source: Function | Mapping[str, Quantised]) -> "Formats":
        quantised = source.quantised if isinstance(source, Function) else source
        return cls(quantised.get("a"), quantised["b"])

    @property
    def scales(self) -> dict[str, Scales]:
        owners = {"a_scale": self.a, "b_scale": self.b, "b_offset": self.b if self.b.offset else None}
        return {name: Scales(name, each.span, each.depth) for name, each in owners.items() if each and each.depth}

    @property
    def part(self) -> int:
        """The values of K whose products are summed before they are scaled."""
        return min([DEPTH, *(each.depth for each in self.scales.values())])

    @property
    def is_packed(self) -> bool:
        return self.b.dtype == "i4"

    @property
    def b_dtype(self) -> str:
        """That of the array which holds b."""
        return "u8" if self.is_packed else self.b.dtype

    @property
    def b_cpp(self) -> str:
        return DTYPES[self.b_dtype].cpp.removeprefix("ww::")

    @property
    def is_whole(self) -> bool:
        """Whether the tensor cores can multiply both as whole numbers."""
        return self.a is not None and self.a.dtype == self.b.dtype == "i8" and not self.b.offset

    @property
    def is_fp8(self) -> bool:
        return self.a is not None and {self.a.dtype, self.b.dtype} <= {"e4m3", "e5m2"}

    @property
    def needs_fp8(self) -> bool:
        """Whether a kernel needs CUDA's FP8 types."""
        return any(each and each.dtype in ("e4m3", "e5m2") for each in self)
