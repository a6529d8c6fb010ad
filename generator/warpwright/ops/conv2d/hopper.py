"""What the tensor-core convolutions share: each is the persistent GEMM, with a producer of its own."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Self

from warpwright.model.function import Algorithm, Function, Target
from warpwright.model.plan import Value, argument, lift
from warpwright.model.planner import Planner
from warpwright.ops.calling import Calling
from warpwright.ops.conv2d import common
from warpwright.ops.conv2d.rearranging import dense_copy, rearrange, scratch_like
from warpwright.ops.gemm import Gemm
from warpwright.ops.gemm import common as gemm
from warpwright.ops.gemm.hopper.core import Persistent
from warpwright.ops.gemm.hopper.launching import Feed, launch

DEPTH = 64  # one 128-byte line
_COST_OF_PIXELS = 3.0  # beside a row of filters; they are gathered one by one, so tiles that reuse them do better
CHANNELS_LAST = (0, 2, 3, 1)
_GEMM_AXES = {0: (), 1: ("n",), 2: ("m", "n"), 4: ("m", "n")}


class OnTensorCores(Calling, Persistent):
    """A convolution whose consumers and epilogue are those of the wgmma GEMM."""

    dtypes: ClassVar[tuple[str, ...]] = ("f16", "bf16")
    depth: ClassVar[int] = DEPTH  # of a stage
    named: ClassVar[tuple[str, ...]] = ("filters", "geometry")  # the sizes that its plan uses

    def callee(self, function: Function) -> Function:
        """A product with pixels for m and filters for n."""
        others = function.having("input", "scalar", "output")
        flat = (each._replace(axes=_GEMM_AXES[len(each.axes)]) for each in others)
        return Gemm().callee(function, [*Gemm.operands, *flat], function.formula)

    def feed(self, p: Planner, sizes: common.Problem) -> tuple[Value, Value, Value, list[Value]]:
        """The images' map, the filters as [batch, filters, depth], all of K, and further kernel parameters."""
        raise NotImplementedError

    def opened(self, keys: Iterable[str]) -> Self:
        """A convolution's plan does not choose its parameters, so `auto` gives their defaults."""
        return self

    def summary(self) -> tuple[str, str]:
        return Algorithm.summary(self)

    def mistakes(self, target: Target) -> Iterator[tuple[str, str]]:
        if self.tile and self.tile[2] != self.depth:
            yield "tile", f"a stage of {self.name} is {self.depth} deep, not {self.tile[2]}."
        elif self.cluster[1] != 1:
            yield "cluster", f"blocks can share filters, but not pixels. [{min(self.cluster[0], 2)}, 1] works."
        else:
            yield from super().mistakes(target)

    def plan(self, p: Planner, target: Target) -> None:
        assert self.tile
        sizes, function = common.problem(p, target, self.named), target.function
        p.require(p["x"].shape(1) * p["x"].shape(2) * p["x"].shape(3) > 0, "needs images that are not empty")
        images_map, filters, depth, further = self.feed(p, sizes)

        inputs = [p[each.name] for each in function.read_inputs if len(each.axes) == 4]
        outputs = [p[each.name] for each in function.having("output")]
        p.note("The epilogue sees matrices of pixels by filters. An array with gaps between its rows is copied.")
        for view in (*inputs, *outputs):
            p.assign(view, view.permuted(*CHANNELS_LAST))
        for view in inputs:
            with p.when(~view.joinable(1)):
                p.assign(view, p.call(dense_copy(), view))
        wanted = [p.variable(f"wanted_{view.detail}", view) for view in outputs]
        for view in outputs:
            with p.when(~view.joinable(1)):
                p.note_copy(view)
                p.assign(view, scratch_like(p, view))
        written = [p.variable(f"written_{view.detail}", view) for view in outputs]
        self._as_matrices(p, [*inputs, *outputs])
        for vector in (p[each.name] for each in function.read_inputs if len(each.axes) == 1):
            p.assign(vector, vector.permuted(-1, 0))

        product = gemm.Problem(outputs[0].shape(0), outputs[0].shape(1), sizes.filters, depth)
        operands = gemm.Operands(p["x"], [filters], lift(True), lift(True))
        feed = Feed(operands, ["row_col"], images_map, [sizes.geometry, *further], _COST_OF_PIXELS)
        with self.call(p, target, {"a": p["x"], "b": filters}) as called:
            launch(self, p, called, "conv2d", product, feed)
        for copy, view in zip(written, wanted, strict=True):
            with p.when(~view.joinable(1)):
                rearrange(p, copy, argument("tensor", view))

    def _as_matrices(self, p: Planner, views: list[Value]) -> None:
        """Makes [images, height, width, filters] views [batch, pixels, filters]."""
        p.note("Each image is a matrix of its own, unless the next one follows it directly in every array.")
        one_matrix = lift(True)
        for view in views:
            p.assign(view, view.joined(1))
            one_matrix &= view.joinable(0)
        with p.when(one_matrix):
            for view in views:
                p.assign(view, view.joined(0).permuted(-1, 0, 1))
