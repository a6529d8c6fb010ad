"""A hint works when it is followed: the same message does not come back, and a few steps lead to a sound spec."""

import copy
import functools
import itertools
import json
import re
from random import Random

import pytest
import yaml

from drawn.specs import drawn_spec, drawn_variant
from support import write_project
from warpwright.emit.project import UsageError, package_name
from warpwright.ops import NAMED_OPS, OPS
from warpwright.spec import SpecError
from warpwright.spec.schema import op_of

ALGORITHMS = [(op, algorithm) for op in OPS.values() for algorithm in op.algorithms]
ODD_VALUES = [1, 3, 7, 24, 100, 1000, 4096]
_SNIPPET = re.compile(r"`(\w+: [^`]+|\{algorithm: \w+\})`")
_VALUE = re.compile(
    r"(\[[\d, ]+\]|\{.*\}|\b\d+|\btrue|\bfalse|\bf32|\bworkspace)(?: stages)? (?:works|fits|fit)\."
    r"|such as (\[[\d, ]+\])"
)
_WORDS = re.compile(r"(?:Did you mean|Choose from:|Try) ([\w, \[\]]+)[.?;]")


def mistakes(folder, spec):
    """Each mistake's message, and the path of the key that it is placed at."""
    text = yaml.safe_dump(spec, sort_keys=False, default_flow_style=False)
    try:
        write_project(next(folder), text).functions  # noqa: B018
    except SpecError as error:
        paths = dict(lines_of(yaml.compose(text), ()))
        return [(each.message, paths.get(each.place.line, ())) for each in error.mistakes]
    return []


def lines_of(node, path):
    for name, value in node.value if isinstance(node, yaml.MappingNode) else ():
        yield from ((line + 1, (*path, name.value)) for line in range(name.start_mark.line, value.end_mark.line + 1))
        yield from lines_of(value, (*path, name.value))


def plain_formula(op):
    if op.is_derived:
        return {"score": "d_acc = 1\nacc"}
    return {"formula": "sum(x)" if op.name == "reduce" else "2 * x"} if op.reduces else {}


def followed(spec, message, path):
    """Each spec that a reader could make of the message's hint."""

    def changed(changes):
        result = copy.deepcopy(spec)
        for place, value in changes.items():
            owner = result
            for key in place[:-1]:
                owner = owner.setdefault(key, {})
            owner[place[-1]] = value
        return result

    variant = path[:2] if path[:1] == ("variants",) and len(path) > 1 else path[:1] * (path == ("variants",))
    snippets = (each if each[0] == "{" else f"{{{each}}}" for each in _SNIPPET.findall(message))
    keys = {key: value for snippet in snippets for key, value in yaml.safe_load(snippet).items()}
    if "algorithm" in keys:  # another algorithm takes other keys
        return [changed({variant: keys})]
    others = {(*variant, key): value for key, value in keys.items()}
    if found := _VALUE.search(message):
        value, given = yaml.safe_load(found[1] or found[2]), functools.reduce(lambda at, key: at.get(key), path, spec)
        if type(value) is int and isinstance(given, list):  # it stands for one of the sizes
            return [changed(others | {path: [*given[:i], value, *given[i + 1 :]]}) for i in range(len(given))]
        return [changed(others | {path: value})]
    if others:
        return [changed(others)]
    words = _WORDS.search(message)
    return [changed({path: word}) for word in re.split(r", (?![^[]*\])", words[1])] if words else []


@pytest.fixture
def folder(tmp_path):
    return (tmp_path / str(i) for i in itertools.count())


def check_hints(folder, spec, steps=4):
    """Follows the first hint until the spec is sound. A key that a hint has set is never blamed again."""
    story, mended = [json.dumps(spec)], set()
    while found := mistakes(folder, spec):
        message, path = next((each for each in found if followed(spec, *each)), found[0])
        story.append(f"{'.'.join(path)}: {message}")
        assert path not in mended or len(path) < 3, "\n".join(story)
        assert len(story) <= steps + 4, "\n".join(story)
        options = followed(spec, message, path)
        assert options, "\n".join(story)
        spec = min(options, key=lambda each: len(mistakes(folder, each))) if options[1:] else options[0]
        mended.add(path)
    return len(story) - 1


def spoilt(random, algorithm):
    keys = drawn_variant(random, algorithm)
    keys |= {name: 0 for name in algorithm.model_fields if random.random() < 0.2}
    for name, value in keys.items():
        if isinstance(value, list) and random.random() < 0.3:
            odd = [random.choice([each, each, *ODD_VALUES]) for each in value]
            keys[name] = random.choice([odd, odd, value[:-1], [*value, 32]])
        elif type(value) is int and random.random() < 0.3:
            keys[name] = random.choice(ODD_VALUES)
    return keys


