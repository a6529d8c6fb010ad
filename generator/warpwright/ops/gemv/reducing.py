"""The fast algorithms of gemv. Each calls a function of reduce, which sums `a * x` along the rows of a."""

from warpwright.expr.tree import Axes, Formula, Kind, Node, named
from warpwright.model.function import Function, Target
from warpwright.model.planner import Planner
from warpwright.ops.calling import Calling
from warpwright.ops.reduce import Reduce, inner, split, strided
from warpwright.runtime.signature import Parameter


class Reducing(Calling):
    """Makes an algorithm of reduce into one of gemv."""

    def callee(self, function: Function) -> Function:
        """The vector has a value for each column. Every other array has one for each row."""
        a, x, *others = function.signature.parameters
        arrays = Parameter(a.name, "operand", ("n",), a.dtype), Parameter(x.name, "input", ("n",), x.dtype, shared=True)

        product = Node("*", Kind.REAL, tuple(named(each.name, Kind.REAL, Axes.BOTH) for each in arrays))
        apart = {each.name: f"{each.name}_" for each in arrays}  # an epilogue may give these names to its own values
        own = ((apart.get(name, name), node.renamed(apart)) for name, node in function.formula.values)
        values = (("acc", Node("reduce", Kind.REAL, (product,), "sum")), *own)
        formula = Formula(f"acc = sum(a * x)\n{function.formula.text}", values, function.formula.result.renamed(apart))
        return Reduce().callee(function, [*arrays, *(each._replace(axes=()) for each in others)], formula)

    def plan(self, p: Planner, target: Target) -> None:
        p.note("Every row of a has the same vector.")
        with self.call(p, target, {"x": p["x"].permuted(0, -1, 1)}) as called:
            super().plan(p, called)


class Inner(Reducing, inner.Inner):
    """Up to a warp streams each contiguous row, 128 bits at a time."""


class Split(Reducing, split.Split):
    """A block streams each contiguous row, or a part of it if the rows are few and long."""


class Strided(Reducing, strided.Strided):
    """Threads stand across rows that lie side by side in memory, as the columns of a row-major matrix do."""
