"""The arguments of a function, and its formula."""

import re
from collections.abc import Mapping

from warpwright.expr.names import free_name, name_problem
from warpwright.expr.parse import Array, FormulaError, Scope, parse, suggestion
from warpwright.expr.tree import Axes, Formula, Kind, kind_of, named
from warpwright.model.function import Quantised
from warpwright.ops.base import Op
from warpwright.runtime.signature import Parameter, Signature
from warpwright.spec.document import Document, Key
from warpwright.spec.inputs import read_input, shape_in
from warpwright.spec.mistakes import Mistake, Place
from warpwright.spec.schema import NARROW_DTYPES, REAL_DTYPES, SpecKeys, result_dtypes

# The arguments that every call has. An op's operands, and the names that its formula is given, are taken too.
RESERVED = ("out", "variant", "stream", "workspace", "backend", "handle", "rt")


def read_parameters(
    keys: SpecKeys, op: Op, quantised: Mapping[str, Quantised], document: Document
) -> tuple[list[Parameter], dict[str, float]]:
    """Operands, inputs and outputs in that order, and the defaults of scalars."""
    usual = "stored" if "tf32" in keys.dtype else "T"
    narrow = next((dtype for dtype in keys.dtype if dtype in NARROW_DTYPES), None)
    if keys.out_dtype is None and narrow:
        wider = "i32" if op.formula_names["acc"] == Kind.INTEGER else "bf16"
        document.complain(("dtype",), f"a result cannot be {narrow}. Add `out_dtype: {wider}`.")
    out_dtype = _result_dtype(keys.out_dtype, op, document, ("out_dtype",)) or usual
    input_dtype = out_dtype if out_dtype in REAL_DTYPES else usual  # a weight does not share the type of an index
    input_dtype = "f32" if input_dtype == "T" and "a" in quantised else input_dtype

    parameters, defaults = (
        [*op.arrays(quantised), *(Parameter(name, "scalar", (), "sum") for name in op.own_scalars)],
        {},
    )
    taken = [*RESERVED, *(each.name for each in parameters), *op.formula_names]
    taken = list(dict.fromkeys(taken + ["axis"] * op.takes_axis + [*op.further_names, *(o.name for o in op.options)]))
    used = {*taken, *keys.inputs, *keys.outputs}
    for name, entry in keys.inputs.items():
        if name in taken:
            advice = f"Try {free_name(name, used)}; these are taken: {', '.join(taken)}."
            document.complain(("inputs", name), f"an input cannot be called {name}. {advice}")
        elif problem := name_problem(name, used):
            document.complain(("inputs", name), problem)
        parameters.append(parameter := read_input(name, keys, input_dtype, op, document))
        if entry.shape is None and (entry.default is not None or entry.optional):
            defaults[name] = (float if parameter.dtype == "sum" else int)(entry.default or 0)

    for name, output in keys.outputs.items():
        if name in taken and name != "out":
            document.complain(("outputs", name), f"an output cannot be called {name}. Try {free_name(name, used)}.")
        dtype = _result_dtype(output.dtype, op, document, ("outputs", name))
        parameters.append(Parameter(name, "output", op.output_axes, dtype or out_dtype))
    if not keys.outputs:
        parameters.append(Parameter("out", "output", op.output_axes, out_dtype))
    return op.parameters(parameters, keys.lse), defaults


def _result_dtype(written: str | None, op: Op, document: Document, key: Key) -> str | None:
    """f32 stands in for a type that is refused."""
    if written is None or written in result_dtypes(op):
        return written
    why = "" if written == "tf32" else f" in {op.name}, whose kernels write tiles of reals with 16 bits or more"
    document.complain(key, f"a result cannot be {written}{why}. {suggestion('', result_dtypes(op))}")
    return "f32"


