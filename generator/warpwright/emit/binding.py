"""Prints the Python module of one function: its plans, its reference and its typed `def`."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from warpwright.emit import plans
from warpwright.emit.plan_printer import Group
from warpwright.emit.python_plan import PythonPlan, kernel_constant
from warpwright.emit.sizes import sizes_procedure
from warpwright.expr.names import spelling
from warpwright.expr.printers import to_numpy
from warpwright.model.function import Function, Variant
from warpwright.model.plan import Cell, Instance, Kernel, Plan, Table
from warpwright.ops import OPS
from warpwright.ops.orders import order_of
from warpwright.ops.rendering import WIDTH, printable
from warpwright.runtime import run
from warpwright.runtime.dtypes import INDEX_DTYPES
from warpwright.runtime.options import Option
from warpwright.runtime.signature import Parameter

_PRINTER = PythonPlan()
_OPENING = '''"""The function {name}, which is defined last.

Each algorithm has a plan, which records what one call would do and launches nothing. `run.require` states a condition,
and `run.spend` adds to its estimated microseconds, with constants that describe an H100. The cheapest plan runs.
`run.row` holds the parameters of the variant, which `_VARIANTS` lists.{choosing}
"""'''
_CHOOSING = """ Where a variant has several candidates for them,
`run.table` holds a column for each parameter, and the plan scores all the candidates at once."""
_CALL_ARGUMENTS = {
    "variant": ("str", "The variant to run. By default, the one expected to be fastest."),
    "stream": ("rt.Stream", "The CUDA stream to run on. By default, the current one."),
    "workspace": ("rt.Array", "Scratch memory of at least `plan(...).workspace_bytes`. By default it is allocated."),
    "backend": ("str", '"emulator" runs the CUDA source on NumPy arrays. By default the arrays decide.'),
    "handle": ("rt.Handle", "A default stream and workspace, and with `autotune` the variant that proved fastest."),
}


def binding(function: Function, variant_plans: Sequence[Plan]) -> str:
    """The module's text, less its banner."""
    kernels = [
        line
        for kernel in plans.kernels(variant_plans)
        for line in _PRINTER.lines(f"{kernel_constant(kernel)} = ", _kernel(kernel), "", 0)
    ]
    constants = [f"_{each.name} = {each.value}  # {each.doc}" for each in plans.constants(variant_plans)]
    tables = _table_names(variant_plans)
    pairs = zip(function.variants, variant_plans, strict=True)
    procedures = filter(None, [sizes_procedure(function.signature), *plans.procedures(variant_plans)])
    code = [*map(_PRINTER.procedure, procedures), list(_reference(function))]
    numpy = ["import numpy as np", ""] * any("np." in line for lines in code for line in lines)
    opening = _OPENING.format(name=function.name, choosing=_CHOOSING * any(each.candidates for each in variant_plans))
    parts = [
        [
            opening,
            "",
            *numpy,
            "from warpwright import runtime as rt",
            "",
            *kernels,
            *[""] * bool(constants),
            *constants,
        ],
        *code,
        [
            *_signature(function),
            *(line for table, name in tables.items() for line in _PRINTER.lines(f"{name} = ", _table(table), "", 0)),
            *_assignment("_VARIANTS", "[", [_variant(*pair, function, tables) for pair in pairs], "]"),
        ],
        list(_definition(function)),
    ]
    return "\n\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _kernel(kernel: Kernel) -> Group:
    variant, name = kernel.path.removesuffix(".cu"), kernel.symbol.rpartition("::")[2]
    usual = run.Kernel.of("", variant, name)
    if (usual.path, usual.symbol) == (kernel.path, kernel.symbol):
        return Group("rt.Kernel.of(", ["__file__", *_literals(variant, name)], packed=True)
    return Group("rt.Kernel(", ["__file__", *_literals(kernel.path, kernel.symbol)], packed=True)


def _table_names(variant_plans: Sequence[Plan]) -> dict[Table, str]:
    """A constant for each table of candidates. A variant that has only one candidate lists it in place."""
    names: dict[Table, str] = {}
    for table in (table for plan in variant_plans if len(plan.rows) > 1 for each in plan.candidates for table in each):
        namesakes = sum(other.name == table.name for other in names)
        names.setdefault(table, f"_{table.name.upper()}{f'_{namesakes + 1}' * bool(namesakes)}")
    return names


