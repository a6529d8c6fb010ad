"""All that a generated package imports. Such a package names the `INTERFACE` that it was written for."""

from typing import Any, TypeVar

from warpwright.runtime import math, references
from warpwright.runtime.arguments import Call
from warpwright.runtime.calls import Function, function
from warpwright.runtime.dispatch import Order, Tuned, Variant
from warpwright.runtime.errors import CompileError, KernelError, Unavailable, WarpwrightError
from warpwright.runtime.gradients import Backward, Pass
from warpwright.runtime.grouped_gradients import GroupedBackward
from warpwright.runtime.handle import Handle
from warpwright.runtime.math import Values
from warpwright.runtime.options import Option
from warpwright.runtime.plans import Plan
from warpwright.runtime.run import (
    Kernel,
    Run,
    aggregate,
    ceil_div,
    im2col_map,
    int32,
    int32s,
    int64,
    number,
    pointer,
    round_up,
    scalar,
    tensor,
    tensor_map,
)
from warpwright.runtime.signature import Parameter, Signature
from warpwright.runtime.sizes import Sizes, Window, inverse_root
from warpwright.runtime.sparse import Csr, csr_arrays
from warpwright.runtime.steps import Argument
from warpwright.runtime.table import Column, Table, soft_maximum
from warpwright.runtime.view import Scalar, View
from warpwright.runtime.wholes import whole, whole_number, whole_scalar

__all__ = [
    "INTERFACE",
    "Argument",
    "Array",
    "Backward",
    "Call",
    "Column",
    "CompileError",
    "Csr",
    "Function",
    "GroupedBackward",
    "Handle",
    "Kernel",
    "KernelError",
    "Option",
    "Order",
    "Parameter",
    "Pass",
    "Plan",
    "Run",
    "Scalar",
    "Signature",
    "Sizes",
    "Stream",
    "Table",
    "Tuned",
    "Unavailable",
    "Values",
    "Variant",
    "View",
    "WarpwrightError",
    "Window",
    "aggregate",
    "ceil_div",
    "csr_arrays",
    "function",
    "im2col_map",
    "int32",
    "int32s",
    "int64",
    "inverse_root",
    "math",
    "number",
    "pointer",
    "references",
    "require_interface",
    "round_up",
    "scalar",
    "soft_maximum",
    "tensor",
    "tensor_map",
    "whole",
    "whole_number",
    "whole_scalar",
]  # fmt: skip

INTERFACE = 2
"""Each interface has all that earlier ones had. The second added tables, sizes, whole numbers and gradients."""

Array = TypeVar("Array")
"""An array of any supported library. A call returns the kind that it was given."""

Stream = Any
"""A stream of the arrays' library, or any object with `__cuda_stream__`."""


def require_interface(version: int) -> None:
    """Refuses a package that a newer Warpwright generated."""
    if version > INTERFACE:
        raise ImportError(
            f"this package needs runtime interface {version}, and the installed Warpwright has {INTERFACE}. "
            "Upgrade Warpwright, or run `warpwright generate` again."
        )