def check_outputs(keys: SpecKeys, op: Op, signature: Signature, document: Document) -> None:
    """An output's shape follows from the op and the formula. A spec that states it must state that one."""
    for output in signature.parameters:
        shapes = {
            shape: axes for shape, axes in op.input_shapes.items() if (shape in op.shared_shapes) == output.shared
        }
        written = keys.outputs[output.name].shape if output.role == "output" and output.name in keys.outputs else None
        if written and shapes.get(shape_in(written, op) or "") != output.axes:
            right = [f"Write `shape: {shape}`" for shape, axes in shapes.items() if axes == output.axes]
            fix = f"{right[-1]}, or leave shape out." if right else "Leave shape out."
            document.complain(("outputs", output.name), f"{output.name} does not have the shape {written}. {fix}")


def _scope(op: Op, parameters: list[Parameter]) -> Scope:
    own = dict.fromkeys(("row", "head", "batch"), Axes.ROWS) | {"col": Axes.COLUMNS}
    sums = Axes.BOTH if op.reduces or len(op.output_axes) > 1 else Axes.ROWS
    values = [named(name, kind, own.get(name, sums)) for name, kind in op.formula_names.items()]
    hidden = {*op.own_scalars, *op.own_inputs}
    inputs = [each for each in parameters if each.role in ("input", "scalar") and each.name not in hidden]
    plain = [each for each in inputs if each.axes in ((), op.output_axes, *op.input_shapes.values())]
    values += [named(each.name, kind_of(each.dtype), op.axes_of(each)) for each in plain]
    arrays = {each.name: Array(kind_of(each.dtype), each.axes) for each in (*op.operands, *inputs) if each.axes}
    if not op.counts_elements:
        arrays = {each.name: arrays[each.name] for each in inputs if each not in plain}
    return Scope(values, op.sizes(), arrays, op.reduces, op.counts_elements, op.folds, op.masks)


def read_formula(keys: SpecKeys, op: Op, parameters: list[Parameter], document: Document) -> Formula | None:
    """The formula, if it has no mistakes and defines every output."""
    key, scope, mask = op.formula_key, _scope(op, parameters), None
    if op.masks and keys.mask:
        indices = [each for each in scope.values if each.value != "acc"]
        if (mask := _parsed(keys.mask, scope._replace(values=indices), "mask", document)) is None:
            return None
        scope = scope._replace(
            values=[*scope.values, *(named(name, node.kind, node.axes) for name, node in mask.values)]
        )
    if (formula := _parsed(getattr(keys, key) or next(iter(op.formula_names)), scope, key, document)) is None:
        return None

    defined = [name for name, _ in formula.values]
    for name in keys.outputs:
        if name not in defined:
            document.complain(("outputs", name), f"the {key} gives {name} no value. Add a line `{name} = ...` to it.")
    if not keys.outputs and "out" in defined[:-1] and not op.masks:
        document.complain((key,), "out is the result, so it belongs on the last line. Rename the earlier value.")
    for part, word in ((mask, "mask"), (formula, key)) if op.masks else ():
        own = {*(each.name for each in parameters), *op.formula_names, *op.further_names} - {*keys.outputs}
        for name in (name for name, _ in part.values if name in own) if part else ():
            document.complain((word,), f"attention has its own {name}. Call this value {free_name(name, own)}.")
    return formula.masked_by(mask) if mask else formula


def _parsed(text: str, scope: Scope, key: str, document: Document) -> Formula | None:
    place, node = document.place(key), document.scalars.get((key,))
    if node and node.style != "|" and "\n" not in text.strip():
        lines = node.end_mark.line - node.start_mark.line - (node.style == ">")
        if lines > (node.style == ">") and re.search(r"(?<![<>=!])=(?!=)", text):
            document.complain((key,), f"YAML joins these lines into one. Write `{key}: |` and indent them below it.")
            return None
    try:
        return parse(text, scope)
    except FormulaError as error:
        first = node.start_mark.line + 1 if node and node.style == "|" else None
        for line, message in error.mistakes:
            document.mistakes.append(Mistake(Place(place.file, first + line if first else place.line), message))
        return None
