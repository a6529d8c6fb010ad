"""GPU time per call, from replays of CUDA graphs. Contenders take turns, so that a drifting clock hits all alike.

Every call is followed by a tiny kernel that belongs to no contender, as it is in a real program. Without it, a kernel's
set-up could overlap the end of the same kernel before it. Its time is part of every figure.
"""

import functools
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from warpwright.runtime.errors import Unavailable

ROUNDS = 15
_REPLAY_MICROSECONDS = 6000
_MOST_CALLS = 256
_MOST_SETS = 64
_SLOW_MICROSECONDS, _SLOW_ROUNDS = 50_000, 3  # a call that takes longer is timed in so few rounds, on one set
_POWER_CAP, _THERMAL = 0x4, 0x8 | 0x20 | 0x40  # NVML's bits for reasons to lower the clock


class Contender(NamedTuple):
    """`call(i)` queues one call on the i-th set of arguments, on the current stream."""

    name: str
    call: Callable[[int], Any]
    uses_torch: bool = False


class Timing(NamedTuple):
    """The median of the rounds, and the distance between their quartiles as a share of it."""

    microseconds: float
    spread: float


class _Replay(NamedTuple):
    launch: Callable[[], object]
    calls: int
    slow: bool


def sets_for_cold_cache(bytes_per_call: int, l2_bytes: int) -> int:
    """How many sets of arguments to rotate through, so that no call finds its own in L2."""
    return max(1, min(_MOST_SETS, -(-3 * l2_bytes // max(bytes_per_call, 1))))


def race(
    contenders: Sequence[Contender], sets: int, rounds: int = ROUNDS, replay_microseconds: int = _REPLAY_MICROSECONDS
) -> tuple[dict[str, Timing], dict[str, Any]]:
    """Each contender's time, and the state of the GPU meanwhile."""
    import cupy

    cupy.cuda.runtime.deviceSynchronize()
    monitor = _Monitor()
    with _stream_of(cupy.cuda.Device().id) as stream:
        replays = {each.name: _capture(each, sets, stream, replay_microseconds) for each in contenders}
        spaced = range(0, rounds, max(1, rounds // _SLOW_ROUNDS))
        turns = {name: spaced if replay.slow else range(rounds) for name, replay in replays.items()}
        samples: dict[str, list[float]] = {name: [] for name in replays}
        for i in range(rounds):
            for name in reversed(replays) if i % 2 else replays:
                if i in turns[name]:
                    microseconds = _elapsed(replays[name].launch, monitor.sample)
                    samples[name] += [] if monitor.too_hot else [microseconds / replays[name].calls]
    if any(len(times) < max(2, len(turns[name]) // 2) for name, times in samples.items()):
        raise Unavailable("The GPU slowed down from heat in most rounds. Let it cool, and run again.")
    return {name: _summary(times) for name, times in samples.items()}, monitor.summary()


@functools.cache
def _stream_of(device: int) -> Any:
    """All races share it, since autograd runs a rival's backward pass on the stream that had its forward pass."""
    import cupy

    return cupy.cuda.Stream(non_blocking=True)


def _summary(times: list[float]) -> Timing:
    low, median, high = statistics.quantiles(times, n=4)
    return Timing(round(median, 3), round((high - low) / median, 4))


def _elapsed(work: Callable[[], object], meanwhile: Callable[[], None] = lambda: None) -> float:
    import cupy

    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    start.record()
    work()
    end.record()
    meanwhile()
    end.synchronize()
    return float(cupy.cuda.get_elapsed_time(start, end)) * 1e3


@functools.cache
def _foreign_kernel() -> tuple[Any, Any]:
    """The kernel, and the array that it writes."""
    import cupy

    kernel = cupy.RawKernel('extern "C" __global__ void tick(int* counts) { ++counts[threadIdx.x]; }', "tick")
    return kernel, cupy.zeros(32, cupy.int32)


def _capture(contender: Contender, sets: int, stream: Any, microseconds: int) -> _Replay:
    """A replay of enough calls to outlast the cost of starting it."""
    foreign_kernel, counter = _foreign_kernel()

    def calls(count: int) -> None:
        for i in range(count):
            contender.call(i % sets)
            foreign_kernel((1,), (32,), (counter,), stream=stream)

    def recorded(count: int) -> Callable[[], object]:
        if contender.uses_torch:
            return _recorded_by_torch(lambda: calls(count), torch_stream)
        stream.begin_capture()
        try:
            calls(count)
        finally:
            captured = stream.end_capture()
        return lambda: captured.launch(stream)

    if contender.uses_torch:
        import torch

        torch_stream = torch.cuda.ExternalStream(stream.ptr)
        with torch.cuda.stream(torch_stream):
            calls(sets)
    else:
        calls(1)
    once = recorded(1)
    if (first := _elapsed(once)) > _SLOW_MICROSECONDS:
        return _Replay(once, 1, slow=True)
    count = min(_MOST_CALLS, int(microseconds / min(first, _elapsed(once))))
    count = -(-max(count, 1) // sets) * sets
    replay = recorded(count)
    _elapsed(replay)
    return _Replay(replay, count, slow=False)


def _recorded_by_torch(work: Callable[[], None], stream: Any) -> Callable[[], object]:
    """It is launched as CuPy's graphs are. PyTorch's own `replay` keeps the GPU waiting longer, and that is timed."""
    import cupy
    import torch

    if torch.__version__ < "2.9":
        raise Unavailable(f"Racing PyTorch takes its release 2.9 or later, and this is {torch.__version__}.")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        work()
    handles = graph.raw_cuda_graph_exec(), stream.cuda_stream

    def launch(alive: object = graph) -> None:
        cupy.cuda.runtime.graphLaunch(*handles)

    return launch


class _Monitor:
    """Reads clocks, temperature and throttle reasons from NVML while a replay runs."""

    def __init__(self) -> None:
        import cupy
        import pynvml

        pynvml.nvmlInit()
        self._nvml = pynvml
        self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(cupy.cuda.Device().pci_bus_id)
        self._clocks: list[int] = []
        self._reasons: list[int] = []

    def sample(self) -> None:
        self._clocks.append(self._nvml.nvmlDeviceGetClockInfo(self._handle, self._nvml.NVML_CLOCK_SM))
        self._reasons.append(self._nvml.nvmlDeviceGetCurrentClocksEventReasons(self._handle))

    @property
    def too_hot(self) -> bool:
        return bool(self._reasons[-1] & _THERMAL)

    def summary(self) -> dict[str, Any]:
        return {
            "sm_mhz": int(statistics.median(self._clocks)),
            "memory_mhz": self._nvml.nvmlDeviceGetClockInfo(self._handle, self._nvml.NVML_CLOCK_MEM),
            "celsius": self._nvml.nvmlDeviceGetTemperature(self._handle, self._nvml.NVML_TEMPERATURE_GPU),
            "power_capped": round(statistics.mean(bool(bits & _POWER_CAP) for bits in self._reasons), 2),
            "rejected_as_hot": sum(bool(bits & _THERMAL) for bits in self._reasons),
        }
