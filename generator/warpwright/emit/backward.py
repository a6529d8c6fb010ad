"""Prints the lines of a package's `__init__.py` that give a function its backward pass."""

import json
from collections.abc import Iterator, Mapping

from warpwright.emit.plan_printer import Group
from warpwright.emit.python_plan import PythonPlan
from warpwright.model.function import Backward, Gradients

_HELPERS = ("saving", "product", "adding", "outer", "total")


def backward_lines(name: str, gradients: Gradients) -> Iterator[str]:
    items: list[Group | str] = [name, f"of={json.dumps(gradients.of)}"]
    items.append(Group("passes=[", list(map(_pass, gradients.passes)), "]"))
    items += [f"{key}={value}" for key in _HELPERS if (value := getattr(gradients, key))]
    return PythonPlan().lines("", Group("rt.GroupedBackward(" if gradients.total else "rt.Backward(", items), "", 0)


def _pass(each: Backward) -> Group:
    return Group("rt.Pass(", [each.function or "None", _mapping("reads", each.reads), _mapping("gives", each.gives)])


def _mapping(key: str, sources: Mapping[str, str]) -> Group:
    return Group(f"{key}={{", [f'"{name}": "{source}"' for name, source in sources.items()], "}", packed=True)
