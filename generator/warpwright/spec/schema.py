"""The keys of a spec and the form of their values. What the values mean together is checked afterwards."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from warpwright.expr.parse import suggestion
from warpwright.model.architecture import ARCHITECTURES
from warpwright.model.fields import Shape, Sizes2
from warpwright.model.function import AUTO
from warpwright.ops import NAMED_OPS, OPS, algorithms_of
from warpwright.ops.base import ANY_LAYOUT, Op
from warpwright.runtime.dtypes import DTYPES, INDEX_DTYPES

FORMAT = 1
MAX_VARIANTS = 64
REAL_DTYPES = ("f64", "f32", "f16", "bf16")  # which the results of every op may have
ARRAY_DTYPES = tuple(name for name in DTYPES if name != "tf32")
NARROW_DTYPES = ("e4m3", "e5m2", "i8", "i4")  # which an operand of gemm may have as its own
SAME = "same"  # as an input's dtype: that of the operands

_LIBRARY = r"^(torch|np|numpy|cp|cupy|jnp|jax\.numpy|ml_dtypes|tl)\."  # as in torch.bfloat16
_DTYPE_SPELLINGS = {
    **{f"{prefix}{bits}": f"f{bits}" for prefix in ("fp", "float") for bits in (16, 32, 64)},
    **{"half": "f16", "float": "f32", "single": "f32", "double": "f64", "bfloat16": "bf16", "tfloat32": "tf32"},
    **{"int32": "i32", "int64": "i64", "long": "i64", "fp8": "e4m3", "float8_e4m3fn": "e4m3", "float8_e4m3": "e4m3"},
    **{"int8": "i8", "uint8": "u8", "bool_": "bool", "boolean": "bool", "float8_e5m2": "e5m2"},
}
_LAYOUTS = list(dict.fromkeys(layout for op in OPS.values() for layout in op.layouts if layout != ANY_LAYOUT))


def op_of(spec: Mapping[str, Any]) -> Op | None:
    """The op that a spec's unchecked keys ask for. Some keys turn a product into an op with further arguments."""
    name = str(spec.get("op")).strip().lower()
    with suppress(ValidationError):
        if TypeAdapter(bool).validate_python(spec.get("grouped", False)):
            return OPS[f"grouped_{name}"] if name in ("gemm", "dual_gemm") else NAMED_OPS.get(name)
    return OPS[_kind_of_product(spec)] if name == "gemm" else NAMED_OPS.get(name)


def _kind_of_product(spec: Mapping[str, Any]) -> str:
    operands = spec.get("operands")
    entries = [operands.get(name) if isinstance(operands, dict) else None for name in "ab"]
    a, b = (entry if isinstance(entry, dict) else {} for entry in entries)
    types = [choose_dtype.among(each.get("dtype") or spec.get("dtype")) for each in (a, b)]
    if types == [["i8"], ["i8"]] and "scale" not in a | b:
        return "integer_gemm"
    is_plain = not {"dtype", "scale", "offset"} & {*a, *b} and not {"i8", "e5m2"} & {*types[0]}
    return "gemm" if is_plain else "quantised_gemm"


class _Choice(NamedTuple):
    """One of a few words, in any of its spellings."""

    what: str
    choices: Collection[str]
    spellings: Mapping[str, str] = {}

    def __call__(self, text: str, offered: Iterable[str] = ()) -> str:
        """Raises ValueError, with a hint from among the `offered` choices, or else from all."""
        if word := self.read(text):
            return word
        if self.what == "layout" and re.fullmatch("[nt]{2}", text.strip().lower()):
            raise ValueError(
                f"{text} means one thing to BLAS and another to NumPy. Say how A and then B lie in memory: "
                "`x @ w.T` is row_col, and `x @ w` is row_row."
            )
        raise ValueError(f"there is no {self.what} {text}. {suggestion(text, list(offered) or self.choices)}")

    def read(self, text: str) -> str | None:
        word = re.sub(r"[-\s]+", "_", re.sub(_LIBRARY, "", text.strip().lower()))
        word = self.spellings.get(word, word)
        return word if word in self.choices else None

    def among(self, written: Any) -> list[str]:
        """The sound choices in a key that is not checked yet."""
        words = _as_list(written)
        return [word for each in words if (word := self.read(str(each)))] if isinstance(words, list) else []

    def field(self, offered: Callable[[Mapping[str, Any]], Iterable[str]] = lambda spec: ()) -> AfterValidator:
        """The validator of a key. Given the whole spec, `offered` gives the choices that would work there."""

        def choose(text: str, info: ValidationInfo) -> str:
            return self.read(text) or self(text, offered((info.context or {}).get("spec", {})))

        return AfterValidator(choose)


