"""The GPU back end: loads cubins and launches recorded steps through the CUDA driver."""

import array
import ctypes
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from warpwright.runtime import nvrtc
from warpwright.runtime.errors import KernelError, Unavailable
from warpwright.runtime.source import Instance
from warpwright.runtime.steps import Device, Launch, Step, TensorMap, encode

try:
    from cuda.bindings import driver
except ImportError:
    raise Unavailable('GPU calls need cuda-bindings. Run: pip install ".[cuda13]" in Warpwright\'s folder') from None

_MAP_TYPES = {"f64": "FLOAT64", "f32": "FLOAT32", "tf32": "TFLOAT32", "f16": "FLOAT16", "bf16": "BFLOAT16"}
_MAP_TYPES |= dict.fromkeys(("e4m3", "e5m2", "i8", "u8"), "UINT8") | {"i32": "INT32", "i64": "INT64"}
_REMEMBERED_CALLS = 256


def checked(result: tuple[Any, ...]) -> Any:
    if result[0]:
        raise KernelError(f"CUDA error {result[0].name}: {driver.cuGetErrorString(result[0])[1].decode()}")
    return result[-1]


def check_driver() -> None:
    """Raises Unavailable if the driver is too old for NVRTC."""
    nvrtc.check_driver(checked(driver.cuDriverGetVersion()))


