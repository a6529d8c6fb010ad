"""Reads one entry of `inputs`."""

import re

from warpwright.expr.parse import suggestion
from warpwright.expr.tree import Kind, kind_of
from warpwright.ops.base import Op
from warpwright.runtime.dtypes import DTYPES, INDEX_DTYPES
from warpwright.runtime.signature import Parameter
from warpwright.spec.document import Document
from warpwright.spec.ranges import limits
from warpwright.spec.schema import NARROW_DTYPES, SAME, SpecKeys

_MOST_TABLE_AXES = 4
_TABLE_AXIS = re.compile(r"[a-z][a-z0-9_]*|[1-9][0-9]{0,8}")


def read_input(name: str, keys: SpecKeys, usual_dtype: str, op: Op, document: Document) -> Parameter:
    """The parameter, or after a complaint one that is near enough to check the formula with."""
    entry = keys.inputs[name]
    if entry.shape is None:
        parameter = Parameter(name, "scalar", (), "sum")
        if entry.dtype and len(entry.dtype) == 1 and entry.dtype[0] in INDEX_DTYPES:
            parameter = parameter._replace(dtype=entry.dtype[0])
        elif entry.dtype:
            fix = f"Remove dtype, or add `shape: {next(iter(op.input_shapes))}`."
            document.complain(("inputs", name, "dtype"), f"a scalar has the type of the sums, or i32 or i64. {fix}")
    else:
        parameter = _array(name, entry.shape, f"{getattr(keys, op.formula_key)}\n{keys.mask}", op, document)
        # The operands' type comes first, so that the second is the same in every call.
        dtypes = sorted(entry.dtype or [usual_dtype], key=lambda each: each != SAME)
        first, also, *_ = (
            *(("stored" if "tf32" in keys.dtype else "T") if each == SAME else each for each in dtypes),
            None,
        )
        parameter = parameter._replace(dtype=str(first), also=also, optional=entry.optional)
        if problem := _dtype_problem(parameter, dtypes, keys, op):
            document.complain(("inputs", name, "dtype"), problem)
            parameter = parameter._replace(dtype="f32", also=None)
    if parameter.shared and parameter.axes != ("n",) and (parameter.optional or parameter.also):
        document.complain(("inputs", name), f"{name} is a table, so it has one dtype and cannot be optional.")
    if entry.default is None:
        return parameter
    if problem := _default_problem(parameter, entry.default):
        document.complain(("inputs", name, "default"), problem)
    return parameter if problem or parameter.role == "scalar" else parameter._replace(default=entry.default)


def shape_in(written: str, op: Op) -> str | None:
    """A shape as the op's table spells it."""
    spellings = {f"[{', '.join(axes)}]": shape for shape, axes in op.input_shapes.items() if axes}
    spellings |= {shape: shape for shape in op.input_shapes}
    text = written.strip().lower()
    return spellings.get(text, spellings.get(f"[{text}]", spellings.get(text.strip("[]"))))


def _array(name: str, written: str, formula: str, op: Op, document: Document) -> Parameter:
    """A shape that the op does not have is a table's if the formula subscripts the input, and otherwise a mistake."""
    if shape := shape_in(written, op):
        return Parameter(name, "input", op.input_shapes[shape], shared=shape in op.shared_shapes)
    axes = tuple(axis.strip() for axis in written.strip().strip("[]").lower().split(","))
    has_tables = op.counts_elements or op.folds or op.masks
    if not (has_tables and re.search(rf"\b{re.escape(name)}\s*\[", formula)):
        problem = f"{written} is no shape here. {suggestion('', op.input_shapes)}"
        problem += f" Only a table, read as {name}[...], has sizes of its own." * has_tables
    elif "m" in axes:
        problem = (
            f"a batch may add to the m rows, so a table cannot have that size. Name another, and read {name}[row, ...]."
        )
    elif len(axes) > _MOST_TABLE_AXES or not all(map(_TABLE_AXIS.fullmatch, axes)):
        problem = f"a table has up to {_MOST_TABLE_AXES} sizes, each a name or a number, such as [positions, n]."
    else:
        return Parameter(name, "input", axes, shared=True)
    document.complain(("inputs", name, "shape"), problem)
    return Parameter(name, "input", op.output_axes)


def _dtype_problem(parameter: Parameter, dtypes: list[str], keys: SpecKeys, op: Op) -> str | None:
    narrow = next((dtype for dtype in keys.dtype if dtype in NARROW_DTYPES), None)
    if "tf32" in dtypes or (SAME in dtypes and narrow):
        return f"an input cannot be {'tf32' if 'tf32' in dtypes else f'the same as {narrow} operands'}. f32 works."
    whole_array = parameter.axes == op.output_axes and not parameter.shared
    if len(dtypes) > 2:
        return f"an input takes either of two types, not {len(dtypes)}. [{', '.join(dtypes[:2])}] works."
    if parameter.also and (whole_array or not op.counts_elements):
        why = "an array that streams through the kernel" if op.counts_elements else f"an input of {op.name}"
        return f"{why} has one type; only the inputs of shape [n] and [m] of `op: rows` take either. {dtypes[0]} works."
    if parameter.also and kind_of(parameter.dtype) != kind_of(parameter.also):
        return f"a formula cannot treat {dtypes[0]} and {dtypes[1]} alike. Give two real types or two whole ones."
    if whole_array and parameter.dtype in DTYPES and DTYPES[parameter.dtype].itemsize == 1:
        if not op.any_type:
            wider = "bf16" if kind_of(parameter.dtype) == Kind.REAL else "i32"
            return f"{op.name} reads an input of the result's shape in tiles of 16 bits or more. {wider} works."
        if op.reduces and "f64" in keys.dtype:
            return "beside f64, this array would move in packs of 2 bytes, which is too few. Leave f64 out of dtype."
    return None


def _default_problem(parameter: Parameter, default: float) -> str | None:
    if parameter.role == "input" and not parameter.optional:
        return "an array has a default only if it may be left out. Add `optional: true`."
    if kind_of(parameter.dtype) == Kind.REAL:
        return None
    least, largest = limits(parameter.dtype)
    if not default.is_integer() or not least <= default <= largest:
        return f"a default of {parameter.dtype} is a whole number from {least} to {largest}. 1 works."
    return None