def operand_dtypes(spec: Mapping[str, Any]) -> list[str]:
    dtypes = (op_of(spec) or OPS["gemm"]).dtypes
    return [dtype for dtype in dtypes if dtype not in NARROW_DTYPES or "out_dtype" in spec]


def result_dtypes(op: Op | None) -> tuple[str, ...]:
    return ARRAY_DTYPES if op and op.any_type else REAL_DTYPES


def _input_dtypes(spec: Mapping[str, Any]) -> list[str]:
    """Those that an input of any shape may have."""
    return list(dict.fromkeys([*result_dtypes(op_of(spec)), *INDEX_DTYPES]))


def _op_layouts(spec: Mapping[str, Any]) -> list[str]:
    return [layout for layout in (op_of(spec) or OPS["gemm"]).layouts if layout != ANY_LAYOUT]


def _spec_dtypes(spec: Mapping[str, Any]) -> list[str]:
    return choose_dtype.among(spec.get("dtype"))


def _spec_layouts(spec: Mapping[str, Any]) -> list[str]:
    return _choose_layout.among(spec.get("layouts")) or _op_layouts(spec)


def _low_and_high(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("give the least value and the greatest, such as [0, 1]")
    return value


def _offer(choices: Iterable[str]) -> WithJsonSchema:
    """Editors complete the usual spellings, and do not mark the others as wrong."""
    return WithJsonSchema({"anyOf": [{"enum": list(choices)}, {"type": "string"}]})


def _as_list(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))


def _shape_text(value: Any) -> Any:
    words = value if isinstance(value, list) else None
    return f"[{', '.join(map(str, words))}]".lower() if words is not None else value


def _empty_entries(value: Any) -> Any:
    """`alpha:` with nothing after it is `alpha: {}`, and `[y, h]` is `{y: {}, h: {}}`."""
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        value = dict.fromkeys(value)
    if isinstance(value, dict):
        return {name: {} if entry is None else entry for name, entry in value.items()}
    return {} if value is None else value


def _several(name: Any) -> BeforeValidator:
    return BeforeValidator(_as_list, json_schema_input_type=name | list[name])


choose_dtype = _Choice("dtype", DTYPES, _DTYPE_SPELLINGS)
_ARCH_SPELLINGS = {name.replace("_", "") + a: name for name in ARCHITECTURES for a in ("", "a")} | {"sm_90a": "sm_90"}
choose_architecture = _Choice("architecture", ARCHITECTURES, _ARCH_SPELLINGS)
_choose_layout = _Choice("layout", _LAYOUTS)

DTypeName = Annotated[str, choose_dtype.field(_spec_dtypes), _offer(DTYPES)]
LayoutName = Annotated[str, _choose_layout.field(_spec_layouts), _offer(_LAYOUTS)]
ArchName = Annotated[str, choose_architecture.field(), _offer(ARCHITECTURES)]
OpName = Annotated[str, _Choice("op", NAMED_OPS).field(), _offer(NAMED_OPS)]
_OperandDType = Annotated[str, choose_dtype.field(operand_dtypes), _offer(DTYPES)]
_choose_narrow_dtype = _Choice("quantised dtype", NARROW_DTYPES, _DTYPE_SPELLINGS | {"int4": "i4"})
_NarrowDType = Annotated[str, _choose_narrow_dtype.field(), _offer(NARROW_DTYPES)]
_choose_input_dtype = _Choice("dtype", (*DTYPES, SAME), _DTYPE_SPELLINGS)
_InputDType = Annotated[str, _choose_input_dtype.field(_input_dtypes), _offer((*ARRAY_DTYPES, SAME))]
_ResultDType = Annotated[str, choose_dtype.field(lambda spec: result_dtypes(op_of(spec))), _offer(ARRAY_DTYPES)]
_OpLayout = Annotated[str, _choose_layout.field(_op_layouts), _offer(_LAYOUTS)]
ShapeText = Annotated[str, BeforeValidator(_shape_text, json_schema_input_type=list[str] | str)]
Range = Annotated[tuple[float, float], BeforeValidator(_low_and_high, json_schema_input_type=tuple[float, float])]
_SOME = Field(min_length=1), AfterValidator(_distinct)
DTypeNames = Annotated[tuple[DTypeName, ...], *_SOME, _several(DTypeName)]
LayoutNames = Annotated[tuple[LayoutName, ...], *_SOME, _several(LayoutName)]
ArchNames = Annotated[tuple[ArchName, ...], *_SOME, _several(ArchName)]


