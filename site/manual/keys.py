"""Macros that print the keys page from the code: a spec's keys, the formula's functions, the ops and algorithms."""

import inspect
import json
from collections.abc import Mapping
from typing import Any

from manual.allowed import Probe, open_parameters
from manual.markup import paragraphs, table, text
from manual.sources import one_line
from warpwright.expr.primitives import CALLABLE, CASTS, REDUCTIONS
from warpwright.model.function import Algorithm, Function
from warpwright.ops import OPS
from warpwright.ops.base import ANY_LAYOUT, Op
from warpwright.ops.custom import Custom
from warpwright.spec import automatic, tables
from warpwright.spec.schema import (
    ARRAY_DTYPES,
    FORMAT,
    SAME,
    InputKeys,
    Keys,
    OperandKeys,
    OutputKeys,
    SpecKeys,
    ToleranceKeys,
    VariantKeys,
)

_TITLES: dict[type[Keys], str] = {
    SpecKeys: "A spec",
    OperandKeys: "An operand",
    InputKeys: "An input",
    OutputKeys: "An output",
    ToleranceKeys: "A tolerance",
    VariantKeys: "A variant",
    tables.Table: "A tuning table",
    tables.Choice: "A tuned choice",
}
_COLUMNS = ["Key", "Meaning", "Allowed", "Default"]
_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "`true`, `false`",
    "array": "a list",
    "object": "a mapping",
}

# A key that has no docstring stops the build until it is described here.
_UNDOCUMENTED = {
    "rtol": "The error that is allowed, as a share of the element.",
    "atol": "The further error that is allowed, as a share of the root mean square of all elements.",
    "format": "The version of the table format.",
    "function": "The spec's name.",
    "gpu": "The GPU's name, as its driver gives it.",
    "variants": "The variants that tuning found.",
    "choices": "The winner for each call that was timed.",
    "shape": "The call's sizes, as in an entry of `shapes`.",
    "dtype": "The type of its operands.",
    "layout": "Their memory order.",
    "variant": "The variant that it runs.",
    "microseconds": "That variant's time, which is only for the reader.",
    "hash": "Written by `tune`.",
}


def keys() -> str:
    parts = []
    for model, title in _TITLES.items():
        schemas, stated = model.model_json_schema()["properties"], _stated().get(model, {})
        rows = []
        for key, field in model.model_fields.items():
            meaning = text(field.description or _UNDOCUMENTED[key])
            rows.append([f"`{key}`", meaning, stated.get(key) or _allowed(schemas[key]), _default(field)])
        parts += [f"## {title}", text(inspect.getdoc(model)), table(_COLUMNS, rows)]
    return paragraphs(*parts)


def _stated() -> dict[type[Keys], dict[str, str]]:
    """The allowed values of the keys whose schema is looser than the checks that follow it."""
    dtypes = "one or more of " + _code(dict.fromkeys(dtype for op in OPS.values() for dtype in op.dtypes))
    tolerance, of_the_op = f"{_link(ToleranceKeys)}, or one under each dtype", "see the op's table below"

    def named(model: type[Keys], key: str) -> str:
        limits = (each for each in SpecKeys.model_fields[key].metadata if hasattr(each, "max_length"))
        return "".join(f"up to {each.max_length} " for each in limits) + f"names, each with {_link(model)}"

    entries: dict[str, type[Keys]] = {
        "operands": OperandKeys,
        "inputs": InputKeys,
        "outputs": OutputKeys,
        "variants": VariantKeys,
    }
    spec = {"format": f"`{FORMAT}`", "dtype": dtypes, "tolerance": tolerance, "shapes": f"a list; {of_the_op}"}
    return {
        SpecKeys: spec | {key: named(model, key) for key, model in entries.items()},
        InputKeys: {"dtype": "one or two of " + _code((*ARRAY_DTYPES, SAME)), "shape": of_the_op},
        OutputKeys: {"shape": "the one that it has"},
        VariantKeys: {"algorithm": "one of the op's, below", "dtype": dtypes, "tolerance": tolerance},
        tables.Table: {
            "format": f"`{tables.FORMAT}`",
            "variants": named(VariantKeys, "variants"),
            "choices": f"a list, in which each entry is {_link(tables.Choice)}",
        },
        tables.Choice: {"dtype": "one of the spec's", "layout": "one of the spec's"},
    }


def _link(model: type[Keys]) -> str:
    title = _TITLES[model].lower()
    return f"[{title}](#{title.replace(' ', '-')})"


def automatic_variants() -> str:
    """A row for each automatic variant, with the ops that have it."""
    ops: dict[tuple[str, str], list[str]] = {}
    for op in OPS:
        for name, entry in automatic.entries(op).items():
            ops.setdefault((name, one_line(entry)), []).append(op)
    rows = ([f"`{name}`", f"`{line}`", _code(owners)] for (name, line), owners in ops.items())
    return table(["Variant", "As a spec would write it", "Ops"], rows)


