"""Writes the specs of attention's backward pass, whose score has its derivatives among its named values."""

from collections.abc import Sequence
from dataclasses import replace

from warpwright.expr.derivative import differentiate
from warpwright.expr.printers import to_text
from warpwright.expr.steps import NoGradient, Steps
from warpwright.expr.tree import Axes, Kind, Node, kind_of, named, number, promote
from warpwright.model.function import Backward, Function, Gradients
from warpwright.ops import OPS
from warpwright.ops.attention.backward.slopes import SLOPE
from warpwright.spec.backward import BUILT_IN, Spec, input_entry

_SAVED = {"saved_out": "out", "saved_lse": "lse", "d_out": "d:out"}


def derive(function: Function, of: Sequence[str]) -> Gradients:
    """The first pass gives the gradients of the score's inputs too, and a second, if there are any, does not."""
    if "scale" in of:
        raise NoGradient("scale has no gradient. For a learned one, multiply acc by an input in the score.")
    has_lse, given = len(function.results) > 1, function.having("operand", "input", "scalar")
    inputs = [name for name in of if name not in ("q", "k", "v")]
    specs = [_backward_spec(function, inputs, "")]
    specs += [_backward_spec(function, [], "_frozen")] * ("outputs" in specs[0] and len(inputs) < len(of))
    reads = {each.name: each.name for each in given} | _SAVED | ({"d_lse": "d:lse"} if has_lse else {})
    passes = tuple(
        Backward(each["name"], reads, {name[2:]: name for name in ("d_q", "d_k", "d_v", *each.get("outputs", ()))})
        for each in specs
    )
    saving = "" if has_lse else f"{function.name}_saving"
    if saving:
        doc = f"As {function.name}, and it also returns the log-sum-exp, which its backward pass needs."
        specs.append(_like(function, saving, "attention", doc) | {"score": function.formula.texts[0], "lse": True})
    return Gradients(tuple(of), passes, saving, "", tuple(specs))


def _like(function: Function, name: str, op: str, doc: str) -> Spec:
    """A spec with the function's inputs and mask."""
    inputs = [each for each in function.having("input", "scalar") if each.name != "scale"]
    spec: Spec = {"name": name, "op": op, "doc": doc, "dtype": list(function.dtypes)}
    spec |= {"operands": ranges} if (ranges := _operand_ranges(function)) else {}
    spec |= {"inputs": {each.name: input_entry(function, each, "") for each in inputs}} if inputs else {}
    return spec | ({"mask": function.formula.texts[1]} if function.formula.mask else {})


def _operand_ranges(function: Function) -> Spec:
    return {name: {"range": list(function.ranges[name])} for name in "qkv" if name in function.ranges}


def _backward_spec(function: Function, inputs: Sequence[str], ending: str) -> Spec:
    values, outputs = _slopes(function, inputs)
    doc = f"The backward pass of {function.name}: the gradients of {', '.join(['q', 'k', 'v', *outputs])}."
    spec = _like(function, f"{function.name}_backward{ending}", "attention_backward", doc)
    spec |= {"score": "\n".join(values)} | ({"outputs": {f"d_{name}": {} for name in outputs}} if outputs else {})
    spec |= {"lse": True} if len(function.results) > 1 else {}
    return spec | ({"shapes": list(map(list, function.shapes))} if function.shapes else {})


def _slopes(function: Function, inputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """The lines of the score with its derivatives, and those of the inputs on which it depends."""
    op, formula, given = OPS["attention_backward"], function.formula, function.having("input", "scalar")
    own = [*op.formula_names, *op.further_names, *(each.name for each in (*op.operands, *given))]
    steps = Steps([*BUILT_IN, *own, *dict(formula.values), SLOPE, *(f"d_{name}" for name in inputs)])

    # Each pair has derivatives of its own, so every name counts as changing from pair to pair.
    names = {each.name: named(each.name, kind_of(each.dtype), Axes.BOTH) for each in given if not each.subscripted}
    tables = {each.name for each in function.subscripted} & {*inputs}

    def nudged(node: Node) -> Node:
        """The derivative by a table's element is that by a number which is added to it."""
        node = replace(node, operands=tuple(map(nudged, node.operands)))
        if node.op == "lookup" and node.value in tables:
            return Node("+", Kind.REAL, (node, named(f"{node.value} nudge", Kind.REAL, Axes.BOTH)))
        return node

    score = promote(formula.unmasked, Kind.REAL)
    names = steps.add_values(((name, nudged(node)) for name, node in formula.needed_by([score])[0]), names)
    result = steps.add(nudged(score), names)
    leaves = {"acc": "acc"} | {name: f"{name} nudge" if name in tables else name for name in inputs}
    found = differentiate(steps, [(result, number(1.0))], leaves.values())
    for line, step in steps.lines.items():
        if step.op == "+" and str(step.operands[1].value).endswith(" nudge"):
            steps.lines[line] = Node("promote", Kind.REAL, step.operands[:1])  # which is written as its operand is

    slopes = {f"d_{name}": found[leaf] for name, leaf in leaves.items() if leaf in found}
    last = steps.fresh("score")
    lines = [f"{name} = {to_text(node)}" for name, node in steps.written({last: result, SLOPE: number(0.0)} | slopes)]
    return [*lines, last], [name for name in inputs if f"d_{name}" in slopes]