def _entries(keys: Any) -> BeforeValidator:
    return BeforeValidator(_empty_entries, json_schema_input_type=dict[str, keys | None] | list[str] | None)


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class ToleranceKeys(Keys):
    """An element passes when |got - want| <= rtol * |want| + atol * (the RMS of want)."""

    rtol: Annotated[float, Field(ge=0)]
    atol: Annotated[float, Field(ge=0)]


# Whether this is one tolerance or one for each dtype shows only in its keys, so tolerance.py reads it.
Tolerances = Annotated[
    dict[str, Any],
    BeforeValidator(lambda value: value, json_schema_input_type=ToleranceKeys | dict[str, ToleranceKeys]),
]


class InputKeys(Keys):
    """An array or a number that the formula reads."""

    shape: ShapeText | None = None
    """[n], [m], or a whole array's shape: `out`, or `x` in rows and reduce. An input without a shape is a scalar.

    A table, which the formula subscripts, has sizes of its own, such as [positions, n].
    """
    dtype: Annotated[tuple[_InputDType, ...], *_SOME, _several(_InputDType)] | None = None
    """An array's type, or two of which a call gives either. The default is out_dtype. A scalar may be i32 or i64."""
    optional: bool = False
    """Whether a call may leave it out. It then reads as its default, or as 0."""
    default: Annotated[float, Field(ge=-3.4e38, le=3.4e38)] | None = None
    """The value of a scalar, or of an optional array, when a call leaves it out."""
    range: Range | None = None
    """[low, high]: where `verify` draws its values. Calls are not held to it."""


class OperandKeys(Keys):
    """One of the op's own arrays, such as `a`, `b` or `x`."""

    dtype: _NarrowDType | None = None
    """For gemm: the operand's own type. Only b may be i4, which `f.pack` lays out."""
    scale: Sizes2 | None = None
    """For gemm: the rows and columns of the operand that share a scale. The call gains `a_scale` or `b_scale`."""
    offset: bool = False
    """For a scaled b of i8 or i4: whether the call may give `b_offset`, a zero point for each scale."""
    range: Range | None = None
    """[low, high]: where `verify` draws its values. Calls are not held to it."""


class OutputKeys(Keys):
    """One of the formula's named values, as a result."""

    dtype: _ResultDType | None = None
    """The default is out_dtype."""
    shape: ShapeText | None = None
    """The formula decides it: in rows, a value that is the same across the row has the shape [m]."""


class VariantKeys(Keys):
    """The keys that every variant has. The rest belong to its algorithm."""

    algorithm: str
    """How this variant computes the function."""
    doc: str | None = None
    """A note for the top of the variant's CUDA file."""
    dtype: DTypeNames | None = None
    """Some of the spec's types. The default is all of them."""
    layouts: LayoutNames | None = None
    """Some of the spec's layouts. The default is all of them."""
    arch: ArchNames | None = None
    """The architectures to serve. The default is all on which the variant fits."""
    tolerance: Tolerances | None = None
    """A variant with a looser tolerance than the spec's runs only when it is asked for by name."""
    by_name: bool = False
    """Whether it runs only when a call names it."""


def _flag_or_names(written: Any) -> bool | tuple[str, ...]:
    if not (isinstance(written, str) and len(written) == 1 and written.isalpha()):  # pydantic reads y and t as true
        with suppress(ValidationError):
            return TypeAdapter(bool).validate_python(written)
    if not (isinstance(names := _as_list(written), list) and names and all(isinstance(each, str) for each in names)):
        raise ValueError("write true, or a list of operands and inputs, such as [x, weight]")
    return tuple(each.strip() for each in names)


