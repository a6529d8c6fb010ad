"""Draws a spec of any op from a seed: its types, inputs, formula, algorithm and parameters."""

from random import Random

from drawn import masks
from warpwright.expr.primitives import CASTS, DOWN, REDUCTIONS
from warpwright.expr.tree import Kind
from warpwright.ops import OPS

WEIGHTS = {"gemm": 6, "dual_gemm": 1, "gemv": 2, "rows": 6, "reduce": 2, "conv2d": 2, "spmv": 1, "trsm": 0.5}
WEIGHTS |= dict.fromkeys(("grouped_dual_gemm", "grouped_outer", "grouped_sum", "integer_gemm"), 0.3)
# Some of these are names that the kernels or their references use too.
NAMES = ["bias", "weight", "gain", "y", "index", "sum_x", "lane", "tile", "self", "n", "T", "range", "shared"]
NUMBERS = ["0.3", "2", "0.5", "-1.7", "3", "1e-6", "100"]
FORMS = [
    *["({} + {})", "({} - {})", "({} * {})"] * 3,
    *["({} / (1 + abs({})))", "({} / {})", "maximum({}, {})", "minimum({}, {})", "scaled({}, {})", "({} ** 2)"],
    *[f"{name}({{}})" for name in ("relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh", "exp", "abs", "-")],
    *[f"{name}({{}})" for name in ("erf", "expm1", "exp2", "sign", "softplus")],
    *[f"{name}(clamp({{}}, -9, 9))" for name in ("floor", "ceil", "round")],
    *["log1p(abs({}))", "log2(abs({}))", "sin(pi * tanh({}))", "cos(clamp({}, -9, 9))"],
    *["log(abs({}))", "sqrt(abs({}))", "rsqrt(abs({}) + 1e-6)", "clamp({}, -2, 448)", "(abs({}) ** 1.5)"],
    *["({} if {} > {} else {})", "({} if 0 <= {} < 1 else {})"],
]
ROW_FORMS = [
    *(f"{name}({{0}})" for name in REDUCTIONS),
    *["({0} - max({0}))", "({0} - mean({0}))", "sum(exp({0} - max({0})))", "rsqrt(mean({0} * {0}) + 1e-6)"],
    *["sum(x * exp(({0} - max({0})) / 2))", "mean(exp2(min({0}) - {0}))"],
]
WHOLE_SCALAR, TABLE = "count", "table"
PLACED = [  # leaves that only rows has, or the products too
    *["x[col + 1 if col < n - 1 else 0]", "x[n - 1 - col]", "(x[col - 3] if col > 2 else 1)", "x[0]"],
    *[f"{TABLE}[row % 3, col]", f"{TABLE}[col % 3, 0]", f"rand({WHOLE_SCALAR})"],
]
VALUES = {
    "threads": [32, 64, 96, 128, 256, 512, 768, 1024],
    "packs": [1, 2, 3, 4, 8],
    "lanes": [2, 4, 8, 16, 32],
    "elements": [4, 8, 16, 32],
    "slice_kb": [1, 8, 32, 64],
    "blocks_per_sm": [1, 2, 4],
    "items": [1, 3, 8, 12],
    "columns": [16, 32, 64, 128],
    "thread_columns": [1, 2, 4],
    "depth": [16, 32, 64],
    "stages": [2, 3, 4, 5],
    "padding": [0, 1, 4, 8],
    "thread_tile": [[4, 4], [8, 4], [2, 8], [8, 8]],
    "warp_tile": [[16, 32], [32, 32], [32, 64], [64, 32], [64, 64]],
    "cluster": [[1, 1], [2, 1], [1, 2], [2, 2]],
    "keys": [32, 64, 96, 128],
    "wide_keys": [48, 64, 80],
    "warps": [1, 2, 4, 8],
    "warp_queries": [16, 32],
    "owned": [0, 1, 2, 3],
    "band": [1, 2, 3, 8],
    "swap": [False, True],
    "queries": [32, 48, 64],
    "narrow_queries": [64, 80, 96],
    "narrow_consumers": [2, 3],
    "split": [1, 2, 3, 4],
    "split_in": ["workspace", "cluster"],
}


def drawn_spec(random: Random) -> dict:
    """A spec of one type, one layout and one variant. Its parameters need not fit together."""
    (op,) = random.choices(list(OPS.values()), [WEIGHTS.get(name, 1) for name in OPS])
    algorithm = random.choice(op.algorithms)
    dtype = random.choice([each for each in algorithm.dtypes or op.dtypes if each not in algorithm.rounds])
    spec = {"name": "f", "op": op.name, "dtype": dtype, "variants": {"v": drawn_variant(random, algorithm)}}
    if op.is_form:
        spec |= _form(random, op, dtype, algorithm.name)
    if len(op.layouts) > 1:
        spec["layouts"] = random.choice(op.layouts)
    if not op.takes_formula:
        return spec
    if op.masks:
        return spec | _attention(random, op, dtype)
    if dtype in ("e4m3", "e5m2", "i8") or random.random() < 0.4:
        spec["out_dtype"] = random.choice(["f32", "f32", "bf16", "f16", *CASTS[3:] * op.any_type])
    spec["inputs"] = {name: _input(random, op, dtype) for name in random.sample(NAMES, random.randrange(4))}
    leaves = [*spec["inputs"], *(f"({size} % 7)" for size in op.sizes() if size not in spec["inputs"])]
    placed = [each for each in PLACED if "n" not in spec["inputs"] or "n -" not in each]
    placed = [each for each in placed if op.counts_elements or (op.folds and "x[" not in each)]
    leaves += [WHOLE_SCALAR, *random.sample(placed, min(2, len(placed)))]
    lines = _formula(random, op, leaves, algorithm.name != "elementwise")
    used = {WHOLE_SCALAR: {"dtype": random.choice(["i32", "i64"])}, TABLE: {"shape": [3, "n"], "dtype": "f32"}}
    spec["inputs"] |= {name: keys for name, keys in used.items() if any(name in line for line in lines)}
    if algorithm.name == "down":
        lines.append(f"total = {random.choice(DOWN)}({random.choice(['h', 'result'])}, axis=0) * (col % 3 + 0.5)")
        spec["outputs"] = {"total": {}} | random.choice([{}, {"result": {}}])
    elif algorithm.folds:
        axis = random.choice([-1, 0])
        lines.append(f"total = {random.choice(list(REDUCTIONS))}({random.choice(['h', 'result'])}, axis={axis})")
        spec["outputs"] = {"total": {"dtype": "f32"}} | random.choice([{}, {"result": {}}])
    elif random.random() < 0.25:
        spec["outputs"] = {"result": {}, "second" if op.name == "reduce" else "h": {"dtype": "f32"}}
    return spec | {op.formula_key: "\n".join(lines)}


