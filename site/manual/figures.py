"""Tables and sentences that are worked out from the stored results. Each reads sensibly when those are missing."""

import functools
import runpy
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import manual
from manual.markup import paragraphs, table, text
from warpwright.measure.report.record import CHANGED, LOOSER, Record, Summary, Timed, figure

_NOISE = 0.02  # two times that are closer than this, or than their spread, count as equal

# For each file of times from Python: what it timed, our calls, and the rivals that do the same job.
_HOST_RACES = {
    "torch_host_time": ("The host's time for a call", ("matmul_bf16",), ("torch.mm",)),
    "cupy_host_time": ("The host's time for a call", ("hgemm",), ("cupy.matmul",)),
}


def not_measured(command: str) -> str:
    return f"*Not measured.* On a GPU, `{command}` stores this."


@functools.cache
def benchmark_shapes() -> dict[str, Any]:
    """The names that benchmarks/shapes.py defines."""
    return runpy.run_path(str(manual.ROOT / "benchmarks" / "shapes.py"))


def _is_drawn(timing: Timed) -> bool:
    """The random shapes have a table of their own, which untuned.py makes."""
    return tuple(timing.row["shape"]) in benchmark_shapes()["random_shapes"]()


def _footnote(changed: Iterable[object]) -> str:
    return f"<small>{CHANGED}</small>" if any(changed) else ""


