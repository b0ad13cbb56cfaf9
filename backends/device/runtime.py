"""What OpenCL and CUDA devices have in common: arrays in their memory, and a pool of that memory."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .codegen.kernel import Kernel
from .codegen.schedule import Processor
from .codegen.spelling import Spelling

MAX_POOLED_BYTES = 1 << 30

Bytes = NDArray[np.uint8]
# Takes the arguments and the number of groups.
Launcher = Callable[[Sequence[Any], int], None]


class DeviceError(Exception):
    """The device, its driver or its compiler refused something."""


class Buffer:
    """`host` is the same memory, where the device shares the host's."""

    def __init__(self, handle: Any, size: int, host: Bytes | None = None) -> None:
        self.handle, self.size, self.host = handle, size, host


class Lease:
    """The use of a buffer, which ends when no array refers to it. While it `is_private`, no user has seen it."""

    def __init__(self, buffer: Buffer, release: Callable[[Buffer], None] | None = None) -> None:
        self.buffer, self._release = buffer, release
        self.is_private = release is not None

    @property
    def __array_interface__(self) -> dict[str, Any]:
        # A numpy array that is made from the lease keeps it alive, and so do all views of that array.
        assert self.buffer.host is not None
        return self.buffer.host.__array_interface__

    def __del__(self) -> None:
        if self._release is not None:
            self._release(self.buffer)


class DeviceArray:
    """An array that stays on a device and never changes. `numpy()` copies it back."""

    def __init__(self, device: Device, lease: Lease, shape: Sequence[int], dtype: DTypeLike) -> None:
        self.device, self.lease = device, lease
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def numpy(self) -> NDArray[Any]:
        return self.device.download(self, copy=True)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a DeviceArray cannot be read without a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on {self.device.name}>"


class Device(ABC):
    """Work is queued, and runs in order. Its users hold `lock`."""

    name: str
    spelling: Spelling
    processor: Processor

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._pool: dict[int, list[Buffer]] = {}
        self._pooled_bytes = 0
        # Any thread may end a lease, so returned buffers wait here for the holder of the lock.
        self._returned: list[Buffer] = []

    @abstractmethod
    def compile(self, kernels: Sequence[Kernel]) -> list[Launcher]: ...

    @abstractmethod
    def image(self, array: DeviceArray) -> Any:
        """The array as a kernel's image argument, with one row for each of the array's."""

    @abstractmethod
    def finish(self) -> None:
        """Waits for all queued work."""

    @abstractmethod
    def _allocate(self, size: int) -> Buffer: ...

    @abstractmethod
    def _write(self, buffer: Buffer, data: Bytes) -> None: ...

    @abstractmethod
    def _read(self, buffer: Buffer, data: Bytes) -> None:
        """Waits for the buffer's contents. `data` may be the buffer's own host memory."""

    def _borrow(self, data: Bytes, writable: bool = False) -> Buffer | None:
        """A buffer that is this host memory, if the device can share it."""
        return None

    def empty(self, shape: Sequence[int], dtype: DTypeLike) -> DeviceArray:
        while self._returned:
            buffer = self._returned.pop()
            self._pool.setdefault(buffer.size, []).append(buffer)
            self._pooled_bytes += buffer.size
        size = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
        if self._pool.get(size):
            buffer = self._pool[size].pop()
            self._pooled_bytes -= size
        else:
            buffer = self._allocate_anew(size)
        return DeviceArray(self, Lease(buffer, self._returned.append), shape, dtype)

    def _allocate_anew(self, size: int) -> Buffer:
        """The pool is given up when it has grown large, or when the device has no room beside it."""
        if self._pooled_bytes <= MAX_POOLED_BYTES:
            with suppress(DeviceError):
                return self._allocate(size)
        self.finish()
        self._pool, self._pooled_bytes = {}, 0
        return self._allocate(size)

    def upload(self, array: NDArray[Any], borrow: bool = False) -> DeviceArray:
        """With `borrow` it may use the array's own memory, and must then be kept until the device has finished."""
        data = np.require(array, requirements=["C", "A"]).reshape(-1).view(np.uint8)
        if borrow and data.size and (buffer := self._borrow(data)) is not None:
            return DeviceArray(self, Lease(buffer), array.shape, array.dtype)
        result = self.empty(array.shape, array.dtype)
        result.lease.is_private = False
        if data.size:
            self._write(result.lease.buffer, data)
        return result

    def around(self, array: NDArray[Any]) -> DeviceArray | None:
        """A contiguous host array as one that a kernel can write, if the device can share it."""
        buffer = self._borrow(array.reshape(-1).view(np.uint8), writable=True) if array.size else None
        return buffer and DeviceArray(self, Lease(buffer), array.shape, array.dtype)

    def host_empty(self, shape: Sequence[int], dtype: DTypeLike) -> NDArray[Any]:
        """A host array, from the pool if that is host memory, since fresh pages cost more than a short kernel."""
        if self.processor.kind != "cpu":
            return np.empty(shape, dtype)
        with self.lock:
            return self.download(self.empty(shape, dtype), copy=False)

    def read_into(self, array: DeviceArray, destination: NDArray[Any]) -> None:
        if array.nbytes:
            self._read(array.lease.buffer, destination.reshape(-1).view(np.uint8))

    def download(self, array: DeviceArray, copy: bool) -> NDArray[Any]:
        """Without `copy`, the result may be the device's own memory."""
        lease = array.lease
        data = np.empty(array.nbytes, np.uint8) if copy or lease.buffer.host is None else np.asarray(lease)
        if array.nbytes:
            with self.lock:
                self._read(lease.buffer, data)
        return data[: array.nbytes].view(array.dtype).reshape(array.shape)
