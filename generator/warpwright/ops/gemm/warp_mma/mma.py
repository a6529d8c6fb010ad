"""The portable fast path on tensor cores: swizzled stages that cp.async fills."""

from collections.abc import Sequence
from typing import ClassVar

from warpwright.model.function import Target
from warpwright.ops.gemm.pipelined import Pipelined
from warpwright.ops.gemm.warps import TensorCoreRung

_LONGEST_UNROLLED_LAP = 256  # bytes of K; the addresses of a longer one spill registers


class Mma(Pipelined, TensorCoreRung):
    """cp.async fills a ring of swizzled stages, and each warp multiplies from it with ldmatrix and mma.sync."""

    name = "mma"
    dtypes: ClassVar[tuple[str, ...]] = ("f16", "bf16", "tf32", "e4m3")
    efficiency = 0.83
    load_cost = 27

    def widest_warp_tile(self, target: Target) -> int:
        return 32 if "e4m3" in target.dtypes else super().widest_warp_tile(target)

    def fragment_registers(self, target: Target) -> int:
        """Where FP8 is widened to f16, the fragments take twice the room."""
        return super().fragment_registers(target) * (2 if "e4m3" in target.dtypes else 1)

    def unrolls_laps(self, target: Target) -> bool:
        assert self.tile
        return "e4m3" not in target.dtypes and self.stages * self.tile[2] * target.itemsize <= _LONGEST_UNROLLED_LAP

    def layouts(self, target: Target) -> Sequence[str]:
        """ldmatrix transposes only 16-bit elements, so others are read K-major, from a packed copy if need be."""
        return target.layouts if set(target.dtypes) <= {"f16", "bf16"} else ["row_col"]
