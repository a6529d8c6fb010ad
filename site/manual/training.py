"""What the benchmarks of `warpwright.nn` stored, as tables."""

import numpy as np

from manual.figures import not_measured
from manual.markup import paragraphs, table, text
from warpwright.measure.report.record import Record, figure
from warpwright.measure.results import Row

_OURS = "warpwright"
_MODELS = "python benchmarks/models.py"
_LEAST_SHARE = 0.003  # of a step's time, below which a kernel counts among the rest


class Training:
    """Each public method is a macro for pages."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def training_summary(self) -> str:
        """Each step's time and memory beside its rivals', with one row for each."""
        found, rivals = self._record.rows("hosts", "models"), ("eager", "torch.compile", "Liger")
        if not found:
            return not_measured(_MODELS)

        def cell(row: Row, name: str) -> str:
            own = row["contenders"].get(name)
            return f"{figure(own['milliseconds'])} ms, {own['gibibytes']:.1f} GiB" if own else ""

        rows = [[text(row["title"]), *(cell(row, name) for name in (_OURS, *rivals)), _gain(row)] for row in found]
        return paragraphs(
            f"Time and peak memory of a forward and a backward pass in bf16, on {text(found[0]['gpu'])}:",
            table(["Work", ">Warpwright", ">Eager", ">torch.compile", ">Liger", ">Speed against the fastest"], rows),
        )

    def training_details(self) -> str:
        """What else was stored of our own steps."""
        rows = [
            [
                *(text(row["title"]), text(name), figure(own["milliseconds"]), f"{own['spread']:.1%}"),
                *(figure(own["host_milliseconds"]), f"{own['error']:.1%}"),
            ]
            for row in self._record.rows("hosts", "models")
            for name, own in row["contenders"].items()
        ]
        columns = ["Work", "Contender", ">ms", ">Spread", ">Host's ms", ">Worst gradient's distance from eager's"]
        return table(columns, rows) if rows else not_measured(_MODELS)

    def step_profile(self, work: str) -> str:
        found = self._record.rows("hosts", "models")
        kernels = [each for row in found if row["work"] == work for each in row["kernels"]]
        if not kernels:
            return not_measured(f"{_MODELS} --work {work}")
        total = sum(each["microseconds"] for each in kernels)
        large = [each for each in kernels if each["microseconds"] >= _LEAST_SHARE * total]
        groups = [(f"`{each['kernel']}`", [each]) for each in large]
        groups += [("the rest", [each for each in kernels if each not in large]), ("**all**", kernels)]
        rows = []
        for name, group in groups:
            launches, time = (sum(each[key] for each in group) for key in ("launches", "microseconds"))
            rows.append([name, launches, f"{time / 1e3:.2f}", f"{time / total:.1%}"])
        return table(["Kernel", ">Launches", ">ms", ">Share"], rows)

    def loss_curves(self) -> str:
        found = self._record.rows("hosts", "loss_curves")
        if not found:
            return not_measured("python benchmarks/loss_curves.py")
        losses, rows = found[0]["losses"], []
        for one, other in [("patched", "bf16"), ("bf16", "float32"), ("patched", "float32")]:
            gaps = np.abs(np.subtract(losses[one], losses[other]))
            rows.append([f"{one} and {other}", f"{gaps.mean():.5f}", f"{gaps.max():.5f}"])
        wide = losses["float32"]
        return paragraphs(
            f"Over {len(wide)} steps, the float32 run's loss falls from {wide[0]:.2f} to {wide[-1]:.2f}.",
            table(["Runs", ">Mean distance of their losses", ">Greatest"], rows),
        )

    def invariance_cost(self) -> str:
        rows = [
            [
                *(text(row["work"]), f"{row['rows']:,}", *(figure(each) for each in row["microseconds"].values())),
                f"{row['microseconds']['invariant'] / row['microseconds']['usual']:.2f}x",
                ", ".join("yes" if same else "no" for same in row["same_bits"].values()),
            ]
            for row in self._record.rows("hosts", "batch_invariance")
        ]
        columns = [
            "Call",
            ">Rows",
            ">Usual µs",
            ">Invariant µs",
            ">Cost",
            "Same bits as in the largest batch: usual, invariant",
        ]
        return table(columns, rows) if rows else not_measured("python benchmarks/batch_invariance.py")


def _gain(row: Row) -> str:
    times = {name: each["milliseconds"] for name, each in row["contenders"].items()}
    rivals = [time for name, time in times.items() if not name.startswith(_OURS)]
    return f"{min(rivals) / times[_OURS]:.2f}x" if rivals else ""
