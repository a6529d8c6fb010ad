"""What a results folder says about a project's functions on one GPU, set against the kernels as they are now."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from warpwright.emit.dry_run import DryRun
from warpwright.emit.project import UsageError
from warpwright.measure.instances import fingerprint, launch_hash
from warpwright.measure.results import ResultFile, Row, stored_rows
from warpwright.measure.vendors.gemm import is_unaligned
from warpwright.model.function import Function
from warpwright.ops import OPS
from warpwright.runtime.steps import Device

CHANGED = "† The kernel or its launch has changed since this was measured."
LOOSER = " (less precise)"
UNLISTED = "not in the spec"

_GROUPS = ("", "large", "medium", "skinny", "unaligned", UNLISTED)
_COMPUTE_BOUND = (
    *("gemm", "dual_gemm", "conv2d", "trsm", "attention", "attention_backward"),
    *("grouped_gemm", "grouped_dual_gemm", "grouped_outer", "integer_gemm", "quantised_gemm"),
)
_MANY_SHAPES = 8  # a product with more is summed up by size


@dataclass(frozen=True)
class Timed:
    """One stored timing. `changed` says that the package would no longer launch the same for it."""

    function: Function
    row: Row
    changed: bool

    @property
    def problem(self) -> str:
        layout = [self.row["layout"]] * (self.row["layout"] != "any")
        return " ".join(["x".join(map(str, self.row["shape"])), self.row["dtype"], *layout])

    @property
    def mark(self) -> str:
        return "†" * self.changed

    @property
    def looser(self) -> bool:
        """Whether its variant has a looser tolerance than the function, and so an unfair edge over the rival."""
        return any(self.function.is_looser(each) for each in self.function.variants if each.name == self.row["variant"])

    @property
    def microseconds(self) -> float:
        return float(self.row["microseconds"])

    @property
    def ratio(self) -> float:
        return float(self.row["ratio"])

    @property
    def teraflops(self) -> float:
        return float(self.row["flops"] / self.microseconds / 1e6)

    @property
    def unit(self) -> str:
        """What the op's speed is usually given in."""
        return "TFLOP/s" if self.function.op in _COMPUTE_BOUND else "GB/s"

    @property
    def rate(self) -> float:
        return self.teraflops if self.unit == "TFLOP/s" else float(self.row["bytes"] / self.microseconds / 1e3)

    @property
    def group(self) -> str:
        """The kind of shape. Kinds are summed up apart, so that easy wins do not hide losses."""
        function, shape = self.function, tuple(self.row["shape"])
        product = function.op in ("gemm", "dual_gemm")
        if product and is_unaligned(shape, self.row["dtype"]):
            return "unaligned"
        if shape not in (function.shapes or OPS[function.op].default_shapes):
            return UNLISTED
        if not product or len(function.shapes) <= _MANY_SHAPES:
            return ""
        return "skinny" if min(shape[:2]) <= 256 else "large" if self.row["flops"] >= 2 * 4096**3 else "medium"


class Summary(NamedTuple):
    """The default calls of one function, in one type, on one kind of shape."""

    function: str
    dtype: str
    group: str
    timings: Sequence[Timed]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(each.ratio for each in self.timings)

    @property
    def worst(self) -> float:
        return min(each.ratio for each in self.timings)

    @property
    def rivals(self) -> str:
        return ", ".join(sorted({each.row["rival"] for each in self.timings}))

    @property
    def mark(self) -> str:
        return max(each.mark for each in self.timings)