class Gpu:
    """One GPU: its figures and its kernels. Work goes to the caller's context on it, such as a green one.

    A thread that has no context there borrows the primary one, which CuPy and PyTorch use too.
    """

    def __init__(self, ordinal: int) -> None:
        checked(driver.cuInit(0))
        self._handle = handle = checked(driver.cuDeviceGet(ordinal))

        def figure(name: str) -> int:
            attribute = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
            return int(checked(driver.cuDeviceGetAttribute(attribute, handle)))

        self.device = Device(
            name=checked(driver.cuDeviceGetName(256, handle)).split(b"\0")[0].decode(),
            capability=10 * figure("COMPUTE_CAPABILITY_MAJOR") + figure("COMPUTE_CAPABILITY_MINOR"),
            sm_count=figure("MULTIPROCESSOR_COUNT"),
            shared_per_block=figure("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
            l2_bytes=figure("L2_CACHE_SIZE"),
            # The clock is in kHz, and data moves on both of its edges.
            bandwidth=2e-3 * figure("MEMORY_CLOCK_RATE") * figure("GLOBAL_MEMORY_BUS_WIDTH") / 8,
        )
        self._primary = int(checked(driver.cuDevicePrimaryCtxRetain(handle)))
        self._functions: dict[Instance, Any] = {}

    def is_current(self) -> bool:
        """Whether the calling thread has a context on this GPU."""
        context = int(driver.cuCtxGetCurrent()[1])
        return context == self._primary or (context != 0 and int(checked(driver.cuCtxGetDevice())) == int(self._handle))

    def current(self) -> AbstractContextManager[None]:
        """Makes this GPU the calling thread's for a while."""
        return nullcontext() if self.is_current() else self.primary()

    @contextmanager
    def primary(self) -> Iterator[None]:
        """Makes its primary context the calling thread's for a while."""
        checked(driver.cuCtxPushCurrent(self._primary))
        try:
            yield
        finally:
            driver.cuCtxPopCurrent()

    def function(self, instance: Instance) -> Any:
        """The kernel, allowed all the shared memory that a block can have. It runs in the context of its stream."""
        if instance not in self._functions:
            try:
                self._functions[instance] = self._load(instance)
            except KernelError:
                check_driver()
                raise
        return self._functions[instance]

    def _load(self, instance: Instance) -> Any:
        compiled = nvrtc.compile_instance(instance, nvrtc.architecture(self.device.capability))
        library = checked(driver.cuLibraryLoadData(compiled.cubin, [], [], 0, [], [], 0))
        kernel = checked(driver.cuLibraryGetKernel(library, compiled.symbol.encode()))
        attribute, gpu = driver.CUfunction_attribute, self._handle
        static = checked(driver.cuKernelGetAttribute(attribute.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel, gpu))
        limit = attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        checked(driver.cuKernelSetAttribute(limit, self.device.shared_per_block - static, kernel, gpu))
        return driver.CUfunction(int(kernel))


gpu = functools.cache(Gpu)


class Program:
    """Recorded steps on one GPU.

    Encoding parameters costs more than launching, and a program's addresses tend to repeat. So it keeps the
    driver calls of its latest runs, ready to be made again.
    """

    def __init__(self, steps: Sequence[Step], ordinal: int) -> None:
        self._steps = steps
        self._gpu = gpu(ordinal)
        self._ready: dict[tuple[float, ...], list[Callable[[], tuple[Any, ...]]]] = {}

    def run(self, slots: Sequence[float], stream: int) -> None:
        """Queues the steps on a stream. `slots` holds each array's address and each host scalar's value."""
        if not self._gpu.is_current():
            with self._gpu.current():
                return self.run(slots, stream)
        key = (stream, *slots)
        calls = self._ready.get(key)
        if calls is None:
            if len(self._ready) >= _REMEMBERED_CALLS:
                self._ready.clear()
            calls = self._ready[key] = [self._prepare(step, slots, stream) for step in self._steps]
        for call in calls:
            checked(call())

    def _prepare(self, step: Step, slots: Sequence[float], stream: int) -> Callable[[], tuple[Any, ...]]:
        if not isinstance(step, Launch):
            address = int(slots[step.start.slot]) + step.start.offset
            return functools.partial(driver.cuMemsetD8Async, address, 0, step.size, stream)
        parameters = [encode(argument, slots, _encode_map) for argument in step.arguments]
        storage = array.array("B", b"".join(parameters))
        table = array.array("Q", itertools.accumulate(map(len, parameters), initial=storage.buffer_info()[0]))
        config = _config(step.grid, step.block, step.cluster, step.shared_bytes, step.overlap, stream)
        function = self._gpu.function(step.instance)
        call = functools.partial(driver.cuLaunchKernelEx, config, function, table.buffer_info()[0], 0)
        call.memory = storage, table  # type: ignore[attr-defined]  # the driver reads both at each launch
        return call


@functools.lru_cache(maxsize=1024)
def _config(grid: Sequence[int], block: Sequence[int], cluster: int, shared: int, overlap: bool, stream: int) -> Any:
    config, attributes = driver.CUlaunchConfig(), _attributes(cluster, overlap)
    config.gridDimX, config.gridDimY, config.gridDimZ = grid
    config.blockDimX, config.blockDimY, config.blockDimZ = block
    config.sharedMemBytes, config.hStream = shared, driver.CUstream(stream)
    config.attrs, config.numAttrs = attributes, len(attributes)
    return config


@functools.cache
def _attributes(cluster: int, overlap: bool) -> list[Any]:
    attributes = []
    if cluster > 1:
        attributes.append(attribute := driver.CUlaunchAttribute())
        attribute.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
        attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z = cluster, 1, 1
    if overlap:
        attributes.append(attribute := driver.CUlaunchAttribute())
        attribute.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        attribute.value.programmaticStreamSerializationAllowed = 1
    return attributes


@functools.lru_cache(maxsize=4096)
def _encode_map(tensor_map: TensorMap, address: int) -> bytes:
    swizzle = f"{tensor_map.swizzle}B" if tensor_map.swizzle else "NONE"
    box: list[Any]
    if tensor_map.walk:
        steps, lower, upper = map(list, zip(*tensor_map.walk, strict=True))
        encoder, box, steps = driver.cuTensorMapEncodeIm2col, [lower, upper, *tensor_map.box], [1, *steps, 1]
    else:
        encoder, steps = driver.cuTensorMapEncodeTiled, [1] * len(tensor_map.shape)
        box = [[driver.cuuint32_t(size) for size in tensor_map.box]]
    encoded = checked(
        encoder(
            getattr(driver.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{_MAP_TYPES[tensor_map.dtype]}"),
            len(tensor_map.shape),
            address,
            [driver.cuuint64_t(size) for size in tensor_map.shape],
            [driver.cuuint64_t(stride) for stride in tensor_map.strides],
            *box,
            [driver.cuuint32_t(step) for step in steps],
            driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
            getattr(driver.CUtensorMapSwizzle, f"CU_TENSOR_MAP_SWIZZLE_{swizzle}"),
            driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    )
    return ctypes.string_at(encoded.getPtr(), 128)


def is_capturing(stream: int) -> bool:
    """Whether the stream's work is being recorded into a CUDA graph. Its GPU must be current."""
    return stream != 0 and bool(checked(driver.cuStreamIsCapturing(stream)))


def run(steps: Sequence[Step], slots: Sequence[Any]) -> None:
    """Runs steps once, on CuPy's current stream. A slot holds a CuPy array, a number or None."""
    import cupy

    values = [slot.data.ptr if isinstance(slot, cupy.ndarray) else slot or 0 for slot in slots]
    Program(steps, cupy.cuda.Device().id).run(values, cupy.cuda.get_current_stream().ptr)


def synchronize() -> None:
    """Waits for the current GPU. Raises KernelError if a kernel faulted."""
    checked(driver.cuCtxSynchronize())
