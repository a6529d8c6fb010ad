"""The operations that a spec can name, each with its algorithms."""

from warpwright.model.function import Algorithm
from warpwright.ops.attention import Attention
from warpwright.ops.attention.backward import AttentionBackward
from warpwright.ops.base import Op
from warpwright.ops.conv2d import Conv2d
from warpwright.ops.custom import Custom
from warpwright.ops.gemm import Gemm
from warpwright.ops.gemm.dual import DualGemm
from warpwright.ops.gemv import Gemv
from warpwright.ops.grouped import GroupedDualGemm, GroupedGemm
from warpwright.ops.grouped.outer import GroupedOuter
from warpwright.ops.grouped.total import GroupedSum
from warpwright.ops.quantised import IntegerGemm, QuantisedGemm
from warpwright.ops.reduce import Reduce
from warpwright.ops.rows import Rows
from warpwright.ops.spmv import Spmv
from warpwright.ops.trsm import Trsm

_KINDS = (
    *(Gemm, DualGemm, Gemv, Rows, Reduce, Conv2d, Spmv, Trsm, Attention, AttentionBackward),
    *(GroupedGemm, GroupedDualGemm, GroupedOuter, GroupedSum, QuantisedGemm, IntegerGemm),
)
OPS: dict[str, Op] = {kind.name: kind() for kind in _KINDS}
NAMED_OPS = {name: op for name, op in OPS.items() if not op.is_form}  # those that the key `op` takes


def algorithms_of(op: str) -> dict[str, type[Algorithm]]:
    """What a variant may name: the op's own algorithms, and the user's kernel."""
    return {algorithm.name: algorithm for algorithm in OPS[op].algorithms} | {Custom.name: Custom}
