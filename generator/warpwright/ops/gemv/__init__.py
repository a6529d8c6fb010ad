"""`op: gemv`: a matrix times a vector, with an epilogue over each element of the result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from warpwright.expr.tree import Kind
from warpwright.model.function import Function, Resources
from warpwright.ops.base import Case, Data, Op, Sizes
from warpwright.ops.gemv.naive import Naive
from warpwright.ops.gemv.reducing import Inner, Split, Strided
from warpwright.ops.gemv.warp import Warp
from warpwright.runtime.signature import Parameter


class Gemv(Op):
    """`f(a, x)`: [m, k] @ [k]. Leading axes broadcast."""

    name = "gemv"
    operands = (Parameter("a", "operand", ("m", "k")), Parameter("x", "operand", ("k",)))
    output_axes = ("m",)
    summed_axes = ("k",)
    size_names = ("m", "k")
    input_shapes: ClassVar = {"[m]": ("m",), "out": ("m",)}
    formula_names: ClassVar = {"acc": Kind.REAL, "row": Kind.INTEGER}
    any_type = True
    dtypes = ("f64", "f32", "f16", "bf16")
    layouts = ("row", "col")
    algorithms = (Naive, Warp, Inner, Split, Strided)
    default_shapes = ((8192, 8192),)
    plain_tile = (32, 32)

    def mistakes(self, function: Function) -> Iterator[str]:
        if "acc" not in function.reads:
            yield "no result depends on the product. Use `acc` in the epilogue."

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        lines = [
            "acc = product(a, x[..., None])[..., 0]",
            *["row = np.arange(a.shape[-2])"] * ("row" in function.reads),
        ]
        return ["product: rt.math.Product = np.matmul"], lines

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        height, step = resources.tile

        def case(m: int, k: int, data: Data = "normal") -> Case:
            return Case({"m": m, "k": k}, data, column_major=self._column_major(layout))

        # Around the edges of a block and of a step.
        yield case(1, 1)
        yield case(max(height - 1, 2), max(step - 1, 2), "small")
        yield replace(case(height, min(step, 256), "integers"), padded=False)
        yield case(height + 1, step + 1, "spike")
        yield replace(case(2 * height + 8, 2 * step + 8, "unit"), defaults=True)
        # Primes in rows that nothing can align, and rows shorter than any vector.
        yield replace(case(67, 131), padded=False, shifted=True)
        yield replace(case(131, 3, "positive"), padded=False)
        # Nothing to write, nothing to add up, and few long sums.
        yield case(0, 8)
        yield case(5, 0)
        yield case(8, 12_296, "unit")
        # Batches with their own matrix and with one for all, then more blocks than the GPU has SMs.
        yield replace(case(16, 40), leading=(2, 3))
        yield replace(case(24, 37), leading=(3,), shared=frozenset("a"))
        yield case((sm_count + 3) * height, 8)

    def bench_case(self, function: Function, shape: Sequence[int], layout: str) -> Case:
        return replace(super().bench_case(function, shape, layout), column_major=self._column_major(layout))

    def flops(self, function: Function, sizes: Sizes) -> int:
        return 2 * sizes["m"] * sizes["k"]

    def intensity(self, function: Function, resources: Resources, itemsize: int) -> float:
        return 2 / itemsize

    def _column_major(self, layout: str) -> frozenset[str]:
        return frozenset("a" if layout == "col" else "")
