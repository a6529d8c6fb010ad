"""Races training steps, forward and backward in bf16, against eager PyTorch, torch.compile and Liger.

Each contender has a process of its own. So they compile at the same time, none sees another's patches or memory, and
one that fails loses only its own figure. Once all are ready, they take turns on the GPU.
"""

import argparse
import contextlib
import multiprocessing
import os
import re
import statistics
import time
import traceback
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch
import warming
from model_steps import COMPILED, EAGER, INVARIANT, LIGER, OURS, WORKS, Work

from warpwright.measure import machine
from warpwright.measure.results import ResultFile, Row

ROUNDS, UNTIMED_STEPS, TIMED_STEPS = 3, 2, 5
MOST_ERROR = 0.15  # of any one gradient against eager PyTorch's, which is in bf16 too, as a share of its norm
SAMPLED = 8191  # elements of each gradient, of which at least this many are compared
ANSWER_SECONDS = 30


class Contender:
    """Lives in its own process. It holds no memory between its turns but its weights."""

    def __init__(self, work: Work, name: str, device: str, big_steps: Any) -> None:
        """`big_steps` is a lock that keeps the first steps from filling the GPU's memory together."""
        self.step = work.make(name, device)
        if name in (OURS, INVARIANT):
            with big_steps:
                kernels = warming.kernels_of(self.step)
                self.rest()
            warming.compile_all(kernels)
        elif name != EAGER:
            with contextlib.nullcontext() if name == COMPILED else big_steps:
                self.step()
                self.rest()

    def rest(self) -> None:
        self.step.clear()
        torch.cuda.empty_cache()

    def results(self) -> list[Any]:
        """The loss, and an even sample of each gradient."""
        found = [self.step().reshape(1), *(leaf.grad.flatten() for leaf in self.step.leaves)]
        samples = [each[:: len(each) // SAMPLED | 1].float().cpu().numpy() for each in found]
        del found
        self.rest()
        return samples

    def turn(self) -> dict[str, Any]:
        """The steps follow each other with no wait, as in training. The host's time is that of one on an idle GPU."""
        before = 0 if self.step.holds_weights else torch.cuda.memory_allocated()
        for _ in range(UNTIMED_STEPS):
            self.step()
        self.step.clear()
        torch.cuda.reset_peak_memory_stats()
        marks = [torch.cuda.Event(enable_timing=True) for _ in range(TIMED_STEPS + 1)]
        marks[0].record()
        for mark in marks[1:]:
            self.step()
            mark.record()
        torch.cuda.synchronize()
        start = time.perf_counter()
        self.step()
        host, peak = time.perf_counter() - start, torch.cuda.max_memory_allocated() - before
        torch.cuda.synchronize()
        self.rest()
        times = [marks[i].elapsed_time(marks[i + 1]) for i in range(TIMED_STEPS)]
        return {"milliseconds": times, "host_milliseconds": 1e3 * host, "bytes": peak}

    def profile(self) -> list[dict[str, Any]]:
        """One step's kernels, from the most time to the least."""
        for _ in range(UNTIMED_STEPS):
            self.step()
        torch.cuda.synchronize()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
            self.step()
            torch.cuda.synchronize()
        self.rest()
        events = [each for each in profiler.events() if each.device_type == torch.autograd.DeviceType.CUDA]
        return by_kernel([(each.name, each.time_range.start, each.time_range.end) for each in events])


def by_kernel(events: Sequence[tuple[str, float, float]]) -> list[dict[str, Any]]:
    """A kernel that starts early only waits for the one before it, so its time counts from that one's end."""
    launches, times, busy_until = Counter[str](), Counter[str](), -np.inf
    for symbol, start, end in sorted(events, key=lambda event: event[1]):
        launches[name := short_name(symbol)] += 1
        times[name] += round(max(0.0, end - max(start, busy_until)))
        busy_until = max(busy_until, end)
    return [{"kernel": name, "launches": launches[name], "microseconds": total} for name, total in times.most_common()]


def short_name(symbol: str) -> str:
    """Ours keep their function and variant. Those of PyTorch keep their kernel and the operation that it applies."""
    if ours := re.search(r"ww::(\w+::\w+)", symbol):
        return ours[1]
    names = re.findall(r"(\w+)[<(]", symbol.replace("(anonymous namespace)", "")) or [symbol]
    applied = next((each for each in names[1:] if re.search("Functor|_kernel_cuda|_functor", each)), "")
    return f"PyTorch: {names[0]} {applied}".strip()


def serve(work: Work, name: str, device: str, big_steps: Any, pipe: Any) -> None:
    """Answers the name of one of the contender's methods with its result. An answer of None is a failure."""
    try:
        contender = Contender(work, name, device, big_steps)
        pipe.send(True)
        for method in iter(pipe.recv, None):
            pipe.send(getattr(contender, method)())
    except Exception:
        traceback.print_exc()
        pipe.send(None)


class Remote:
    """A contender as the racing process sees it. Once it has failed, every answer is None."""

    def __init__(self, work: Work, name: str, device: str, big_steps: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self.label, (self._pipe, theirs) = f"{work.title}: {name}", context.Pipe()
        self._process = context.Process(target=serve, args=(work, name, device, big_steps, theirs))
        self._process.start()
        theirs.close()

    def ask(self, method: str) -> Any:
        if not self._process.is_alive():
            return None
        self._pipe.send(method)
        return self.answer(ANSWER_SECONDS)

    def answer(self, seconds: float) -> Any:
        with contextlib.suppress(EOFError):
            if self._pipe.poll(max(seconds, 0)) and (found := self._pipe.recv()) is not None:
                return found
        print(f"{self.label} FAILED, or took too long.", flush=True)
        self.close()
        return None

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def worst_error(found: Sequence[Any], wanted: Sequence[Any]) -> float:
    pairs = zip(found, wanted, strict=True)
    return float(np.max([np.linalg.norm(got - want) / (np.linalg.norm(want) or 1.0) for got, want in pairs]))


def race(remotes: Mapping[str, Remote]) -> dict[str, Row]:
    """The figures of each contender that lasted."""
    results = {name: each.ask("results") for name, each in remotes.items()}
    wanted = next((each for name, each in results.items() if each and name not in (OURS, INVARIANT)), None)
    turns: dict[str, list[Any]] = {name: [] for name in remotes}
    for i in range(ROUNDS):
        for name in list(remotes)[:: -1 if i % 2 else 1]:
            turns[name].append(remotes[name].ask("turn"))
    figures = {}
    for name, own in ((name, own) for name, own in turns.items() if all(own)):
        low, median, high = statistics.quantiles([each for turn in own for each in turn["milliseconds"]], n=4)
        figures[name] = {
            "milliseconds": round(median, 2),
            "spread": round((high - low) / median, 4),
            "host_milliseconds": round(min(turn["host_milliseconds"] for turn in own), 2),
            "gibibytes": round(max(turn["bytes"] for turn in own) / 2**30, 2),
            "error": round(worst_error(results[name], wanted), 4) if wanted else None,
        }
    return figures


def is_right(figures: Mapping[str, Row]) -> bool:
    errors = [figures[name]["error"] for name in (OURS, INVARIANT) if name in figures]
    return OURS in figures and all(error is not None and error <= MOST_ERROR for error in errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--work", nargs="+", choices=list(WORKS), default=list(WORKS))
    parser.add_argument("--without", nargs="+", choices=[EAGER, COMPILED, LIGER, INVARIANT], default=[])
    parser.add_argument("--patience", type=float, default=900, help="seconds in which a contender must be ready")
    parser.add_argument("--results", type=Path, default=Path("site/results"))
    options, start = parser.parse_args(), time.monotonic()
    gpu, big_steps = machine.gpu().name, multiprocessing.get_context("spawn").Lock()
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "6")
    remotes = {
        key: {name: Remote(work, name, "cuda", big_steps) for name in work.contenders if name not in options.without}
        for key, work in ((key, WORKS[key]) for key in options.work)
    }
    everyone = [each for group in remotes.values() for each in group.values()]
    rivals = {each.name: each.version for each in metadata.distributions() if re.match("liger|transformers", each.name)}
    file, wrong = ResultFile(options.results, "hosts", "models", ("gpu", "work")), []
    try:
        for each in everyone:
            if each.answer(start + options.patience - time.monotonic()):
                print(f"{each.label} is ready by {time.monotonic() - start:.0f} s.", flush=True)
        for key, group in remotes.items():
            row = {"gpu": gpu, "work": key, "title": WORKS[key].title, "contenders": (figures := race(group))}
            row |= {"kernels": group[OURS].ask("profile") or [], "machine": machine.description(), "versions": rivals}
            print(
                row["title"],
                *(f"{name}: {each}" for name, each in figures.items()),
                *row["kernels"],
                sep="\n  ",
                flush=True,
            )
            if is_right(figures):
                file.store(row)
            else:
                wrong.append(key)
            for each in group.values():
                each.close()
    finally:
        for each in everyone:
            each.close()
    if wrong:
        raise SystemExit(f"Not stored, because our step failed or its gradients were not confirmed: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