class Figures:
    """Each public method is a macro for pages."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def gpu(self) -> str:
        return text(self._record.gpu or "a GPU")

    def share(self, fraction: float, dtype: str = "f32") -> str:
        """A predicted share of a ceiling, and what that comes to."""
        words, ceilings = f"{100 * fraction:.{0 if fraction >= 0.2 else 1}f}% of", self._record.ceilings
        if not ceilings:
            return f"{words} the peak"
        return f"{words} the measured ceiling, or {figure(fraction * ceilings['teraflops'][dtype])} TFLOP/s"

    def step(self, name: str, *variants: str, problem: str = "", verdict: bool = True) -> str:
        """The variants on the first problem that has them all, and whether the last beats the one before it.

        `problem` is a shape such as 16x4096x4096, where only that one will do.
        """
        known = [each.name for each in self._record.functions[name].variants]
        if unknown := set(variants) - set(known):
            raise LookupError(f"{name} has no variant {', '.join(unknown)}")
        for ladder in self._record.ladders(name):
            by_name = {rung.row["named"]: rung for rung in ladder}
            if set(variants) <= set(by_name) and problem in ("", ladder[0].problem.split()[0]):
                rungs = [by_name[each] for each in variants]
                return paragraphs(self._rungs(rungs), _verdict(*rungs[-2:]) if verdict and len(rungs) > 1 else "")
        trial = " ".join(f"--variant {each}" for each in variants) if len(variants) > 1 else "--variant all"
        return not_measured("benchmarks/slower.sh" if name.startswith("trial_") else f"warpwright bench {name} {trial}")

    def ladders(self, name: str, most: int | None = None) -> str:
        """Every variant that was timed, for each problem. It is empty where none was."""
        return paragraphs(*map(self._rungs, self._record.ladders(name)[:most]))

    def folded_ladders(self, name: str) -> str:
        """The same, with all but the first folded away."""
        first, *others = self._record.ladders(name) or [[]]
        folds = (f'??? note "{each[0].problem}"\n\n{textwrap.indent(self._rungs(each), " " * 4)}' for each in others)
        return paragraphs(self._rungs(first), *folds) if first else ""

    def _rungs(self, rungs: Sequence[Timed]) -> str:
        first, best = rungs[0], max(rung.rate for rung in rungs)
        scale = max(best, first.rate / first.ratio)
        rows = [
            [
                f"`{rung.row['variant']}`{rung.mark}{LOOSER * rung.looser}",
                *(figure(rung.microseconds), figure(rung.rate)),
                _ratio(rung.ratio) + f" {text(rung.row['rival'])}" * (rung.row["rival"] != first.row["rival"]),
                _bar(rung.rate / scale, "ours"),
            ]
            for rung in rungs
        ]
        rival = [text(first.row["rival"]), figure(first.microseconds * first.ratio), figure(first.rate / first.ratio)]
        rows.append([*rival, _ratio(1), _bar(first.rate / first.ratio / scale, "rival")])
        caption = f"`{first.function.name}`, {first.problem}, on {self.gpu()}:"
        columns = ["", ">µs", f">{first.unit}", ">Speed", ""]
        return paragraphs(caption, table(columns, rows), _footnote(rung.changed for rung in rungs))

    def calls(self, *names: str) -> str:
        """The stored default calls of these functions, against each of their rivals."""
        timings = [each for name in names for each in self._record.defaults(name) if not _is_drawn(each)]
        return _calls(timings, len(names) > 1) or not_measured(f"warpwright bench {' '.join(names)}")

    def summary(self, *names: str) -> str:
        """The mean and the worst ratio for each kind of shape, of these functions or of all."""
        every = [each for each in self._record.summaries() if not all(map(_is_drawn, each.timings))]
        found = [each for name in names for each in every if each.function == name] if names else every
        rows = [
            [
                *(f"`{each.function}`{each.mark}", each.dtype, _shapes(each), each.rivals),
                *(_ratio(each.mean), _ratio(each.worst)),
            ]
            for each in found
        ]
        missing = [f"`{name}`" for name in names if not self._record.defaults(name)]
        if not rows:
            return not_measured("warpwright bench")
        return paragraphs(
            table(["Function", "Type", "Shapes", "Rival", ">Mean", ">Worst"], rows),
            _footnote(each.mark for each in found),
            f"Not measured: {', '.join(missing)}." if missing else "",
        )

    def losses(self) -> str:
        """Every default call that is slower than its best rival, worst first."""
        timings = self._record.defaults()
        lost = sorted((each for each in timings if each.ratio < 1), key=lambda each: each.ratio)
        if not timings:
            return not_measured("warpwright bench")
        far = sum(each.ratio < 1 - _NOISE for each in lost)
        count = (
            f"Of {len(timings)} timed calls, {len(lost)} are slower than their best rival, {far} by over {_NOISE:.0%}."
        )
        return paragraphs(count, _calls(lost, True))

    def host_losses(self) -> str:
        """Every stored time from Python that is longer than that of the fastest rival which does the same job."""
        rows = []
        for name, (words, ours, rivals) in _HOST_RACES.items():
            for row in self._record.rows("hosts", name):
                times = row["microseconds"]
                rival = min((each for each in rivals if each in times), key=times.get, default=None)
                rows += [
                    [words, text(each), figure(times[each]), f"{_ratio(times[rival] / times[each])} {rival}"]
                    for each in ours
                    if rival and times.get(each, 0) > times[rival]
                ]
        return table(["Timed", "Call", ">µs", "Speed against"], rows) if rows else "No stored time is a loss."

    def conditions(self) -> str:
        if not self._record.timings:
            return not_measured("warpwright bench")
        return table(["What", "Recorded"], ([label, text(words)] for label, words in self._record.conditions()))

    def ceilings(self) -> str:
        row = self._record.ceilings
        if not row:
            return not_measured("warpwright bench --ceilings")
        rates = {dtype: f"{figure(value)} TFLOP/s" for dtype, value in row["teraflops"].items()}
        rows = [
            [
                "Global memory",
                f"{row['gigabytes_per_second']:,} GB/s",
                "a kernel that copies, reads and writes counted",
            ],
            ["FP32 units", rates["f32"], "a kernel of nothing but multiply-adds"],
            ["TF32 tensor cores", rates["tf32"], "cuBLAS on zeros, which draw the least power"],
            ["16-bit tensor cores", rates["f16"], "the same"],
        ]
        return table(["Ceiling", ">Measured", "By"], rows)

    def accuracy(self) -> str:
        found = self._record.rows("accuracy", "sgemm_split")
        rows = [
            ["x".join(map(str, row["shape"])), row["inputs"], f"{row['error']:.1e}", f"{row['sgemm_error']:.1e}"]
            for row in found
        ]
        if not rows:
            return not_measured("python benchmarks/split_accuracy.py")
        smaller = sum(row["error"] <= row["sgemm_error"] for row in found)
        changed = any(self._record.changed("sgemm_split", row) for row in found)
        return paragraphs(
            f"Errors against float64, as a share of the result's Frobenius norm{'†' * changed}:",
            table(["Shape", "Inputs", ">`sgemm_split`", ">cuBLAS SGEMM"], rows),
            f"The split product's error is no larger than SGEMM's in {smaller} of these {len(found)} cases.",
            _footnote([changed]),
        )

    def gradient_times(self) -> str:
        """What benchmarks/gradients.py stored."""
        rows = []
        for row in self._record.rows("hosts", "gradients"):
            rivals = dict(row["microseconds"])
            ours, timed = rivals.pop("warpwright"), "forward and backward" if row["with_forward"] else "backward"
            against = _speed_ups(ours, rivals)
            rows.append([f"`{row['work']}`, {timed}", "x".join(map(str, row["shape"])), figure(ours), against])
        if not rows:
            return not_measured("python benchmarks/gradients.py")
        return table(["Timed", "Shape", ">µs", "Speed against"], rows)

    def expert_times(self) -> str:
        """What benchmarks/experts.py stored."""
        rows = []
        for row in self._record.rows("hosts", "experts"):
            rivals = dict(row["microseconds"])
            ours = rivals.pop("warpwright")
            rows.append([*map(str, row["shape"]), figure(ours), _speed_ups(ours, rivals)])
        if not rows:
            return not_measured("python benchmarks/experts.py")
        return table([">Tokens", ">Width", ">Hidden", ">Experts", ">Choices", ">µs", "Speed against"], rows)

    def host_times(self, name: str) -> str:
        """What a script stored under `hosts`: a time for each contender, for each of its rows."""
        found = self._record.rows("hosts", name)
        if not found:
            return not_measured("benchmarks/all.sh")
        contenders = dict.fromkeys(each for row in found for each in row["microseconds"])
        times = [row["microseconds"] for row in found]
        rows = [[text(each), *(figure(t[each]) if each in t else "" for t in times)] for each in contenders]
        return table(["Call", *[">µs"] * len(found)], rows)


def _speed_ups(ours: float, rivals: dict[str, float]) -> str:
    return "<br>".join(f"{_ratio(time / ours)} {text(name)}" for name, time in rivals.items())


def _verdict(before: Timed, after: Timed) -> str:
    gain, noise = before.microseconds / after.microseconds, max(_NOISE, before.row["spread"], after.row["spread"])
    new, old = (f"`{each.row['variant']}`" for each in (after, before))
    if abs(gain - 1) <= noise:
        return f"**No clear difference here:** {new} and {old} differ by less than the timing's noise of {noise:.0%}."
    return f"**{'Faster' if gain > 1 else 'Slower'} here:** {new} runs at {figure(gain)} times the speed of {old}."


def _calls(timings: Sequence[Timed], with_names: bool) -> str:
    rows = [
        [
            f"`{each.function.name}` " * with_names + each.problem,
            f"`{each.row['variant']}`{each.mark}",
            figure(each.microseconds),
            f"{figure(each.rate)}&nbsp;{each.unit}",
            "<br>".join(_against(each, name) for name in each.row["rivals"]),
        ]
        for each in timings
    ]
    columns = ["Problem", "Variant", ">µs", ">Rate", "Speed against"]
    return paragraphs(table(columns, rows), _footnote(each.changed for each in timings)) if rows else ""


def _against(timed: Timed, rival: str) -> str:
    words = f"{_ratio(timed.row['rivals'][rival]['microseconds'] / timed.microseconds)}&nbsp;{text(rival)}"
    return f"**{words}**" if rival == timed.row["rival"] and len(timed.row["rivals"]) > 1 else words


def _shapes(summary: Summary) -> str:
    return f"{len(summary.timings)} {summary.group}".strip()


def _ratio(value: float) -> str:
    return f"{value:.{2 if value >= 0.1 else 4}f}x"


def _bar(share: float, kind: str) -> str:
    return f'<span class="bar {kind}" style="--share: {share:.3f}"></span>'
