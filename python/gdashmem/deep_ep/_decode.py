"""Low-latency mode: two slots, and rows that are grouped by expert."""

from collections.abc import Callable
from typing import Any

import torch

from gdashmem import _native
from gdashmem.deep_ep._channel import Channel, Group, Shape, Tensor, address_of, row_format

_SLOTS = 2
_SCALE_BLOCK = 128


class Handle:
    """What a dispatch gives to its combine."""

    def __init__(self, channel: "Decode", slot: int, tokens: int) -> None:
        self.channel, self.slot, self.tokens = channel, slot, tokens
        self.is_combined = False
        self.unreceived: object = None  # keeps the tensors of a call whose hook is due


def _fp8_type(group: Group) -> Any:
    if torch.version.hip and not group.is_cpu:
        architecture = torch.cuda.get_device_properties(group.device).gcnArchName
        if architecture.startswith("gfx942"):
            return torch.float8_e4m3fnuz
    return torch.float8_e4m3fn


class Decode(Channel):
    def __init__(self, group: Group, shape: Shape, sends_in_place: bool) -> None:
        self._rows_shape = (shape.experts // group.size, group.size * shape.tokens, shape.hidden)
        in_heap = _SLOTS * shape.experts * shape.tokens * shape.hidden * 2 if sends_in_place else 0
        super().__init__(group, _native.ExpertMode.LATE_WEIGHTS, shape, in_heap)
        self._fp8 = _fp8_type(group)
        self._handles: list[Handle] = []  # the latest of each slot, oldest first
        self._sends_in_place = sends_in_place
        self._send_buffers = {
            slot: self.world.empty(self._rows_shape, torch.bfloat16)
            for slot in range(_SLOTS if sends_in_place else 0)
        }

    def clear(self) -> None:
        super().clear()
        self._handles.clear()

    def _free_slot(self) -> int:
        """
        The lowest, and not each in turn: a graph fixes its slots, and one rank may replay it while
        another runs the same calls eagerly. With none free, the oldest dispatch gives way.
        """
        busy = [h for h in self._handles if not h.is_combined or h.unreceived]
        free = set(range(_SLOTS)) - {handle.slot for handle in busy}
        slot = min(free, default=next((h.slot for h in busy if not h.unreceived), None))
        if slot is None:
            raise RuntimeError("two calls are already in flight. Call one of their hooks first")
        return slot

    def _hook(self, handle: Handle, *tensors: Tensor) -> Callable[[], None]:
        handle.unreceived = tensors

        def receive() -> None:
            if handle.unreceived is not tensors:
                raise RuntimeError("this hook has been called. Call each hook once")
            self.native.receive(handle.slot, self.group.stream(tensors[0]))
            handle.unreceived = None
            self._finish(handle)

        return receive

    def _finish(self, handle: Handle) -> None:
        if self.group.is_cpu and handle.is_combined:
            self.raise_past_error()

    def _empty_scales(self, scale_format: _native.ScaleFormat) -> Tensor:
        experts, capacity, hidden = self._rows_shape
        words, dtype = hidden // _SCALE_BLOCK, torch.float32
        if scale_format is _native.ScaleFormat.UE8M0:
            words, dtype = -(-words // 4), torch.int32
        return self.group.empty((experts, words, capacity), dtype).transpose(1, 2)

    def dispatch(
        self,
        x: Tensor,
        topk_idx: Tensor,
        scale_format: _native.ScaleFormat | None,
        totals: Tensor | None,
        send_only: bool,
    ) -> tuple[Any, Tensor, Handle, Callable[[], None] | None]:
        group, experts = self.group, self._rows_shape[0]
        if totals is not None:
            group.address(totals, "cumulative_local_expert_recv_stats", torch.int32, experts)
        self.raise_past_error()
        handle = Handle(self, self._free_slot(), len(x))
        rows = group.empty(self._rows_shape, torch.bfloat16 if scale_format is None else self._fp8)
        scales = None if scale_format is None else self._empty_scales(scale_format)
        counts = group.empty((experts,), torch.int32)
        self.native.dispatch(
            handle.slot,
            send_only,
            len(x),
            self.shape.top_k,
            address_of(x),
            address_of(topk_idx),
            row_format(rows.dtype),
            scale_format or _native.ScaleFormat.FLOAT,
            address_of(rows),
            address_of(scales),
            address_of(counts),
            address_of(totals),
            group.stream(x),
        )
        self._handles = [h for h in self._handles if h.slot != handle.slot] + [handle]
        hook = self._hook(handle, rows, scales, counts, totals) if send_only else None
        return rows if scales is None else (rows, scales), counts, handle, hook

    def send_buffer(self, handle: Handle) -> Tensor:
        if handle.slot not in self._send_buffers:
            self._send_buffers[handle.slot] = self.group.empty(self._rows_shape, torch.bfloat16)
        return self._send_buffers[handle.slot]

    def combine(
        self,
        handle: Handle,
        x: Tensor,
        weights: Tensor,
        out: Tensor | None,
        zero_copy: bool,
        send_only: bool,
    ) -> tuple[Tensor, Callable[[], None] | None]:
        group, out_shape = self.group, (handle.tokens, self.shape.hidden)
        if handle not in self._handles:
            raise RuntimeError(
                "a later dispatch has taken this handle's buffers. Keep at most two exchanges open"
            )
        x = self.send_buffer(handle) if zero_copy else x
        out = group.empty(out_shape, torch.bfloat16) if out is None else out
        self.native.combine(
            handle.slot,
            send_only,
            zero_copy and self._sends_in_place,
            group.address(x, "x", torch.bfloat16, *self._rows_shape),
            group.address(weights, "topk_weights", torch.float32, handle.tokens, self.shape.top_k),
            group.address(out, "out", torch.bfloat16, *out_shape),
            group.stream(x),
        )
        handle.is_combined = True
        if send_only:
            return out, self._hook(handle, out, weights)
        self._finish(handle)
        return out, None
