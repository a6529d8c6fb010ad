"""Profiles variants in one run of Nsight Compute, and names what limits each."""

import json
import pickle
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from warpwright.emit.project import Project
from warpwright.measure import machine, ncu, profiled_calls
from warpwright.measure.instances import fingerprint
from warpwright.measure.profiled_calls import Job
from warpwright.measure.results import Row
from warpwright.runtime.errors import KernelError

KEY = ("gpu", "variant", "shape", "dtype", "layout")

_OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
_UNITS = {
    "tensor cores": f"sm__pipe_tensor_cycles_active{_OF_PEAK}",
    "FP32 units": f"sm__pipe_fma_cycles_active{_OF_PEAK}",
    "FP64 units": f"sm__pipe_fp64_cycles_active{_OF_PEAK}",
    "instruction issue": f"sm__issue_active{_OF_PEAK}",
    "L1 and shared memory": f"l1tex__throughput{_OF_PEAK}",
    "L2": f"lts__throughput{_OF_PEAK}",
    "DRAM": f"gpu__dram_throughput{_OF_PEAK}",
}
_COUNTERS = {
    "nanoseconds": "gpu__time_duration.sum",
    "compute": f"sm__throughput{_OF_PEAK}",
    "memory": f"gpu__compute_memory_throughput{_OF_PEAK}",
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "registers": "launch__registers_per_thread",
    "sectors_per_load": "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    "load_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "store_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
}
# Nsight Compute's reasons for which a warp cannot issue, and what the warp is waiting for.
STALLS = {
    "long_scoreboard": "global memory or an mbarrier",
    "short_scoreboard": "shared memory",
    "lg_throttle": "room in the global memory queue",
    "mio_throttle": "room in the shared memory queue",
    "math_pipe_throttle": "a busy arithmetic unit",
    "barrier": "a barrier",
    "membar": "a fence",
    "wait": "an arithmetic result",
    "not_selected": "its turn",
    "dispatch_stall": "the dispatcher",
    "no_instruction": "the instruction cache",
    "sleeping": "the end of a sleep",
    "gmma": "a wgmma",
}

_BUSY = 60  # percent of its peak, from which a unit is taken to hold the kernel back
_MANY_CONFLICTS = 0.2  # of shared memory's wavefronts


def _stall_metric(reason: str) -> str:
    return f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"


def metrics(capability: int) -> list[str]:
    """What to collect, and no more: the kernel is replayed once for each set that the hardware can count at once."""
    stalls = [_stall_metric(reason) for reason in STALLS if reason != "gmma" or capability == 90]
    return [*_COUNTERS.values(), *_UNITS.values(), *stalls]


def figures(counters: Mapping[str, float]) -> dict[str, Any]:
    """What is stored of one launch. `compute`, `memory`, `occupancy` and `units` are percentages of the peak."""
    values = {name: counters.get(metric, 0.0) for name, metric in _COUNTERS.items()}
    units = {name: counters.get(metric, 0.0) for name, metric in _UNITS.items()}
    stalls = {reason: counters.get(_stall_metric(reason), 0.0) for reason in STALLS}
    top_stall, busiest = max(stalls, key=stalls.__getitem__), max(units, key=units.__getitem__)
    conflict_share = values["bank_conflicts"] / max(values["shared_wavefronts"], 1)
    # A warp's neighbouring words fill 4 sectors, and its widest loads 16. It is narrow loads that fill the queue.
    coalesced = 4 if top_stall == "lg_throttle" else 16
    if units[busiest] < _BUSY:
        limiter = "special functions or integer units" if values["compute"] >= _BUSY else "latency"
    elif busiest == "L1 and shared memory" and conflict_share >= _MANY_CONFLICTS:
        limiter = "bank conflicts"
    elif busiest in ("L1 and shared memory", "L2") and values["sectors_per_load"] > coalesced:
        limiter = "uncoalesced loads"
    else:
        limiter = busiest
    return {
        "microseconds": round(values.pop("nanoseconds") / 1e3, 3),
        **{name: int(value) if value.is_integer() else value for name, value in values.items()},
        "conflict_share": round(conflict_share, 4),
        "units": units,
        "top_stall": top_stall,
        "top_stall_share": round(stalls[top_stall] / (sum(stalls.values()) or 1), 3),
        "limiter": limiter,
    }


def profile(project: Project, jobs: Sequence[Job]) -> list[Row]:
    """A row for each job, with the figures of its longest kernel; or with `skipped`, the reason why it has none."""
    device = machine.gpu()
    with tempfile.TemporaryDirectory(prefix="warpwright-") as name:
        request, reply, log = (Path(name, each) for each in ("request", "reply", "log"))
        request.write_bytes(pickle.dumps((project, jobs)))
        command = [sys.executable, "-m", profiled_calls.__name__, str(request), str(reply)]
        launches = ncu.collect(command, metrics(device.capability), log)
        calls = json.loads(reply.read_bytes())
    if len(launches) != (made := sum(len(call["kernels"]) for call in calls)):
        raise KernelError(f"Nsight Compute reported {len(launches)} launches, but {made} were made.")

    rows, remaining = [], map(figures, launches)
    for job, call in zip(jobs, calls, strict=True):
        function = project.functions[job.function]
        variant = function.variant(job.variant)
        row = job._asdict() | {"shape": list(job.shape), "gpu": device.name, "hash": fingerprint(function, variant)}
        kernels = list(zip(call["kernels"], islice(remaining, len(call["kernels"])), strict=True))
        if not kernels:
            rows.append(row | {"skipped": call["reason"]})
            continue
        kernel, longest = max(kernels, key=lambda pair: pair[1]["microseconds"])
        times = [[name, each["microseconds"]] for name, each in kernels]
        rows.append(row | {"kernel": kernel, **longest, "launches": times, "machine": machine.description()})
    return rows