def _form(random: Random, op, dtype: str, algorithm: str) -> dict:
    """The keys that make this op of a product."""
    if op.name.startswith("grouped_"):
        return {"op": op.name.removeprefix("grouped_"), "grouped": True}
    if op.name == "integer_gemm":
        return {"op": "gemm"}
    depths, spans = [32, 64, 128, 256], [1, 1, 8, 24, 128]
    served = {"unpacking": ["i4"], "scaled": ["i8"] if dtype == "i8" else ["e4m3", "e5m2"]}
    b = {"dtype": random.choice(served.get(algorithm, ["e4m3", "e5m2", "i8", "i4"]))}
    b |= {
        "scale": [random.choice(depths), random.choice(spans)],
        "offset": b["dtype"] == "i4" and random.random() < 0.5,
    }
    a = {} if dtype in ("f16", "bf16") else {"scale": [random.choice(spans), random.choice(depths)]}
    return {"op": "gemm", "operands": {"a": a, "b": b}}


def _attention(random: Random, op, dtype: str) -> dict:
    """The score is bounded, since no kernel's weights can be right once rounding has moved a score by more than 1."""
    inputs = {name: _input(random, op, dtype) for name in random.sample(["gain", "query", "Keys", "arrays"], 2)}
    lines = _formula(random, op, [*inputs, "(m % 7)"], reduces=False)
    lines += ["d_acc = 1 + tanh(result) / 2"] * op.is_derived  # the kernels take the derivative as it is given
    keys = {"inputs": inputs | masks.INPUTS, "score": "\n".join([*lines, "acc + sin(tanh(result))"])}
    return keys | {"mask": masks.drawn_mask(random), "lse": random.random() < 0.5}


def drawn_variant(random: Random, algorithm) -> dict:
    keys = {"algorithm": algorithm.name}
    for name, field in algorithm.model_fields.items():
        if random.random() < 0.5:
            continue
        if name != "tile":
            keys[name] = random.choice(VALUES.get(name, [field.default]))
        elif len(field.default or ()) == 2:
            keys[name] = [random.randint(1, 33), random.randint(1, 33)]
        else:
            sides = [8, 16, 32, 64, 64, 128, 128, 256]
            keys[name] = [random.choice(sides), random.choice([*sides, 48, 96, 208]), random.choice(sides[:-1])]
    return keys


def _input(random: Random, op, dtype: str) -> dict:
    if random.random() < 0.3:
        return random.choice([{}, {"default": 0.3}])
    shape = random.choice(list(op.input_shapes))
    keys = {"shape": shape} | random.choice([{}, {}, {}, {"optional": True}, {"optional": True, "default": 1}])
    dtypes = ["f32", "bf16", "f16", "i32", "i64"]
    if shape.startswith("[") or (op.any_type and dtype != "f64"):
        dtypes += ["bool", "i8", "u8", "e4m3", "e5m2"]
    if shape.startswith("[") and op.counts_elements:
        dtypes += [["same", "f32"], ["i64", "i32"], ["f16", "bf16"], ["i8", "i32"]]
    return keys | random.choice([{}, {"dtype": random.choice(dtypes)}])


def _formula(random: Random, op, inputs: list[str], reduces: bool) -> list[str]:
    """Lines that name `h`, which the result reads more than once, and `result`."""
    own = [name for name, kind in op.formula_names.items() if kind == Kind.REAL or name == "acc"]
    indices = [f"({name} % 5 - 2)" for name in op.formula_names if name not in own]

    def expression(leaves, depth):
        if not depth:
            return random.choice(leaves if random.random() < 0.85 else NUMBERS)
        form = random.choice(FORMS) if random.random() < 0.96 else random.choice(CASTS) + "({})"
        return form.format(*(expression(leaves, random.randrange(depth)) for _ in range(form.count("{}"))))

    leaves = [*own, *own, *inputs, *indices]
    lines = [f"h = {' * '.join(own)} {random.choice('+-*')} {expression(leaves, random.randrange(3))}"]
    if op.name == "reduce":
        first, second = (
            random.choice(ROW_FORMS[: len(REDUCTIONS)]).format(f"(h + {expression(leaves, 1)})") for _ in range(2)
        )
        return [*lines, f"second = {second}", f"result = {first} + {expression(['second'], 1)}"]
    if op.reduces and reduces:
        lines += [f"{name} = {random.choice(ROW_FORMS).format('h')}" for name in ("r", "s")]
        leaves += ["r", "s"] * 3
    return [*lines, f"result = {expression(['h'], 1)} {random.choice('+-*')} {expression([*leaves, 'h'], 2)}"]
