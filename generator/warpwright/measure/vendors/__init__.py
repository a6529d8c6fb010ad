"""The libraries that each op is checked against and races."""

from warpwright.measure.vendors.attention import AttentionVendor
from warpwright.measure.vendors.attention_backward import BackwardVendor
from warpwright.measure.vendors.base import Vendor
from warpwright.measure.vendors.conv2d import Conv2dVendor
from warpwright.measure.vendors.gemm import GemmVendor
from warpwright.measure.vendors.gemv import GemvVendor
from warpwright.measure.vendors.grouped import GroupedVendor
from warpwright.measure.vendors.quantised import QuantisedVendor
from warpwright.measure.vendors.reduce import ReduceVendor
from warpwright.measure.vendors.rows import RowsVendor
from warpwright.measure.vendors.spmv import SpmvVendor
from warpwright.measure.vendors.trsm import TrsmVendor

VENDORS: dict[str, Vendor] = {
    "gemm": GemmVendor(),
    "dual_gemm": GemmVendor(),
    "gemv": GemvVendor(),
    "rows": RowsVendor(),
    "reduce": ReduceVendor(),
    "conv2d": Conv2dVendor(),
    "spmv": SpmvVendor(),
    "trsm": TrsmVendor(),
    "attention": AttentionVendor(),
    "attention_backward": BackwardVendor(),
    **dict.fromkeys(("grouped_gemm", "grouped_dual_gemm", "grouped_outer", "grouped_sum"), GroupedVendor()),
    **dict.fromkeys(("quantised_gemm", "integer_gemm"), QuantisedVendor()),
}