def functions() -> str:
    reducing = ", ".join(f"`{name}`" for name, op in OPS.items() if (op.reduces or op.folds) and not op.is_form)
    rows = [[f"`{name}({', '.join('xyz'[: each.arity])})`", each.meaning] for name, each in sorted(CALLABLE.items())]
    rows += [["`rand(seed)`", "a uniform value in [0, 1) for each element; in `rows`, `gemm`, `dual_gemm` only"]]
    rows += [[f"`{name}(x)`", "`x != 0`" if name == "bool" else f"`x` rounded to `{name}`"] for name in CASTS]
    rows += [
        [f"`{name}(x)`", f"across the row, {each.meaning}; in {reducing} only"] for name, each in REDUCTIONS.items()
    ]
    return table(["Function", "Gives"], rows)


def algorithms(catalogue: Mapping[str, Function]) -> str:
    parts = []
    seen: dict[type[Algorithm], str] = {}
    for name, op in OPS.items():
        parts += [f"## op: {name}", text(inspect.getdoc(op)) * op.is_form, _op(op)]
        for each in op.algorithms:
            if each in seen:
                about = f"As for [`{seen[each]}`](#{seen[each]}-{each.name}), within the registers that this op leaves."
            else:
                about = _algorithm(each, op.dtypes, Probe.of(each, name, catalogue))
            parts += [f"### {each.name} {{ #{name}-{each.name} }}", about]
            seen.setdefault(each, name)
    return paragraphs(*parts, "## Any op", "### custom", _algorithm(Custom, (), None))


def _op(op: Op) -> str:
    rows = [
        ["`dtype`", _code(op.dtypes)],
        ["`layouts`", "none: every memory order is taken" if op.layouts == (ANY_LAYOUT,) else _code(op.layouts)],
        ["Names in `operands`", _code(each.name for each in op.operands if each.name not in op.structured) or "none"],
        ["An entry of `shapes`", f"`[{', '.join(op.size_names)}]`"],
    ]
    if op.takes_formula:
        rows += [
            ["An input's `shape`", _code(op.input_shapes)],
            [f"Names in `{op.formula_key}`", _code(op.formula_names)],
        ]
    return table(["Key", "Allowed"], rows)


def _algorithm(algorithm: type[Algorithm], dtypes: tuple[str, ...], probe: Probe | None) -> str:
    gpus = ", ".join(f"sm_{each}" for each in algorithm.capabilities or ()) or "every GPU"
    types = ", ".join(each for each in dtypes if each in (algorithm.dtypes or dtypes)) or "any type"
    schemas, rows = algorithm.model_json_schema()["properties"], []
    for key, field in algorithm.model_fields.items():
        allowed, default = (probe and probe.allowed(key)) or _allowed(schemas[key]), _default(field)
        if probe and key in open_parameters(algorithm):
            allowed += "<br>or [`auto`](#open-parameters)"
        if probe and field.default is None:
            default = f"worked out; here `{json.dumps(getattr(probe.settled, key))}`"
        rows.append([f"`{key}`", text(field.description or ""), allowed, default])
    about = f"{text(inspect.getdoc(algorithm))}\n\nIt serves {types}, on {text(gpus)}."
    if probe and rows:
        about += f" The values below are those for `{probe.target.function.name}` in `{probe.target.dtypes[0]}`."
    return paragraphs(about, table(_COLUMNS, rows) if rows else "")


def _code(words: Any) -> str:
    return ", ".join(f"`{each}`" for each in words)


def _default(field: Any) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, {}, ()) else f"`{json.dumps(value).strip(chr(34))}`"


def _allowed(schema: Mapping[str, Any]) -> str:
    """A JSON schema in words. Where it lists the choices, other spellings of them are left out."""
    options = _options(schema)
    if choices := next((each["enum"] for each in options if "enum" in each), None):
        return "one or more of " * any(each.get("type") == "array" for each in options) + _code(choices)
    return " or ".join(dict.fromkeys(map(_kind, options)))


def _kind(schema: Mapping[str, Any]) -> str:
    if [each.get("type") for each in schema.get("prefixItems", ())] == ["number", "number"]:
        return "a list of two numbers"
    return _KINDS[schema.get("type", "object")] + _bounds(schema)


def _options(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    if "anyOf" in schema:
        return [option for each in schema["anyOf"] for option in _options(each)]
    return [] if schema.get("type") == "null" else [schema]


def _bounds(schema: Mapping[str, Any]) -> str:
    words = {"minimum": " from {:g}", "maximum": " to {:g}"}
    return "".join(form.format(schema[key]) for key, form in words.items() if key in schema)
