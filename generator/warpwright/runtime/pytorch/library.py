"""PyTorch's tensors, read where they lie."""

import functools
import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from warpwright.runtime.arrays import HOST, Library, stream_handle
from warpwright.runtime.dtypes import INDEX_DTYPES
from warpwright.runtime.signature import Layout, Parameter
from warpwright.runtime.view import ALIGNMENT

PLAIN = (torch.Tensor, torch.nn.Parameter)  # other subclasses, such as fake tensors, have rules of their own
_REMEMBERED_KINDS = 4096
_DEFAULT_STREAMS = (0, 1)  # the null stream, and the legacy stream by its own name
_COMMON_POOL = (0, 0)


@functools.cache
def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """The two libraries give their types the same names, and ml_dtypes teaches NumPy the narrow ones."""
    name = str(dtype).removeprefix("torch.")
    found: type[np.generic] | None = getattr(np, name, None) or getattr(
        importlib.import_module("ml_dtypes"), name, None
    )
    if found is None:
        raise TypeError(f"tensors of {dtype} are not supported")
    return np.dtype(found)


@functools.cache
def torch_dtype(dtype: np.dtype[Any]) -> Any:
    return getattr(torch, dtype.name)


def torch_stream(stream: Any, device: int) -> Any:
    """Any library's stream as one of PyTorch's."""
    if isinstance(stream, torch.cuda.Stream):
        return stream
    handle = stream_handle(stream)
    return (
        torch.cuda.default_stream(device) if handle in _DEFAULT_STREAMS else torch.cuda.ExternalStream(handle, device)
    )


class PyTorch(Library):
    name = "PyTorch"
    array_type = torch.Tensor
    functions = torch
    address = staticmethod(torch.Tensor.data_ptr)

    def __init__(self) -> None:
        self._described: dict[tuple[Any, ...], tuple[Any, ...]] = {}

    def read(self, array: Any) -> tuple[int, tuple[Any, ...]]:
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"is on the device {array.device}; expected a CUDA GPU or the CPU")
        if array.layout is not torch.strided or array.is_nested or array.is_neg():
            raise ValueError("is sparse, nested or lazily negated; expected a plain dense tensor")
        address, dtype = array.data_ptr(), numpy_dtype(array.dtype)
        strides = tuple(stride * dtype.itemsize for stride in array.stride())
        return address, (tuple(array.shape), strides, dtype, address % ALIGNMENT, array.get_device())

    def describe(
        self, parameters: Sequence[Parameter], values: list[Any], stream: Any = None
    ) -> tuple[list[float], tuple[Any, ...]]:
        """Checking and translating tensors takes as long as a launch, so it is done once for each kind of call."""
        slots: list[float] = []
        kind: tuple[Any, ...] = ()
        try:
            for value in values:
                if type(value) in PLAIN:
                    slots.append(address := value.data_ptr())
                    kind += (
                        value.shape,
                        value.stride(),
                        value.dtype,
                        value.device,
                        value.is_neg(),
                        address % ALIGNMENT,
                    )
                elif value is None or type(value) is float:
                    slots.append(0 if value is None else value)
                    kind += (value is None,)
                elif type(value) is int and parameters[len(slots)].dtype in INDEX_DTYPES:
                    slots.append(value)
                    kind += (False,)
                else:
                    return super().describe(parameters, values)
        except RuntimeError:  # it has no address or no strides, which the long way explains
            return super().describe(parameters, values)
        given = self._described.get(kind)
        if given is None:
            if len(self._described) >= _REMEMBERED_KINDS:
                self._described.clear()
            given = self._described[kind] = super().describe(parameters, values)[1]
        return slots, given

    def empty(self, layout: Layout) -> Any:
        return self.allocator(layout, reordered=False)()

    def allocator(self, layout: Layout, reordered: bool) -> Callable[[], Any]:
        """On a GPU this is the call that compiled graphs use, which goes straight to the current device's pool."""
        strides = tuple(stride // layout.dtype.itemsize for stride in layout.strides)
        if layout.device == HOST:
            return functools.partial(
                torch.empty_strided, layout.shape, strides, dtype=torch_dtype(layout.dtype), device="cpu"
            )
        return functools.partial(
            torch._C._dynamo.guards._empty_strided_cuda, layout.shape, strides, torch_dtype(layout.dtype)
        )

    def allocates_for_graph(self, device: int) -> bool:
        """PyTorch gives a graph a pool of its own only if it began the capture. A trial allocation shows that."""
        if torch.cuda.get_allocator_backend() != "native":
            return False
        trial = torch.empty(1, dtype=torch.uint8, device=torch.device("cuda", device))
        return any(
            0 <= trial.data_ptr() - segment["address"] < segment["total_size"]
            for segment in torch.cuda.memory_snapshot()
            if tuple(segment["segment_pool_id"]) != _COMMON_POOL
        )

    def on_host(self, value: Any) -> Any:
        """`Tensor.numpy` would refuse the narrow types, and forbid FSDP to free the tensor's storage ever after."""
        if not isinstance(value, torch.Tensor):
            return value
        address, (shape, strides, dtype, *_) = self.read(value)
        if not address:
            return np.empty(shape, dtype)
        interface = {"data": (address, False), "shape": shape, "strides": strides, "typestr": f"|u{dtype.itemsize}"}
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=value)).view(dtype)

    def strides(self, array: Any) -> Sequence[int]:
        return array.stride()  # type: ignore[no-any-return]

    def converted(self, array: Any, dtype: Any) -> Any:
        return array.to(dtype)

    def empty_beside(self, array: Any, shape: Sequence[int], dtype: Any) -> Any:
        return array.new_empty(shape, dtype=dtype)

    def mark_written(self, array: Any) -> None:
        """Autograd may have saved the tensor's old values, and must learn that they are gone."""
        torch.autograd.graph.increment_version(array)

    def current_stream(self, device: int) -> int | None:
        if device == HOST:
            return 0
        # The public calls build a Stream object, which takes several times as long. Compiled graphs use these two.
        return torch._C._cuda_getCurrentRawStream(device) if torch._C._cuda_getDevice() == device else None

    @contextmanager
    def using(self, device: int, stream: Any) -> Iterator[None]:
        if device == HOST:
            yield
            return
        stream = None if stream is None else torch_stream(stream, device)
        if stream is not None and stream.device_index != device:
            raise ValueError(f"stream is on GPU {stream.device_index}, but the tensors are on GPU {device}")
        with torch.cuda.device(device), torch.cuda.stream(stream):
            yield