class SpecKeys(Keys):
    """One function, and the ways to compute it."""

    format: int = FORMAT
    """The version of the spec format."""
    name: str
    """The function's name in the generated package."""
    extends: str | None = None
    """Another spec, whose keys (but for name and doc) this one takes unless it gives its own."""
    op: OpName
    """The operation."""
    grouped: bool = False
    """For gemm and dual_gemm: whether the rows of `a` come in groups, each with its own matrix of `b`."""
    doc: str | None = None
    """What the function does."""
    dtype: Annotated[tuple[_OperandDType, ...], *_SOME, _several(_OperandDType)]
    """The operands' element type, or a list of them."""
    out_dtype: _ResultDType | None = None
    """The result's element type. The default is dtype."""
    layouts: Annotated[tuple[_OpLayout, ...], *_SOME, _several(_OpLayout)] | None = None
    """The memory orders for which fast kernels are compiled. Others are packed. The default is all."""
    operands: Annotated[dict[str, OperandKeys], _entries(OperandKeys)] = Field({})
    """For some of the op's own arrays, by name, a `range` as for an input. In gemm, also a type and scales."""
    inputs: Annotated[dict[str, InputKeys], Field(max_length=16), _entries(InputKeys)] = Field({})
    """Arrays and numbers that the formula reads, which become keyword arguments."""
    outputs: Annotated[dict[str, OutputKeys], Field(max_length=8), _entries(OutputKeys)] = Field({})
    """Several of the formula's named values, returned as a tuple."""
    epilogue: str | None = None
    """What becomes of each sum, `acc`."""
    formula: str | None = None
    """For rows and reduce: an expression over `x`, with reductions such as sum and max across the row."""
    score: str | None = None
    """For attention: the score of a query and a key, from their scaled product `acc`. The default is `acc`."""
    mask: str | None = None
    """For attention: whether the query `row` sees the key `col`. By default every query sees every key."""
    lse: bool = False
    """For attention: whether each query's log-sum-exp of its scores is a second result."""
    gradients: Annotated[
        bool | tuple[str, ...], PlainValidator(_flag_or_names, json_schema_input_type=bool | str | list[str])
    ] = False
    """True derives the gradients of the operands and the real arrays. A list names the arguments, scalars included."""
    tolerance: Tolerances | None = None
    """One {rtol, atol}, or one for each dtype."""
    shapes: tuple[Shape, ...] = ()
    """The problems that `bench` and `tune` time."""
    search: dict[str, Any] = Field({})
    """For `tune`: under each algorithm's name, a list of values for each parameter, or several such mappings."""
    variants: Annotated[dict[str, Any], Field(min_length=1, max_length=MAX_VARIANTS)] = Field({})
    """The ways to compute the function, in teaching order."""
    auto: bool = False
    """Whether the op's automatic variants serve beside the listed ones. Without `variants`, they always do."""


def json_schema() -> dict[str, Any]:
    """The schema for editors, with each algorithm's own keys."""
    schema = SpecKeys.model_json_schema()
    common = VariantKeys.model_json_schema()
    alternatives: list[dict[str, Any]] = []
    for algorithm in dict.fromkeys(algorithm for op in OPS for algorithm in algorithms_of(op).values()):
        own = algorithm.model_json_schema()
        properties = {"algorithm": {"const": algorithm.name}, **dict.fromkeys(list(common["properties"])[1:], True)}
        for key, values in own["properties"].items():
            is_open = {"anyOf": [values, {"const": AUTO}], "description": values.get("description", "")}
            properties[key] = values if key in own.get("required", ()) else is_open
        if (alternative := own | {"properties": properties}) not in alternatives:
            alternatives.append(alternative)
    variant = {"type": "object", "properties": common["properties"], "required": ["algorithm"], "anyOf": alternatives}
    schema["properties"]["variants"]["additionalProperties"] = variant
    schema["if"], schema["else"] = {"required": ["extends"]}, {"required": schema["required"]}
    return schema | {"required": ["name"], "title": "Warpwright spec"}