def _table(table: Table) -> Group:
    closing = ",)" if len(table.columns) == 1 else ")"
    header = Group("(", _literals(*table.columns), closing, packed=True)
    rows = [Group("(", [*map(_cell, row)], closing, packed=True) for row in table.rows]
    return Group("rt.Table(", [header, *rows], packed=all(len(str(row)) < WIDTH // 3 for row in rows))


def _row(row: Mapping[str, Cell], opening: str, closing: str = "") -> Group:
    return Group(
        f"{opening}{{", [f'"{name}": {_cell(cell)}' for name, cell in row.items()], f"}}{closing}", packed=True
    )


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Instance):
        return _literal(cell)
    return kernel_constant(cell.kernel) + f".ending{_literal(cell.last)}" * bool(cell.last)


def _literal(value: object) -> str:
    if callable(value):
        return "_sizes"
    if isinstance(value, Option):
        required = len(value) - len(value._field_defaults)
        return f"rt.{type(value).__name__}({', '.join([*_literals(*value[:required]), *_settings(value)])})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    return json.dumps(value) if isinstance(value, str) else repr(value)


def _literals(*values: object) -> list[str]:
    return [_literal(value) for value in values]


def _settings(record: Parameter | Option) -> list[str]:
    """The fields that differ from their defaults, as keyword arguments."""
    changed = (key for key, usual in record._field_defaults.items() if getattr(record, key) != usual)
    return [f"{key}={_literal(getattr(record, key))}" for key in changed]


def _assignment(name: str, opening: str, items: Sequence[Group | str], closing: str = ")") -> Iterator[str]:
    return _PRINTER.lines(f"{name} = ", Group(opening, items, closing), "", 0)


def _reference(function: Function) -> Iterator[str]:
    hooks, preamble = OPS[function.op].preamble(function)
    arguments = [f"{spelling(each.name)}: rt.Values" for each in function.having("operand", "input", "scalar")]
    arguments += [
        f"{each.name}: {'bool' if each.is_flag else 'tuple[int, int]'}" for each in function.signature.options
    ]
    returns = "rt.Values" if len(function.results) == 1 else "tuple[rt.Values, ...]"
    yield from _PRINTER.lines("def ", Group("_reference(", [*arguments, *hooks]), f" -> {returns}:", 0)
    yield '    """The function in float64. NumPy arrays get this result, and the kernels are checked against it."""'
    yield from (f"    {line}" for line in preamble)
    for name, node in function.needed_values:
        yield f"    {spelling(name)} = {to_numpy(node)}"
    yield from (f"    {line}" for line in OPS[function.op].reference_ending(function, to_numpy))


def _signature(function: Function) -> Iterator[str]:
    def parameter(each: Parameter) -> Group:
        return Group("rt.Parameter(", [*_literals(each.name, each.role), *_settings(each)])

    signature = function.signature
    items: list[Group | str] = [f"dtypes={_literal(signature.dtypes)}"]
    items.append(Group("parameters=(", [parameter(each) for each in signature.parameters]))
    for key, usual in signature._field_defaults.items():
        if (value := getattr(signature, key)) != usual:
            several = isinstance(value, tuple) and len(value) > 1
            items.append(Group(f"{key}=(", _literals(*value)) if several else f"{key}={_literal(value)}")
    return _assignment("_SIGNATURE", "rt.Signature(", items)


def _variant(variant: Variant, plan: Plan, function: Function, tables: Mapping[Table, str]) -> Group:
    items: list[Group | str] = [_literal(variant.name), f"_{plan.procedure.name}"]
    if variant.dtypes != function.dtypes:
        items.append(f"dtypes={_literal(variant.dtypes)}")
    if variant.capabilities:
        items.append(f"capabilities={_literal(variant.capabilities)}")
    if variant.tuned:
        calls = [Group("rt.Tuned(", _literals(*call)) for call in variant.tuned]
        items.append(Group("tuned=[", calls, "]"))
    items += ["by_name_only=True"] * variant.by_name_only
    if order := order_of(function, variant):
        items.append(f"order=rt.Order({_literal(order.name)}, rank={order.rank}{', by_packs=True' * order.by_packs})")
    if plan.parameters:
        items.append(_row(plan.parameters, "parameters="))
    elif len(rows := plan.rows) == 1:
        items.append(_row(rows[0], "candidates=rt.Table.of([", "])"))
    elif rows:
        first, *others = (" * ".join(map(tables.__getitem__, each)) for each in plan.candidates)
        items.append("\n        + ".join([f"candidates={first}", *others]))
    return Group("rt.Variant(", items, packed=not any("\n" in str(each) for each in items))


def _definition(function: Function) -> Iterator[str]:
    outputs = function.having("output")
    result = "rt.Array" if len(outputs) == 1 else f"tuple[{', '.join(['rt.Array'] * len(outputs))}]"
    matrix, options = function.signature.sparse, function.signature.options
    arguments = [f"{each.name}: rt.Array" for each in function.having("operand")]
    arguments[: 3 * bool(matrix)] = [f"{matrix}: object"] * bool(matrix)
    arguments += [f"{o.name}: {'bool' if o.is_flag else 'int | tuple[int, int]'} = {o.default}" for o in options] + [
        "*"
    ]
    arguments[-1:-1] = ["axis: int | None = -1"] * bool(function.signature.axis)
    own = OPS[function.op].own_scalars
    arguments[-1:-1] = [f"{name}: float | rt.Array | None = None" for name in own]
    for each in (each for each in function.having("input", "scalar") if each.name not in own):
        if each.role == "scalar":
            default = f" = {function.defaults[each.name]!r}" if each.name in function.defaults else ""
            arguments.append(f"{each.name}: {'int' if each.dtype in INDEX_DTYPES else 'float'} | rt.Array{default}")
        else:
            arguments.append(f"{each.name}: rt.Array{' | None = None' * each.optional}")
    arguments.append(f"out: {result} | None = None")
    arguments += [f"{name}: {kind} | None = None" for name, (kind, _) in _CALL_ARGUMENTS.items()]
    values = tuple(
        f"{own[each.name][0]} if {each.name} is None else {each.name}" if each.name in own else _passed(each)
        for each in function.having("operand", "input", "scalar")
    )
    if matrix:
        values = (f'*rt.csr_arrays("{matrix}", {matrix}, {values[3]})', *values[3:])

    yield "@rt.function(_SIGNATURE, _VARIANTS, _reference)"
    yield from _PRINTER.lines("def ", Group(f"{function.name}(", arguments), f" -> rt.Call[{result}]:", 0)
    text = "\n".join(_docstring(function)).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    yield from textwrap.indent(f'"""{text}\n"""', "    ").split("\n")
    gathered = Group("(", values, packed=True) if len(values) > 1 else f"({values[0]},)"
    axis = ["axis=axis"] * bool(function.signature.axis)
    chosen = [f"options=({', '.join(each.name for each in options)}{',' * (len(options) == 1)})"] * bool(options)
    yield from _PRINTER.lines("return ", Group("rt.Call(", [gathered, "out", *_CALL_ARGUMENTS, *axis, *chosen]), "", 1)


def _passed(parameter: Parameter) -> str:
    if parameter.role == "scalar" and parameter.dtype in INDEX_DTYPES:
        return f'rt.whole("{parameter.name}", {parameter.name}, "{parameter.dtype}")'
    return parameter.name


def _docstring(function: Function) -> Iterator[str]:
    def described(parameter: Parameter) -> str:
        if parameter.role == "scalar":
            number = f"whole number that {parameter.dtype} holds" if parameter.dtype in INDEX_DTYPES else "number"
            usual = f" {op.own_scalars[parameter.name][1]}" if parameter.name in op.own_scalars else ""
            return f"A {number}, or a one-element array that is read on the device.{usual}"
        dtype = " or ".join(function.dtypes) if parameter.dtype in ("T", "stored") else parameter.dtype
        dtype += f", or of {parameter.also}" * bool(parameter.also)
        named = () if function.signature.axis else parameter.axes
        shape = ", ".join([*["..."] * (function.signature.batch_axes > 0 and not parameter.shared), *named])
        if parameter.name in op.own_inputs:
            return f"[{shape}] of {dtype.replace('index', 'i32 or i64')}. {op.own_inputs[parameter.name]}"
        return f"[{shape}] of {dtype}." + f" If left out, it reads as {parameter.default:g}." * parameter.optional

    for paragraph in printable(function.doc).split("\n"):
        yield from textwrap.wrap(paragraph, WIDTH - 8) or [""]
    op, matrix = OPS[function.op], function.signature.sparse
    if op.takes_formula:
        yield from ["", f"The {op.formula_key} is:", ""]
        yield from (f"    {line}".rstrip() for line in printable(function.formula.text).split("\n"))
    yield from ["", "Args:"]
    if matrix:
        yield f"    {matrix}: A CuPy, SciPy or PyTorch CSR matrix, or an `rt.Csr`, with 32- or 64-bit indices."
    read = function.having("operand", "input", "scalar")[3 * bool(matrix) :]
    for each in read:
        yield from textwrap.wrap(
            f"{each.name}: {described(each)}", WIDTH - 4, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    yield from (f"    {option.name}: {text}" for option, text in op.options.items())
    if function.signature.axis:
        yield "    axis: The axis to reduce, which the result lacks. None reduces all, to an array with no axes."
    yield f"    out: Where to write the result{'s' * (len(function.having('output')) > 1)}. By default, new memory."
    yield from (f"    {name}: {text}" for name, (_, text) in _CALL_ARGUMENTS.items())
    yield from ["", "Returns:"]
    yield from (f"    {each.name}: {described(each)}" for each in function.having("output"))
