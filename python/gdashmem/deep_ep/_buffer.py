"""DeepEP's Buffer. Its names and the order of its arguments are DeepEP's."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

from gdashmem import _native
from gdashmem._errors import Error
from gdashmem.deep_ep import _decode, _prefill
from gdashmem.deep_ep._channel import Channel, Group, Shape, Tensor, row_format
from gdashmem.deep_ep._config import Config
from gdashmem.deep_ep._events import EventHandle, EventOverlap

_Hook = Callable[[], None] | None


def _refuse(**options: object) -> None:
    for name, value in options.items():
        if isinstance(value, torch.Tensor) or value:
            raise NotImplementedError(f"gdashmem.deep_ep does not offer {name}. Leave it out")


def _event(async_finish: bool) -> EventOverlap:
    return EventOverlap(EventHandle() if async_finish else None)


def _check_one_way_to_wait(async_finish: bool, return_recv_hook: bool) -> None:
    if async_finish and return_recv_hook:
        raise ValueError("async_finish and return_recv_hook exclude each other. Ask for one")


def _check_handle(handle: object, kind: type, maker: str) -> None:
    if not isinstance(handle, kind):
        raise TypeError(f"handle is a {type(handle).__name__}. Pass the one that {maker} gave")


class Buffer:
    """
    Collective on `group`. The sizes and DeepEP's choices of link and queues have no effect: each
    shape of layer gets its buffers at its first dispatch. The arguments after `comm` are our own.
    A rank that is silent for `timeout` seconds is masked. With `zero_copy`, experts can write
    straight into the send buffer. `settings` are as for gdashmem.init.
    """

    num_sms = 20

    def __init__(
        self,
        group: Any,
        num_nvl_bytes: int = 0,
        num_rdma_bytes: int = 0,
        low_latency_mode: bool = False,
        num_qps_per_rank: int = 24,
        allow_nvlink_for_low_latency_mode: bool = True,
        allow_mnnvl: bool = False,
        explicitly_destroy: bool = False,
        enable_shrink: bool = False,
        comm: object = None,
        *,
        use_fabric: bool = False,
        timeout: float = 100,
        zero_copy: bool = False,
        settings: dict[str, Any] | None = None,
    ) -> None:
        _refuse(comm=comm is not None)
        self._group = Group(group, timeout, enable_shrink, dict(settings or {}))
        self.group, self.rank, self.group_size = group, self._group.rank, self._group.size
        self.num_nvl_bytes, self.num_rdma_bytes = num_nvl_bytes, num_rdma_bytes
        self.low_latency_mode, self.enable_shrink = low_latency_mode, enable_shrink
        self._zero_copy = zero_copy
        self._decodes: dict[Shape, _decode.Decode] = {}
        self._prefills: dict[Shape, _prefill.Prefill] = {}
        self._masked: set[int] = set()
        self._restarts_at_clean = False
        self._stream = None if self._group.is_cpu else torch.cuda.Stream(priority=-1)

    def _channels(self) -> list[Channel]:
        return [*self._decodes.values(), *self._prefills.values()]

    def _apply_masks(self, channel: Channel) -> None:
        for rank in self._masked:
            channel.native.mask(rank, True, self._current_stream())

    def _current_stream(self) -> int:
        return 0 if self._group.is_cpu else int(torch.cuda.current_stream().cuda_stream)

    def _wait_for_device(self) -> None:
        if not self._group.is_cpu:
            torch.cuda.synchronize()

    def synchronize(self) -> None:
        """Our own. Waits for the device, and raises what a kernel has met, such as a bad id."""
        self._wait_for_device()
        for channel in self._channels():
            channel.raise_past_error()

    def destroy(self) -> None:
        """Collective. Without it, the buffers last until the process ends."""
        self._wait_for_device()
        with contextlib.suppress(*[Error] * self.enable_shrink), contextlib.ExitStack() as closing:
            closing.callback(self._group.world.close)
            for channel in self._channels():
                closing.callback(channel.close)
            self._decodes.clear()
            self._prefills.clear()

    @staticmethod
    def capture() -> EventOverlap:
        return EventOverlap(EventHandle())

    @staticmethod
    def set_num_sms(new_num_sms: int) -> None:
        if new_num_sms < 1:
            raise ValueError(f"new_num_sms is {new_num_sms}. Use at least 1")
        Buffer.num_sms = new_num_sms

    @staticmethod
    def get_dispatch_config(num_ranks: int) -> Config:
        return Config(Buffer.num_sms)

    get_combine_config = get_dispatch_config

    @staticmethod
    def get_low_latency_rdma_size_hint(
        num_max_dispatch_tokens_per_rank: int, hidden: int, num_ranks: int, num_experts: int
    ) -> int:
        """Zero, since a Buffer takes what it needs when it first sees a shape."""
        return 0

    def get_comm_stream(self) -> Any:
        return self._stream

    # Prefill

    @contextlib.contextmanager
    def _on_own_stream(
        self, previous: EventOverlap | None, async_finish: bool, *inputs: Tensor
    ) -> Iterator[tuple[EventOverlap, list[Tensor]]]:
        """Yields the event to return, and a list for the outputs."""
        event, outputs = EventOverlap(), list[Tensor]()
        if self._stream is None:
            event = _event(async_finish)
            yield event, outputs
            return
        callers = torch.cuda.current_stream()
        start = previous if previous and previous.event else self.capture()
        with torch.cuda.stream(self._stream):
            start.current_stream_wait()
            yield event, outputs
            event.event = EventHandle()
        for tensors, stream in (inputs, self._stream), (outputs, callers):
            for tensor in tensors:
                if tensor is not None:
                    tensor.record_stream(stream)
        if not async_finish:
            event.current_stream_wait()
            event.event = None

    def get_dispatch_layout(
        self,
        topk_idx: Tensor,
        num_experts: int,
        previous_event: EventOverlap | None = None,
        async_finish: bool = False,
        allocate_on_comm_stream: bool = False,
    ) -> tuple[Tensor, Tensor | None, Tensor, Tensor, EventOverlap]:
        self._group.choices(topk_idx, None, num_experts)
        with self._on_own_stream(previous_event, async_finish, topk_idx) as (event, outputs):
            counts = _prefill.layout(self._group, topk_idx, num_experts)
            outputs += counts
        return *counts, event

    def _prefill_for(
        self, x: Tensor, scales: Tensor | None, topk_idx: Tensor, weights: Tensor, experts: int
    ) -> _prefill.Prefill:
        group = self._group
        group.address(x, "x", torch.bfloat16 if scales is None else x.dtype, None, None)
        group.choices(topk_idx, len(x), experts)
        if weights is not None:
            group.address(weights, "topk_weights", torch.float32, *topk_idx.shape)
        if scales is not None:
            if row_format(x.dtype) is _native.RowFormat.bfloat16:
                raise TypeError("x is bfloat16, and has scales. Pass it alone, or convert it")
            dtype = torch.int32 if scales.dtype == torch.int32 else torch.float32
            group.address(scales, "the scales of x", dtype, len(x), None)
        shape = Shape(experts, x.shape[1], topk_idx.shape[1], _prefill.chunk_tokens(group))
        if shape not in self._prefills:
            self._prefills[shape] = _prefill.Prefill(group, shape)
            self._apply_masks(self._prefills[shape])
        return self._prefills[shape]

    def dispatch(
        self,
        x: Tensor | tuple[Tensor, Tensor],
        handle: Any = None,
        num_tokens_per_rank: Tensor | None = None,
        num_tokens_per_rdma_rank: Tensor | None = None,
        is_token_in_rank: Tensor | None = None,
        num_tokens_per_expert: Tensor | None = None,
        topk_idx: Tensor | None = None,
        topk_weights: Tensor | None = None,
        expert_alignment: int = 1,
        num_worst_tokens: int = 0,
        config: Config | None = None,
        previous_event: EventOverlap | None = None,
        async_finish: bool = False,
        allocate_on_comm_stream: bool = False,
    ) -> tuple[Any, Tensor | None, Tensor | None, list[int] | None, Any, EventOverlap]:
        """Routes by `topk_idx`, or as the dispatch that gave `handle` did."""
        _refuse(num_worst_tokens=num_worst_tokens)
        if expert_alignment < 1:
            raise ValueError(f"expert_alignment is {expert_alignment}. Use at least 1")
        if handle is not None:
            _check_handle(handle, _prefill.Handle, "dispatch")
            topk_idx, experts = handle.topk_idx, handle.channel.shape.experts
        elif num_tokens_per_expert is None:
            raise TypeError("num_tokens_per_expert is missing. Pass what get_dispatch_layout gave")
        else:
            experts = len(num_tokens_per_expert)
        x, scales = x if isinstance(x, tuple) else (x, None)
        inputs = x, scales, topk_idx, topk_weights
        with self._on_own_stream(previous_event, async_finish, *inputs) as (event, outputs):
            scales = None if scales is None else scales.contiguous()
            channel = self._prefill_for(x, scales, topk_idx, topk_weights, experts)
            got = channel.dispatch(x, scales, topk_idx, topk_weights, (config or self).num_sms)
            outputs += got.rows, got.scales, got.experts, got.weights
        rows = got.rows if scales is None else (got.rows, got.scales)
        if handle is not None:
            return rows, None, None, None, None, event
        aligned = [-(-count // expert_alignment) * expert_alignment for count in got.expert_rows]
        return rows, got.experts, got.weights, aligned, got.handle, event

    def combine(
        self,
        x: Tensor,
        handle: Any,
        topk_weights: Tensor | None = None,
        bias: object = None,
        config: Config | None = None,
        previous_event: EventOverlap | None = None,
        async_finish: bool = False,
        allocate_on_comm_stream: bool = False,
    ) -> tuple[Tensor, None, EventOverlap]:
        _refuse(topk_weights=topk_weights, bias=bias)
        _check_handle(handle, _prefill.Handle, "dispatch")
        with self._on_own_stream(previous_event, async_finish, x) as (event, outputs):
            outputs.append(handle.channel.combine(handle, x, (config or self).num_sms))
        return outputs[0], None, event

    # Decode

    def low_latency_dispatch(
        self,
        x: Tensor,
        topk_idx: Tensor,
        num_max_dispatch_tokens_per_rank: int,
        num_experts: int,
        cumulative_local_expert_recv_stats: Tensor | None = None,
        dispatch_wait_recv_cost_stats: Tensor | None = None,
        use_fp8: bool = True,
        round_scale: bool = False,
        use_ue8m0: bool = False,
        async_finish: bool = False,
        return_recv_hook: bool = False,
    ) -> tuple[Any, Tensor, Any, EventOverlap, _Hook]:
        _refuse(dispatch_wait_recv_cost_stats=dispatch_wait_recv_cost_stats)
        _check_one_way_to_wait(async_finish, return_recv_hook)
        self._group.address(x, "x", torch.bfloat16, None, None)
        self._group.choices(topk_idx, len(x), num_experts)
        if len(x) > num_max_dispatch_tokens_per_rank:
            raise ValueError(
                f"x has {len(x)} tokens, and num_max_dispatch_tokens_per_rank is "
                f"{num_max_dispatch_tokens_per_rank}. Send fewer, or raise it on every rank"
            )
        if use_fp8 and use_ue8m0 and not round_scale:
            raise ValueError("use_ue8m0 stores only exponents. Set round_scale too")
        formats = _native.ScaleFormat
        scales = (
            formats.UE8M0 if use_ue8m0 else formats.POWER_OF_TWO if round_scale else formats.FLOAT
        )
        shape = Shape(num_experts, x.shape[1], topk_idx.shape[1], num_max_dispatch_tokens_per_rank)
        if shape not in self._decodes:
            self._decodes[shape] = _decode.Decode(self._group, shape, self._zero_copy)
            self._apply_masks(self._decodes[shape])
        rows, counts, handle, hook = self._decodes[shape].dispatch(
            x,
            topk_idx,
            scales if use_fp8 else None,
            cumulative_local_expert_recv_stats,
            return_recv_hook,
        )
        return rows, counts, handle, _event(async_finish), hook

    def low_latency_combine(
        self,
        x: Tensor,
        topk_idx: Tensor,
        topk_weights: Tensor,
        handle: Any,
        use_logfmt: bool = False,
        zero_copy: bool = False,
        async_finish: bool = False,
        return_recv_hook: bool = False,
        out: Tensor | None = None,
        combine_wait_recv_cost_stats: Tensor | None = None,
    ) -> tuple[Tensor, EventOverlap, _Hook]:
        """The tokens' experts are those of the dispatch, so `topk_idx` is not read."""
        _refuse(use_logfmt=use_logfmt, combine_wait_recv_cost_stats=combine_wait_recv_cost_stats)
        _check_one_way_to_wait(async_finish, return_recv_hook)
        _check_handle(handle, _decode.Handle, "low_latency_dispatch")
        out, hook = handle.channel.combine(
            handle, x, topk_weights, out, zero_copy, return_recv_hook
        )
        return out, _event(async_finish), hook

    def get_next_low_latency_combine_buffer(self, handle: Any) -> Tensor:
        _check_handle(handle, _decode.Handle, "low_latency_dispatch")
        return handle.channel.send_buffer(handle)

    def clean_low_latency_buffer(
        self, num_max_dispatch_tokens_per_rank: int, hidden: int, num_experts: int
    ) -> None:
        """There is nothing to clean, since prefill has buffers of its own."""

    # Masks, which apply to prefill too

    def low_latency_update_mask_buffer(self, rank_to_mask: int, mask: bool = False) -> None:
        if not 0 <= rank_to_mask < self.group_size:
            raise ValueError(f"there is no rank {rank_to_mask}. Use 0 to {self.group_size - 1}")
        (self._masked.add if mask else self._masked.discard)(rank_to_mask)
        for channel in self._channels():
            channel.native.mask(rank_to_mask, bool(mask), self._current_stream())

    def low_latency_query_mask_buffer(self, mask_status: Tensor) -> None:
        self._group.address(mask_status, "mask_status", torch.int32, self.group_size)
        mask_status.zero_()
        for rank in self._masked:
            mask_status[rank : rank + 1].fill_(1)
        for channel in self._channels():
            masks = torch.empty_like(mask_status)
            channel.native.query_masks(masks.data_ptr(), self._current_stream())
            mask_status |= masks

    def low_latency_clean_mask_buffer(self) -> None:
        if self._restarts_at_clean:
            self._wait_for_device()
            for channel in self._channels():
                channel.clear()
        self._restarts_at_clean = False
        for rank in range(self.group_size):
            self.low_latency_update_mask_buffer(rank, False)

    def get_local_buffer_tensor(
        self, dtype: Any, size: object = None, offset: int = 0, use_rdma_buffer: bool = False
    ) -> Tensor:
        """
        After a fault, vLLM zeroes this tensor and then cleans the masks, to start afresh.
        Our buffers are private, so the tensor is empty, and the next clean makes the fresh start.
        """
        _refuse(size=size, offset=offset)
        self._restarts_at_clean = True
        return self._group.empty((0,), dtype)
