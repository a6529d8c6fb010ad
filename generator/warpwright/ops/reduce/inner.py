"""Up to a warp for each contiguous row."""

from warpwright.model.function import Resources, Target
from warpwright.model.plan import ceil_div, int32s, select
from warpwright.model.planner import Planner
from warpwright.ops.reduce.common import WRONG_WAY, Reducer
from warpwright.ops.streaming import PACK_BYTES, WARP, power_of_two

_LONGEST_ROW = 2**20  # a lane adds its share in turn, so a much longer row's roundings exceed f32's tolerance


class Inner(Reducer):
    """Up to a warp streams each contiguous row, 128 bits at a time."""

    name = "inner"

    def resources(self, target: Target) -> Resources:
        return self.sized(target, (self.threads // WARP, WARP * self.packs * PACK_BYTES // target.itemsize), 0)

    def plan(self, p: Planner, target: Target) -> None:
        x, rows, m, n = sizes = self.problem(p, target)
        p.require(n <= _LONGEST_ROW, f"takes rows of at most {_LONGEST_ROW} elements; `split` takes longer ones")
        lanes = p.let("lanes", p.call(power_of_two(), ceil_div(n * x.itemsize, self.packs * PACK_BYTES), WARP))
        height = p.let("height", self.threads // lanes)
        self.spend(p, target, sizes, rows * lanes, select(x.stride(2) <= 1, 0.98, WRONG_WAY))
        self.launch(p, target, sizes, 1, *int32s(rows, m, n), grid=ceil_div(rows, height), block=(lanes, height))
