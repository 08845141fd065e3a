"""The C library's state for one shape of layer, and the checks on tensors that both modes make."""

import contextlib
import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from gdashmem import _native
from gdashmem._arrays import describe
from gdashmem._errors import Error
from gdashmem._world import World, init

Tensor = Any
_SPARE_HEAP = 1 << 20


class Shape(NamedTuple):
    experts: int
    hidden: int
    top_k: int
    tokens: int


class Group:
    """A process group's ranks. Its own world has next to no heap, and tells how they are linked."""

    def __init__(self, group: Any, timeout: float, shrinks: bool, settings: dict[str, Any]) -> None:
        self._group, self._settings = group, settings
        self.timeout_ns, self.shrinks = max(int(timeout * 1e9), 1), shrinks
        self.world = self._init(heap_size=_SPARE_HEAP, gda_num_qps_per_pe=1)
        self.rank, self.size, self.device = self.world.rank, self.world.size, self.world.device
        self.is_cpu = self.device == "cpu"
        self._settings["device"] = self.device

    def _init(self, **own: Any) -> World:
        return init(self._group, **self._settings | own)

    def open_world(self, heap_bytes: int) -> World:
        if self.is_capturing():
            raise RuntimeError(
                "the first call for a shape allocates its buffers, which a graph cannot capture. "
                "Make one such call on every rank before capturing"
            )
        # Ranks whose shapes differ still get a world, in which the library names the difference.
        return self._init(heap_size=self.world._native.largest(heap_bytes) + _SPARE_HEAP)

    def is_capturing(self) -> bool:
        return not self.is_cpu and bool(torch.cuda.is_current_stream_capturing())

    def stream(self, tensor: Tensor) -> int:
        return self.world._device.stream(tensor)

    def empty(self, shape: Sequence[int], dtype: Any) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=self.device)

    def address(self, tensor: Tensor, name: str, dtype: Any, *shape: int | None) -> int:
        """Checks a tensor. None in `shape` is any length."""
        if not isinstance(tensor, torch.Tensor):
            raise TypeError(f"{name} is a {type(tensor).__name__}. Pass a tensor")
        if tensor.dtype != dtype:
            raise TypeError(f"{name} has dtype {tensor.dtype}. Convert it to {dtype}")
        if tensor.dim() != len(shape) or any(
            wanted not in (None, length) for wanted, length in zip(shape, tensor.shape, strict=True)
        ):
            lengths = ", ".join("any" if length is None else str(length) for length in shape)
            raise ValueError(f"{name} has shape {list(tensor.shape)}. Give it [{lengths}]")
        return describe(tensor, name, self.world._device).address

    def choices(self, topk_idx: Tensor, tokens: int | None, experts: int) -> int:
        """Checks the ids' values too where that takes no wait. A GPU's kernels do it later."""
        address = self.address(topk_idx, "topk_idx", torch.int64, tokens, None)
        if experts < 1 or experts % self.size:
            raise ValueError(f"there are {experts} experts. Use a multiple of {self.size} ranks")
        if self.is_cpu and len(bad := topk_idx[(topk_idx < -1) | (topk_idx >= experts)]):
            raise ValueError(
                f"a token chose expert {bad[0]}. Use 0 to {experts - 1}, or -1 for none"
            )
        return address


class Channel:
    """It has a world of its own, whose heap is as large as this shape needs."""

    def __init__(
        self, group: Group, mode: _native.ExpertMode, shape: Shape, extra: int = 0
    ) -> None:
        self.group, self.shape = group, shape
        self._flag_memory = torch.zeros(1, dtype=torch.int32, device="cpu")
        if not group.is_cpu and not group.is_capturing():
            self._flag_memory = self._flag_memory.pin_memory()
        self._flag = ctypes.c_uint32.from_address(self._flag_memory.data_ptr())
        config = _native.ExpertConfig(mode, *shape, group.timeout_ns, self._flag_memory.data_ptr())
        self.world = group.open_world(config.heap_bytes(group.world._native) + extra)
        try:
            self.native = _native.Experts(self.world._native, config)
        except Error:
            with contextlib.suppress(Error):
                self.world.close()
            raise

    def raise_past_error(self) -> None:
        """Raises what a kernel has met so far. It waits only if there is something."""
        if not self._flag.value or self.group.is_capturing():
            return
        self._flag.value = 0
        try:
            self.native.raise_error(self.group.stream(self._flag_memory))
        except Error as error:
            if not self.group.shrinks or error.status == "GDA_ERR_INVALID":
                raise

    def clear(self) -> None:
        self.native.clear()

    def close(self) -> None:
        try:
            self.native.destroy()
        finally:
            self.world.close()


def address_of(tensor: Tensor | None) -> int:
    return 0 if tensor is None else int(tensor.data_ptr())


def row_format(dtype: Any) -> _native.RowFormat:
    try:
        return _native.RowFormat[str(dtype).removeprefix("torch.")]
    except KeyError:
        raise TypeError(f"x has dtype {dtype}. Use bfloat16, or e4m3 with its scales") from None
