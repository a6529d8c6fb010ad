"""`algorithm: custom`: the user's own kernel, for any op."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated

from pydantic import BeforeValidator, Field

from warpwright import ops
from warpwright.expr.names import free_name
from warpwright.expr.parse import suggestion
from warpwright.model.fields import Count
from warpwright.model.function import Algorithm, Resources, Target
from warpwright.model.plan import Kernel, Like, Value, argument, maximum
from warpwright.model.planner import Planner
from warpwright.ops.custom import dense, sizes, source
from warpwright.ops.custom.sizes import Expression, Expressions, SizeError
from warpwright.ops.custom.source import SourceFile
from warpwright.ops.rendering import cpp_type, namespace_of, render
from warpwright.runtime.dispatch import UNKNOWN_COST
from warpwright.runtime.dtypes import DTYPES, INDEX_DTYPES
from warpwright.runtime.signature import Parameter

_MOST_THREADS, _DEEPEST_BLOCK = 1024, 64
_WRAPPED = re.compile(r"(int64|scalar)\((.*)\)")


def _kernel_name(text: object) -> object:
    if isinstance(text, str) and not re.fullmatch(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*(<T>|<T, ?Index>)?", text, re.ASCII):
        raise ValueError("write the kernel's name, such as my_kernel, or my_kernel<T> for a template over the dtype")
    return text


class Custom(Algorithm):
    """The user's own kernel, on dense arrays. It runs when named, when tuned, or when nothing else takes the call."""

    name = "custom"

    source: SourceFile
    """A .cu file, or a .cu.j2 template, by its path from the spec."""
    kernel: Annotated[str, BeforeValidator(_kernel_name)]
    """The __global__ function. `name<T>` is a template over the element type; spmv needs `name<T, Index>`."""
    grid: Annotated[Expressions, Field(max_length=3)]
    """Blocks along x, y and z, as expressions over the sizes: `["ceil_div(n, 16)", "ceil_div(m, 16)"]`."""
    block: Annotated[Expressions, Field(max_length=3)]
    """Threads along x, y and z."""
    shared: Expression = "0"
    """Bytes of dynamic shared memory, as an expression over the sizes and `itemsize`."""
    args: Annotated[Expressions, Field(max_length=64)]
    """The kernel's parameters in order: the names of arrays and scalars, and expressions over the sizes."""
    constants: dict[str, Count] = Field({})
    """Whole numbers that the expressions and a template may name."""
    multiples: dict[str, Count] = Field({})
    """For a kernel without edge checks, what each size must be a multiple of. Other calls go to another variant."""
    largest: dict[str, Count] = Field({})
    """The most that the kernel takes of each size."""
    zero_outputs: bool = False
    """Whether the outputs start as zeros, for a kernel that adds to them."""

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        function, axes = target.function, dense.size_names(target.function)
        takes_indices = any(each.dtype == "index" and each.name in self.args for each in function.having("input"))
        if (bool(function.signature.sparse) or takes_indices) != self._has_index:
            fix = (
                "Indices may be 32-bit or 64-bit, so make it a template and write {}<T, Index>."
                if not self._has_index
                else "Write {}<T>."
            )
            yield "kernel", f"{function.op} cannot launch {self.kernel}. {fix.format(self._symbol)}"
        elif len(target.dtypes) > 1 and not self._is_template:
            fix = f"Make it a template and write {self.kernel}<T>, or add `dtype: {target.dtypes[0]}` to this variant."
            yield "kernel", f"one kernel cannot take {' and '.join(target.dtypes)}. {fix}"
        for each in function.having("input"):
            if each.also or (each.subscripted and each.axes != ("n",)):
                what = "has two types" if each.also else "has sizes of its own"
                yield "algorithm", f"{each.name} {what}, which `args` cannot pass to a kernel."
        if function.signature.numbered and not function.signature.axis:
            yield "algorithm", "rand needs each row's number, which `args` cannot pass to a kernel."
        free = [name for name in ops.OPS[function.op].size_names if name in axes]  # the others follow from these
        for key, table in (("multiples", self.multiples), ("largest", self.largest)):
            yield from (
                (key, f"{name} cannot be limited. {suggestion('', free)}") for name in table if name not in free
            )
        for name, most in self.largest.items():
            if most < self.multiples.get(name, 1):
                yield "largest", f"no {name} up to {most} is a multiple of {self.multiples[name]}."
        taken = [*axes, *(each.name for each in function.signature.parameters), "itemsize", *source.TEMPLATE_NAMES]
        for name in self.constants:
            if name in taken or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
                offer = free_name("TILE", [*taken, *self.constants])
                yield "constants", f"a constant cannot be called {name}. Try {offer}."

        names = {name: Value("name", "int", detail=name) for name in (*axes, "itemsize")} | self.constants
        checks: dict[str, Callable[[], object]] = {
            "grid": lambda: [sizes.evaluate(each, names, least=1) for each in self.grid],
            "block": self._block,
            "shared": lambda: (sizes.evaluate(self.shared, names), self._least_shared(target)),
            "args": lambda: self._check_args(target, names),
            "source": lambda: source.text(self.source, target, self.constants, self._symbol),
        }
        for key, check in checks.items():
            try:
                check()
            except (SizeError, source.SourceError) as error:
                yield key, str(error)

    def resources(self, target: Target) -> Resources:
        tile = ops.OPS[target.function.op].plain_tile
        return Resources(math.prod(self._block()), self._least_shared(target), 32, tile)

    def fitted(self, case_sizes: Mapping[str, int]) -> dict[str, int]:
        def fit(size: int, piece: int, most: float) -> int:
            return int(min(-(-size // piece), most // piece) * piece)

        return {
            name: fit(size, self.multiples.get(name, 1), self.largest.get(name, 2**62))
            for name, size in case_sizes.items()
        }

    def plan(self, p: Planner, target: Target) -> None:
        function = target.function
        views = dense.Views(p, target)
        for name, piece in self.multiples.items():
            p.require((views.sizes[name] % piece).equals(0), f"needs {name} to be a multiple of {piece}")
        for name, most in self.largest.items():
            p.require(views.sizes[name] <= most, f"needs {name} to be at most {most}")
        p.spend(UNKNOWN_COST)
        itemsize = p[function.having("operand")[0].name].itemsize
        written = set(re.findall(r"\w+", " ".join([*self.grid, self.shared, *self.args])))
        used = {name: p.let(name, size) for name, size in views.sizes.items() if name in written}
        names: dict[str, Like] = {**used, "itemsize": itemsize, **self.constants}
        passed = [each for each in function.having("operand", "input", "output") if each.name in self.args]
        with views.one_problem(passed, self.zero_outputs) as arrays:
            p.launch(
                self._kernel(target),
                [p.run.dtype, *(p[each.name].dtype for each in passed if each.dtype == "index")][
                    : self._is_template + self._has_index
                ],
                *(self._argument(text, p, target, arrays, names) for text in self.args),
                grid=tuple(self._at_least_zero(each, names) for each in self.grid),
                block=self._block(),
                shared=self._at_least_zero(self.shared, names),
            )

    @property
    def _is_template(self) -> bool:
        return self.kernel.endswith(">")

    @property
    def _has_index(self) -> bool:
        return self.kernel.endswith("Index>")

    @property
    def _symbol(self) -> str:
        return self.kernel.partition("<")[0]

    def _at_least_zero(self, text: str, names: Mapping[str, Like]) -> Like:
        value = sizes.evaluate(text, names)
        return maximum(value, 0) if "-" in text else value

    def _least_shared(self, target: Target) -> int:
        """At the smallest sizes. The plan checks it again for each call."""
        least = {name: self.multiples.get(name, 1) for name in dense.size_names(target.function)}
        return sizes.number(self.shared, least | {"itemsize": target.itemsize} | self.constants)

    def _block(self) -> tuple[int, ...]:
        block = tuple(sizes.number(each, self.constants, least=1) for each in self.block)
        if math.prod(block) > _MOST_THREADS or max(block[2:], default=1) > _DEEPEST_BLOCK:
            raise SizeError(
                f"a block has at most {_MOST_THREADS} threads, and {_DEEPEST_BLOCK} along z. [16, 16] fits."
            )
        return block

    def _parsed(self, text: str, target: Target) -> tuple[str, Parameter | str]:
        """How an entry of `args` is passed, and the parameter or the expression that it passes."""
        parameters = {each.name: each for each in target.function.signature.parameters}
        kind, inner = match.groups() if (match := _WRAPPED.fullmatch(text)) else (None, text)
        parameter = parameters.get(inner.strip())
        if parameter and parameter.role == "scalar" and kind != "int64":
            return kind or "number", parameter
        if parameter and kind is None:
            return "pointer", parameter
        if parameter or kind == "scalar":
            raise SizeError(f"{text}: scalar() takes a scalar input, and int64() a size. Write {inner} alone.")
        return kind or "int32", inner

    def _check_args(self, target: Target, names: Mapping[str, Like]) -> None:
        function = target.function
        parsed = [self._parsed(text, target)[1] for text in self.args]
        for text in (each for each in parsed if isinstance(each, str)):
            sizes.evaluate(text, names, also_known=[each.name for each in function.signature.parameters])
        read = [each for each in function.having("input", "scalar") if each.name in function.reads or each.subscripted]
        if missing := [each.name for each in (*function.having("operand", "output"), *read) if each not in parsed]:
            raise SizeError(f"the kernel cannot compute {function.name} without {' and '.join(missing)}. Add to args.")

    def _argument(
        self, text: str, p: Planner, target: Target, arrays: Mapping[str, Value], names: Mapping[str, Like]
    ) -> Value:
        kind, what = self._parsed(text, target)
        if isinstance(what, str):
            return argument(kind, sizes.evaluate(what, names))
        if kind == "pointer":
            return argument(kind, arrays[what.name])
        return argument(f"whole_{kind}" if what.dtype in INDEX_DTYPES else kind, p[what.name])

    def _kernel(self, target: Target) -> Kernel:
        def cpp(kind: str, what: Parameter | str) -> str:
            if isinstance(what, str):
                return "int64" if kind == "int64" else "int"
            return {"pointer": "{}*", "scalar": "Scalar<{}>", "number": "{}"}[kind].format(
                "Index" if what.dtype == "index" else cpp_type(what)
            )

        symbol = self._symbol
        indices = [(index,) for index in INDEX_DTYPES] if self._has_index else [()]
        rows = [(dtype, *index) for dtype in target.dtypes for index in indices]
        text = render(
            "custom/custom.cu.j2",
            function=target.function,
            target=target,
            namespace=namespace_of(target),
            file=self.source.name,
            symbol=symbol,
            is_template=self._is_template,
            types=[cpp(*self._parsed(each, target)) for each in self.args],
            instances=[", ".join(DTYPES[name].cpp for name in row) for row in rows],
            parameters="typename T, typename Index" if self._has_index else "typename T",
        )
        own = source.text(self.source, target, self.constants, symbol)
        instances = tuple(rows) if self._is_template else ((),)
        path = f"{target.function.name}/{target.name}.cu"
        return Kernel(f"custom_{target.name}", path, symbol, f"{own.rstrip()}\n\n{text}", instances)
