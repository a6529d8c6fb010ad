"""Fills in the CUDA templates.

A template writes `${value}` for a hole, `%% for ...` on a line of its own for control, and `<# ... #>` for a remark
that is not printed. Neither PTX's `{%0, %1}` nor C++'s `{{` means anything to it.
"""

import functools
import re
import textwrap
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
from jinja2.ext import Extension
from jinja2.sandbox import SandboxedEnvironment

from warpwright import device
from warpwright.expr.names import CPP_KEYWORDS, spelling
from warpwright.expr.printers import cuda_type, to_cuda
from warpwright.expr.tree import Kind, kind_of, number, promote
from warpwright.model.function import Algorithm, Target
from warpwright.model.plan import Kernel
from warpwright.ops.includes import with_includes
from warpwright.runtime.dtypes import DTYPES
from warpwright.runtime.signature import Parameter

WIDTH = 120


def printable(text: str) -> str:
    """A user's text without the control characters that could end or hide a comment."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def comment(text: str, marker: str = "//") -> str:
    """A user's text as line comments. A line that ended in a backslash would swallow the next, so it gains a dot."""
    lines = [line for paragraph in printable(text).split("\n") for line in textwrap.wrap(paragraph, WIDTH - 4) or [""]]
    return "\n".join(re.sub(r"(\\|\?\?/)$", r"\1.", f"{marker} {line}".rstrip()) for line in lines)


def cpp_type(parameter: Parameter) -> str:
    """A parameter's element type inside a template over T, in the namespace ww."""
    rule = parameter.dtype
    return {"T": "T", "stored": "T", "sum": "Sum<T>"}.get(rule) or DTYPES[rule].cpp


def value_type(parameter: Parameter, real: str) -> str:
    """The type in which a formula sees a parameter's elements."""
    return cuda_type(kind_of(parameter.dtype), real)


def table_type(parameter: Parameter, real: str) -> str:
    """The type through which a formula subscripts an array."""
    return f"Table<{cpp_type(parameter)}, {value_type(parameter, real)}, {len(parameter.axes)}>"


def absent(parameter: Parameter, real: str) -> str:
    """What an optional array reads as when it is left out."""
    return (
        to_cuda(promote(number(parameter.default), max(kind_of(parameter.dtype), Kind.INTEGER)), real)
        if parameter.default
        else "0"
    )


class _ControlLines(Extension):
    """Makes a block of each `%%` line. Jinja's own line statements would swallow the blank lines that follow."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"(?m)^[ \t]*%% (.*)$", r"<% \1 %>", source)


_SYNTAX: dict[str, Any] = {
    "undefined": jinja2.StrictUndefined,
    "variable_start_string": "${",
    "variable_end_string": "}",
    "block_start_string": "<%",
    "block_end_string": "%>",
    "comment_start_string": "<#",
    "comment_end_string": "#>",
    "extensions": [_ControlLines],
    "optimized": False,  # each template is rendered too few times to repay it
    "trim_blocks": True,
    "keep_trailing_newline": True,
    "auto_reload": False,
    "finalize": lambda value: value.rstrip("\n") if isinstance(value, str) else value,
}


@functools.cache
def sandbox() -> jinja2.Environment:
    """The same syntax for users' templates, which reach neither files nor Python's objects."""
    return SandboxedEnvironment(**_SYNTAX)


@functools.cache
def environment(folder: Path) -> jinja2.Environment:
    """The templates below a folder."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(folder), **_SYNTAX)
    environment.filters |= {"comment": comment, "cpp_type": cpp_type, "spelling": spelling, "to_cuda": to_cuda}
    environment.filters |= {"cuda_type": cuda_type, "lookup": lambda key, table: table[key]}
    environment.filters |= {"value_type": value_type, "table_type": table_type, "absent": absent}
    environment.filters["deeper"] = lambda code: re.sub(r"(?m)^ ", "   ", code)  # one level; directives stay put
    environment.filters["sums"] = lambda function: ["acc", "acc2"][: len(function.having("operand")) - 1]
    environment.filters["sum_type"] = lambda function, real: "int64" if function.has_whole_sums else real
    environment.filters["folded"] = folded
    return environment


def folded(declaration: str, indent: int) -> str:
    """A declaration with braces. If it is too long for its line, what they hold goes on the next."""
    return (
        declaration if indent + len(declaration) <= WIDTH else declaration.replace("{", "{\n" + " " * (indent + 4), 1)
    )


def render(template: str, **values: Any) -> str:
    """A template, by its path below ops/."""
    return tidy(environment(Path(__file__).parent).get_template(template).render(values))


def tidy(text: str) -> str:
    """A macro that prints nothing leaves no line behind."""
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^[ \t]+\n", "", text))


def template_of(algorithm: Algorithm) -> str:
    """The template that lies beside an algorithm's module, and has its name."""
    return f"{type(algorithm).__module__.removeprefix(f'{__package__}.').replace('.', '/')}.cu.j2"


def namespace_of(target: Target) -> str:
    """The C++ namespace of a variant. Two sound names may join into one that is taken, which gains an underscore."""
    name = f"{target.function.name}_{target.name}"
    return f"ww::{name}{'_' * (name in CPP_KEYWORDS or name in _names_in_use())}"


@functools.cache
def _names_in_use() -> frozenset[str]:
    """The joined words in the code of every header and template, and the one such macro of C's <math.h>."""
    files = [*Path(device.__file__).parent.rglob("*.cuh"), *Path(__file__).parent.rglob("*.j2")]
    code = re.sub(r"//.*", "", "\n".join(file.read_text("utf-8") for file in files))
    return frozenset(["math_errhandling", *re.findall(r"\b[a-z0-9]+_\w+", code)])


def variant_kernel(
    target: Target, template: str, symbol: str, instances: list[tuple[str | int | bool, ...]], **values: Any
) -> Kernel:
    """The kernel `symbol` in a variant's own file. Further kernels in that file come from `sibling_kernel`."""
    function = target.function
    namespace = namespace_of(target)
    real = "Sum<T>" if "f64" in target.dtypes else "float"
    text = render(template, function=function, target=target, namespace=namespace, real=real, **values)
    path = f"{function.name}/{target.name}.cu"
    return Kernel(
        f"{symbol}_{target.name}", path, f"{namespace}::{symbol}", with_includes(text, function), tuple(instances)
    )


def sibling_kernel(kernel: Kernel, symbol: str, instances: list[tuple[str | int | bool, ...]]) -> Kernel:
    """Another kernel in the same file and namespace."""
    namespace = kernel.symbol.rpartition("::")[0]
    name = f"{symbol}_{PurePosixPath(kernel.path).stem}"
    return kernel._replace(name=name, symbol=f"{namespace}::{symbol}", instances=tuple(instances))
