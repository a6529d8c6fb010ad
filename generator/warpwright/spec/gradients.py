"""The key `gradients`: derives the specs of a function's backward pass, which are then read as any others are."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from warpwright.expr.parse import suggestion
from warpwright.expr.printers import to_text
from warpwright.expr.steps import NoGradient, Steps
from warpwright.expr.tree import Kind
from warpwright.model.function import Backward, Function, Gradients
from warpwright.ops import OPS
from warpwright.runtime.dtypes import DTYPES
from warpwright.runtime.gradients import is_smooth
from warpwright.spec import attention
from warpwright.spec.backward import BackwardSpec, Spec, as_written, input_entry
from warpwright.spec.schema import SAME

_WRITTEN = ("rows", "reduce", "gemm", "dual_gemm", "gemv", "attention")
_GROUPED = ("grouped_gemm", "grouped_dual_gemm")
_DUAL = ("dual_gemm", "grouped_dual_gemm")
OPS_WITH_GRADIENTS = (*_WRITTEN, *_GROUPED)


def derive(function: Function, asked: bool | Sequence[str]) -> Gradients:
    """Raises NoGradient."""
    of = _arguments(function, asked)
    if function.op == "attention":
        return attention.derive(function, of)
    steps = [every := BackwardSpec(function, of)]

    # Frozen weights want no gradient, and neither do optional arrays that a call leaves out.
    optional = [each.name for each in function.having("input") if each.optional]
    spared = {name for name in (*every.totals, *optional) if every.gives.get(name) in every.spec.get("outputs", ())}
    if spared and every.gives.keys() - spared:
        steps.append(BackwardSpec(function, [name for name in of if name not in spared], "_frozen"))
    specs = [each.spec for each in steps if each.spec]

    saving = product = adding = ""
    if OPS[function.op].summed_axes:
        if any(source in OPS[function.op].formula_names for each in steps for source in each.reads.values()):
            specs.append(_saving_spec(function, saving := f"{function.name}_saving"))
        if any(each.name in of for each in function.having("operand")):
            specs.append(_product_spec(function, adds=False))
            product = specs[-1]["name"]
            if function.op in _DUAL:  # an addend's boxes cost a stage, so the products that have none go without
                specs.append(_product_spec(function, adds=True))
                adding = specs[-1]["name"]
    passes = tuple(Backward(each.spec["name"] if each.spec else "", each.reads, each.gives) for each in steps)
    grouped = _grouped_specs(function) if function.op in _GROUPED else []
    helpers = [each["name"] for each in grouped]
    return Gradients(tuple(of), passes, saving, product, (*specs, *grouped), adding, *helpers)


def as_yaml(spec: Mapping[str, Any]) -> str:
    """A derived spec as a file would hold it."""

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
            return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    return yaml.dump(dict(spec), Dumper=Dumper, sort_keys=False, default_flow_style=None, width=120)


def _arguments(function: Function, asked: bool | Sequence[str]) -> list[str]:
    """Those that get a gradient."""
    if function.quantised:
        raise NoGradient("a product with quantised operands has no gradients. Remove the key.")
    if function.op not in OPS_WITH_GRADIENTS:
        raise NoGradient(f"{function.op} has no gradients; only {', '.join(_WRITTEN)} have. Remove the key.")
    if "e4m3" in function.dtypes:
        raise NoGradient("a gradient has its operand's type, and e4m3 is too narrow for one. Remove the key.")
    given = {each.name: each for each in function.having("operand", "input", "scalar")}
    smooth = [name for name, each in given.items() if is_smooth(each)]
    tables = [each.name for each in function.having("input") if each.axes not in OPS[function.op].input_shapes.values()]
    tables += [each.name for each in function.subscripted if function.op != "rows"]
    tables *= function.op != "attention"
    usual = [name for name in smooth if given[name].role != "scalar" and name not in tables]
    names = usual if isinstance(asked, bool) else asked
    for name in names:
        if name not in given:
            raise NoGradient(f"there is no input {name}. {suggestion(name, smooth)}")
        if name not in smooth:
            raise NoGradient(f"{name} is {given[name].dtype}, which has no gradient. {suggestion('', smooth)}")
        if name in tables:
            raise NoGradient(f"{name} is a table, and a gradient cannot be scattered into one. List other inputs.")
    return [name for name in given if name in names]


def _saving_spec(function: Function, name: str) -> Spec:
    """The function itself, with its sums as further results."""
    op, steps = (
        OPS[function.op],
        Steps([*dict(function.formula.values), *(each.name for each in function.signature.parameters)]),
    )
    values = dict(function.needed_values)
    inputs = [each for each in function.having("input", "scalar") if each.name not in op.own_inputs]
    if (first := function.having("output")[0].name) not in values:
        values[first] = function.formula.result
    saved = {steps.fresh(f"saved_{each}"): each for each, kind in op.formula_names.items() if kind == Kind.REAL}
    lines = [*(f"{each} = {to_text(node)}" for each, node in values.items()), *map(" = ".join, saved.items())]
    outputs = {
        each.name: {} if as_written(each.dtype) == SAME else {"dtype": each.dtype} for each in function.having("output")
    }
    return {
        "name": name,
        "op": function.op.removeprefix("grouped_"),
        **({"grouped": True} if function.op in _GROUPED else {}),
        "doc": f"As {function.name}, and it also returns the sums that its backward pass needs.",
        "dtype": list(function.dtypes),
        "layouts": list(function.layouts),
        "inputs": {each.name: input_entry(function, each, "out") for each in inputs},
        "epilogue": "\n".join(lines),
        "outputs": outputs | {each: {} for each in saved},
    }


def _product_spec(function: Function, adds: bool) -> Spec:
    """All the functions that have the same types share it, and so share its compiled kernels."""
    dtypes = [dtype for dtype in DTYPES if dtype in function.dtypes]
    name, op = "backward_product", Spec(op="gemm")
    if function.op in _GROUPED:
        name, op = "backward_grouped_product", op | {"grouped": True}
    if not adds:
        doc = "The product by which backward passes get the gradients of their operands."
        return {"name": f"{name}_{'_'.join(dtypes)}", **op, "doc": doc, "dtype": dtypes}
    return {
        "name": f"{name}_add_{'_'.join(dtypes)}",
        **op,
        "doc": "The product in the backward passes of dual_gemm, where the gradient of `a` is a sum of two.",
        "dtype": dtypes,
        "inputs": {"c": {"shape": "out", "optional": True}},
        "epilogue": "acc + c",
    }


def _grouped_specs(function: Function) -> list[Spec]:
    """The sums over each group's rows. Those of an input's gradient have that input's type."""
    dtypes = [dtype for dtype in DTYPES if dtype in function.dtypes]
    outer = "The product by which the backward passes of grouped products get the gradient of each group's matrix."
    total = "The sum by which the backward passes of grouped products add up the gradients of rows that repeat."
    return [
        {"name": f"backward_grouped_outer_{'_'.join(dtypes)}", "op": "grouped_outer", "doc": outer, "dtype": dtypes},
        {"name": "backward_grouped_sum", "op": "grouped_sum", "doc": total, "dtype": list(OPS["grouped_sum"].dtypes)},
    ]
