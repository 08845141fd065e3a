"""The process's device, and the stream that is current on it."""

import os
import sys
from typing import Any

from gdashmem import _native

# DLPack's DLDeviceType.
_DLPACK_TYPES = {"cpu": 1, "cuda": 2, "hip": 10}

_LOCAL_RANKS = (
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "GDASHMEM_PE",
    "SLURM_LOCALID",
)


def _torch_on_gpu() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None


def _default_index(count: int) -> int:
    """The GPU that the program has chosen, or else one by the rank on this host."""
    if count == 1:
        return 0
    if torch := _torch_on_gpu():
        return int(torch.cuda.current_device())
    if (cupy := sys.modules.get("cupy")) and (index := cupy.cuda.runtime.getDevice()):
        return int(index)
    return next((int(os.environ[name]) for name in _LOCAL_RANKS if name in os.environ), 0) % count


def _parse(wanted: object) -> tuple[str, int | None]:
    """A kind of device, which may be empty, and an index."""
    if wanted is None or isinstance(wanted, int):
        return "", wanted
    kind, _, index = str(wanted).partition(":")
    if kind not in _DLPACK_TYPES or (index and not index.isdecimal()):
        raise ValueError(f"device is {wanted!r}. Use 'cpu', 'cuda', 'cuda:1' or a GPU's index")
    return kind, int(index) if index else None


class Device:
    """Constructing one makes it the thread's current device."""

    _is_kind_fixed = False  # the C library has one kind of device for the whole process

    def __init__(self, wanted: object) -> None:
        kind, index = _parse(wanted)
        if kind == "cpu" and not Device._is_kind_fixed:
            os.environ["ROCSHMEM_DEVICE"] = "cpu"
        self.index = _default_index(_native.device_count()) if index is None else index
        self.kind = _native.select_device(self.index)
        Device._is_kind_fixed = True
        self.is_cpu = self.kind == "cpu"
        self.name = "cpu" if self.is_cpu else f"cuda:{self.index}"  # PyTorch's, on AMD GPUs too
        self.dlpack = (_DLPACK_TYPES[self.kind], self.index)
        torch = sys.modules.get("torch")
        self._tensor_type = torch and torch.Tensor
        self._torch_device = torch and torch.device(self.name)
        if kind and (kind == "cpu") != self.is_cpu:
            raise ValueError(
                f"device is {wanted!r}, but this process uses {self.name}. It keeps the kind of "
                "its first world, and gdashmem-info tells which kinds work here"
            )

    def holds_plainly(self, array: Any) -> bool:
        """Whether it is a dense tensor on this device. False for what needs a closer look."""
        return bool(
            type(array) is self._tensor_type
            and array.device == self._torch_device
            and array.is_contiguous()
            and not array.is_neg()
        )

    def torch_stream(self) -> int:
        if self.is_cpu:
            return 0
        calls = sys.modules["torch"]._C  # torch.cuda.current_stream() takes as long as a launch
        if calls._cuda_getDevice() != self.index:
            raise ValueError(
                "this thread's current GPU is not the world's. Call "
                f"torch.cuda.set_device({self.index})"
            )
        stream: int = calls._cuda_getCurrentRawStream(self.index)
        return stream

    def stream(self, array: object = None) -> int:
        """The current stream of the array's framework, or without one PyTorch's or else CuPy's."""
        if self.is_cpu:
            return 0
        torch = _torch_on_gpu()
        if torch and not type(array).__module__.startswith("cupy"):
            stream = self.torch_stream()
            if stream or isinstance(array, torch.Tensor):
                return stream
        cupy = sys.modules.get("cupy")
        return int(cupy.cuda.get_current_stream().ptr) if cupy else 0