@pytest.mark.parametrize(("op", "algorithm"), ALGORITHMS, ids=[f"{op.name}-{each.name}" for op, each in ALGORITHMS])
def test_an_algorithms_hints_lead_to_a_sound_spec(op, algorithm, folder, request):
    followed_hints = 0
    for seed in range(300 if request.config.getoption("all") else 16):
        random = Random(f"{op.name} {algorithm.name} {seed}")
        spec = next(each for each in (drawn_spec(random) for _ in itertools.count()) if op_of(each) is op)
        spec = {key: spec[key] for key in spec if key not in ("inputs", "outputs", op.formula_key)}
        spec |= plain_formula(op)
        if random.random() < 0.8:
            spec["dtype"] = random.choice(algorithm.dtypes or op.dtypes)
        followed_hints += check_hints(folder, spec | {"variants": {"v": spoilt(random, algorithm)}})
    assert followed_hints or not algorithm.model_fields


@pytest.mark.parametrize("op", NAMED_OPS.values(), ids=NAMED_OPS)
@pytest.mark.parametrize(
    "wrong",
    [
        {"dtype": "int8"},
        {"dtype": "i32"},
        {"dtype": "e4m3"},
        {"out_dtype": "int16"},
        {"out_dtype": "tf32"},
        {"layouts": "rows"},
        {"name": "my-layer"},
        {"name": "My Layer"},
        {"name": "Sum"},
        {"name": "class!"},
        {"tolerance": {"rtol": 1e-20, "atol": 0}},
        {"shapes": [[1] * 7]},
        {"variants": {"v": {}}},
        {"variants": {"v": "fast"}},
        {"variants": {"v": {"algorithm": "quick"}}},
        {"inputs": {"gain": {"shape": "[z]"}}},
        {"inputs": {"gain": {"shape": "out", "dtype": "int16"}}},
    ],
    ids=str,
)
def test_every_choice_that_a_hint_offers_works(op, wrong, folder):
    spec = {"name": "f", "op": op.name, "variants": {"v": {"algorithm": op.algorithms[0].name}}}
    spec |= {"dtype": "f32" if "f32" in op.dtypes else "bf16"}
    spec |= plain_formula(op)
    (key,) = wrong
    if key == "out_dtype" and op.masks:
        pytest.skip("the op has no such key")
    if (key in ("inputs", "out_dtype") and not op.takes_formula) or (key == "layouts" and len(op.layouts) == 1):
        pytest.skip("the op does not take this key")
    message, path = mistakes(folder, spec := spec | wrong)[0]
    options = followed(spec, message, path)
    assert options, message
    for option in options:
        option |= {"shapes": [option["shapes"]]} if key == "shapes" else {}
        assert not [again for again, place in mistakes(folder, option) if place == path], (message, option)


@pytest.mark.parametrize("op", [op for op in NAMED_OPS.values() if op.takes_formula], ids=lambda op: op.name)
def test_a_scalar_with_a_type_is_offered_a_shape_that_its_op_has(op, folder):
    spec = {"name": "f", "op": op.name, "dtype": op.dtypes[0], "variants": {"v": {"algorithm": op.algorithms[0].name}}}
    spec |= plain_formula(op)
    ((message, _),) = mistakes(folder, spec | {"inputs": {"gain": {"dtype": "f16"}}})
    offered = yaml.safe_load(_SNIPPET.search(message)[1])
    assert mistakes(folder, spec | {"inputs": {"gain": {"dtype": "f16", **offered}}}) == []


def test_a_type_that_an_algorithm_lacks_is_offered_the_fastest_that_has_it(folder):
    ((message, _),) = mistakes(
        folder, {"name": "f", "op": "gemm", "dtype": "f64", "variants": {"v": {"algorithm": "mma"}}}
    )
    assert "`algorithm: mma_f64` works" in message


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("epilogue: |\n  NAME = acc * acc2\n  NAME + 1", "acc"),
        ("epilogue: |\n  h = acc * acc2\n  h2 = h\n  NAME = h2\n  NAME + h", "h"),
        ("epilogue: |\n  NAME = acc * acc2\n  NAME + 1", "_acc"),
        ("epilogue: acc * acc2\ninputs: [NAME]", "_a"),
        ("epilogue: acc * acc2\ninputs: [NAME]", "class"),
        ("epilogue: acc * acc2\ninputs: [NAME, my_out]", "out"),
        ("epilogue: acc * acc2\ninputs: [NAME, gain]", "gain_"),
        ("epilogue: NAME = acc * acc2\noutputs: [NAME]", "stream"),
    ],
)
def test_a_name_that_is_offered_is_free(project, keys, name):
    text = f"name: f\nop: dual_gemm\ndtype: f32\nvariants: {{v: {{algorithm: naive}}}}\n{keys}\n"
    with pytest.raises(SpecError) as refusal:
        project(text.replace("NAME", name)).generate()
    offered = re.search(r"(?:Try|such as) (\w+)", str(refusal.value))[1]
    assert project(text.replace("NAME", offered)).functions


@pytest.mark.parametrize("name", ["json", "_json", "warpwright-", "my kernels", "class"])
def test_a_packages_name_that_is_offered_is_accepted(name):
    with pytest.raises(UsageError) as refusal:
        package_name(name)
    offered = re.search(r"Try (\w+)", str(refusal.value))[1]
    assert package_name(offered) == offered