class Record:
    """The results of `functions` in `folder`. The GPU is by default the one with the most timings."""

    def __init__(self, folder: Path, functions: Mapping[str, Function], gpu: str | None = None) -> None:
        self.folder, self.functions = folder, functions
        self._hashes: dict[tuple[str, str], str] = {}
        self._dry_runs: dict[str, DryRun] = {}
        stored = {name: rows for name, rows in stored_rows(folder, "bench").items() if name in functions}
        gpus = Counter(row["gpu"] for rows in stored.values() for row in rows)
        if gpu is not None and gpu not in gpus:
            raise UsageError(f"{folder} has no timings from {gpu}. It has: {', '.join(gpus) or 'none'}.")
        self.gpu: str | None = gpu or max(gpus, key=gpus.__getitem__, default=None)
        self.timings = [
            Timed(functions[name], row, self.changed(name, row))
            for name in functions
            for row in stored.get(name, ())
            if row["gpu"] == self.gpu
        ]
        self.ceilings = next(iter(self.rows("machine", "ceilings")), None)

    def rows(self, kind: str, name: str) -> list[Row]:
        """The rows of any one file that come from this GPU; or all of them, if nothing has been timed."""
        return [row for row in ResultFile(self.folder, kind, name, ()).rows if self.gpu in (None, row["gpu"])]

    def changed(self, name: str, row: Row) -> bool:
        """Whether a row's call has other launches now. If the row has no hash of them, its variant's code counts."""
        function, key = self.functions[name], (name, row["variant"])
        if "launch" in row:
            if name not in self._dry_runs:
                self._dry_runs[name] = DryRun(function)
            call = (row[field] for field in ("shape", "dtype", "layout", "named"))
            return bool(row["launch"] != launch_hash(self._dry_runs[name], Device(**row["device"]), *call))
        if key not in self._hashes:
            variant = next((each for each in function.variants if each.name == row["variant"]), None)
            self._hashes[key] = fingerprint(function, variant) if variant else ""
        return bool(row["hash"] != self._hashes[key])

    def defaults(self, name: str | None = None) -> list[Timed]:
        """The calls that named no variant."""
        return [each for each in self.timings if not each.row["named"] and name in (None, each.function.name)]

    def ladders(self, name: str) -> list[list[Timed]]:
        """For each problem on which several variants were timed, their timings in the spec's order."""
        by_problem: dict[str, list[Timed]] = defaultdict(list)
        for variant in self.functions[name].variants:
            for each in self.timings:
                if (each.function.name, each.row["named"]) == (name, variant.name):
                    by_problem[each.problem].append(each)
        return sorted((rungs for rungs in by_problem.values() if len(rungs) > 1), key=len, reverse=True)

    def summaries(self) -> list[Summary]:
        groups: dict[tuple[str, str, str], list[Timed]] = defaultdict(list)
        for each in self.defaults():
            groups[each.function.name, each.row["dtype"], each.group].append(each)
        names = list(self.functions)
        keys = sorted(groups, key=lambda key: (names.index(key[0]), key[1], _GROUPS.index(key[2])))
        return [Summary(*key, groups[key]) for key in keys]

    def conditions(self) -> list[tuple[str, str]]:
        """The software, and the state of the GPU, over all timings."""
        machines, states = ([each.row[key] for each in self.timings] for key in ("machine", "state"))
        versions = {f"{name} {number}" for machine in machines for name, number in machine["versions"].items()}

        def span(key: str) -> str:
            return " to ".join(map(str, dict.fromkeys(pick(state[key] for state in states) for pick in (min, max))))

        return [
            ("GPU", f"{self.gpu}, {machines[0]['sm_count']} SMs"),
            ("Software", ", ".join(sorted(versions))),
            ("Commit", ", ".join(sorted({machine["commit"] or "unknown" for machine in machines}))),
            ("SM clock", f"{span('sm_mhz')} MHz"),
            ("Temperature", f"{span('celsius')} °C"),
            ("Power capped", f"in {sum(state['power_capped'] > 0 for state in states)} of {len(states)} timings"),
            ("Too hot", f"{sum(state['rejected_as_hot'] > 0 for state in states)} timings had rounds dropped"),
        ]


def figure(value: float) -> str:
    """Three significant digits or more, with no exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 4}f}"
