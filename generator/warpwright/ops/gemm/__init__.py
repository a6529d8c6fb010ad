"""`op: gemm`: a matrix product, with an epilogue over each element of the result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from warpwright.expr.names import spelling
from warpwright.expr.tree import Kind
from warpwright.model.function import Algorithm, Function, Resources
from warpwright.ops.base import Case, Data, Op, Sizes
from warpwright.ops.folding.mma import MmaReducing
from warpwright.ops.folding.multistage import MultistageReducing
from warpwright.ops.folding.naive import NaiveReducing
from warpwright.ops.folding.pingpong import PingPongReducing
from warpwright.ops.folding.wgmma import WgmmaReducing
from warpwright.ops.gemm.cuda_cores.blocked import Blocked
from warpwright.ops.gemm.cuda_cores.coalesced import Coalesced
from warpwright.ops.gemm.cuda_cores.double_buffered import DoubleBuffered
from warpwright.ops.gemm.cuda_cores.multistage import Multistage
from warpwright.ops.gemm.cuda_cores.naive import Naive
from warpwright.ops.gemm.cuda_cores.padded import Padded
from warpwright.ops.gemm.cuda_cores.tiled import Tiled
from warpwright.ops.gemm.cuda_cores.warp_tiled import WarpTiled
from warpwright.ops.gemm.hopper.pingpong import PingPong
from warpwright.ops.gemm.hopper.promoted import Promoted
from warpwright.ops.gemm.hopper.split_k import SplitK
from warpwright.ops.gemm.hopper.split_tf32 import SplitTf32
from warpwright.ops.gemm.hopper.tma import Tma
from warpwright.ops.gemm.hopper.wgmma import Wgmma
from warpwright.ops.gemm.warp_mma.ldmatrix import Ldmatrix
from warpwright.ops.gemm.warp_mma.mma import Mma
from warpwright.ops.gemm.warp_mma.mma_f64 import MmaF64
from warpwright.ops.gemm.warp_mma.mma_sync import MmaSync
from warpwright.ops.gemm.warp_mma.swizzled import Swizzled
from warpwright.ops.gemm.warp_mma.wmma import Wmma
from warpwright.runtime.signature import Parameter

Shapes = tuple[tuple[int, ...], ...]

REDUCING = (NaiveReducing, MultistageReducing, MmaReducing, WgmmaReducing, PingPongReducing)


class Gemm(Op):
    """`f(a, b)`: [m, k] @ [k, n]. Leading axes broadcast as in `matmul`."""

    name = "gemm"
    operands: ClassVar[tuple[Parameter, ...]] = (
        Parameter("a", "operand", ("m", "k")),
        Parameter("b", "operand", ("k", "n")),
    )
    output_axes = ("m", "n")
    summed_axes = ("k",)
    size_names: ClassVar[tuple[str, ...]] = ("m", "n", "k")
    input_shapes: ClassVar = {"[n]": ("n",), "[m]": ("m",), "out": ("m", "n")}
    formula_names: ClassVar = {"acc": Kind.REAL, "row": Kind.INTEGER, "col": Kind.INTEGER}
    folds = True
    any_type = True
    dtypes: ClassVar[tuple[str, ...]] = ("f64", "f32", "tf32", "f16", "bf16", "e4m3")
    layouts: ClassVar[tuple[str, ...]] = ("row_col", "row_row", "col_col", "col_row")
    algorithms: ClassVar[Sequence[type[Algorithm]]] = (
        Naive,
        Coalesced,
        Tiled,
        Padded,
        Blocked,
        WarpTiled,
        DoubleBuffered,
        Multistage,
        Wmma,
        MmaSync,
        Ldmatrix,
        Swizzled,
        Mma,
        MmaF64,
        Tma,
        Wgmma,
        PingPong,
        SplitK,
        Promoted,
        SplitTf32,
        *REDUCING,
    )
    default_shapes: ClassVar[Shapes] = ((4096, 4096, 4096),)
    covering_shapes: ClassVar[Shapes] = ((16, 4096, 4096), (128, 4096, 4096), (1024, 1024, 1024))

    def fold(self, read: set[str]) -> str | None:
        return None if "row" in read else "m"  # `row` counts within each matrix

    def reference(self, function: Function) -> tuple[list[str], list[str]]:
        products = zip(self.formula_names, self.operands[1:], strict=False)
        lines = [f"{name} = product(a, {operand.name})" for name, operand in products if name in function.reads]
        if "row" in function.reads:
            lines.append("row = np.arange(a.shape[-2])[:, None]")
        if "col" in function.reads:
            lines.append("col = np.arange(b.shape[-1])")
        for parameter in function.read_inputs:
            if index := {("n",): "[..., None, :]", ("m",): "[..., None]"}.get(parameter.axes):  # type: ignore[arg-type]
                lines.append(f"{spelling(parameter.name)} = {spelling(parameter.name)}{index}")
        return ["product: rt.math.Product = np.matmul"], lines

    def cases(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        tile_m, tile_n, tile_k = resources.tile
        columns = self._column_major(layout)
        vectors = frozenset(parameter.name for parameter in function.having("input") if len(parameter.axes) == 1)

        def case(m: int, n: int, k: int, data: Data = "normal") -> Case:
            return Case({"m": m, "n": n, "k": k}, data, column_major=columns)

        # Around the tile's edges.
        yield case(1, 1, 1)
        yield case(max(tile_m - 1, 2), max(tile_n - 1, 2), max(tile_k - 1, 2), "small")
        yield replace(case(tile_m, tile_n, tile_k, "integers"), padded=False)
        yield case(tile_m + 1, tile_n + 1, tile_k + 1, "spike")
        yield replace(case(2 * tile_m + 8, 2 * tile_n + 24, 2 * tile_k + 8, "unit"), defaults=True)
        # Primes in rows that nothing can align, and rows shorter than any vector.
        yield replace(case(67, 131, 37), padded=False, shifted=True)
        yield replace(case(131, 3, 5, "positive"), padded=False)
        yield replace(case(37, 24, 16), column_major=columns | {each.name for each in function.having("output")})
        # Nothing to write, and nothing to add up.
        yield case(0, 8, 8)
        yield case(5, 8, 0)
        # More steps than stages, and a long sum.
        yield case(24, 40, (2 * resources.stages + 1) * tile_k + 3, "positive")
        yield case(9, 16, 4104, "unit")
        # Batches with their own b and with one for all, then more tiles than the GPU has room for at once.
        yield replace(case(19, 24, tile_k + 8), leading=(2, 3))
        yield replace(case(24, 16, 24), leading=(3,), shared=vectors | {"b"})
        yield replace(case(9, 16, tile_k + 8, "unit"), leading=(2 * sm_count + 1,), shared=vectors)
        yield case((sm_count + 7) * tile_m + 3, 8, 8)

    def probes(self, function: Function, resources: Resources, layout: str, sm_count: int) -> Iterator[Case]:
        """One ragged tile with a K that is worth splitting, several tiles each way, and more than a wave of them."""
        (tile_m, tile_n, tile_k), columns = resources.tile, self._column_major(layout)
        yield Case({"m": tile_m - 1, "n": tile_n, "k": 2056}, "unit", column_major=columns)
        yield Case({"m": 2 * tile_m + 5, "n": tile_n + 24, "k": 520}, "unit", column_major=columns)
        yield Case({"m": 9, "n": 16, "k": tile_k + 8}, "unit", leading=(sm_count + 1,), column_major=columns)

    def bench_case(self, function: Function, shape: Sequence[int], layout: str) -> Case:
        return replace(super().bench_case(function, shape, layout), column_major=self._column_major(layout))

    def flops(self, function: Function, sizes: Sizes) -> int:
        return 2 * sizes["m"] * sizes["n"] * sizes["k"] * len(self.operands[1:])

    def intensity(self, function: Function, resources: Resources, itemsize: int) -> float:
        tile_m, tile_n, _ = resources.tile
        if not resources.shared_bytes:
            return 1 / itemsize  # every thread loads two values for each multiply and add
        width = tile_n * len(self.operands[1:])
        return 2 * tile_m * width / ((tile_m + width) * itemsize)

    def _column_major(self, layout: str) -> frozenset[str]:
        a, b = layout.split("_")
        return frozenset(each.name for each in self.operands if (a if each.name == "a" else b) == "col")
