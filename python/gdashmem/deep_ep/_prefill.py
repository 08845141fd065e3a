"""Normal mode: one row for each token and rank, whose number the host waits for."""

from typing import NamedTuple

import torch

from gdashmem import _native
from gdashmem.deep_ep._channel import Channel, Group, Shape, Tensor, address_of, row_format

_ROWS_IN_A_CHUNK = 8192  # from all ranks together, which bounds the buffers
_LEAST_CHUNK = 128


class Handle(NamedTuple):
    channel: "Prefill"
    plan: _native.Plan
    routing: Tensor
    topk_idx: Tensor


class Received(NamedTuple):
    rows: Tensor
    scales: Tensor | None
    experts: Tensor
    weights: Tensor | None
    expert_rows: list[int]
    handle: Handle


def chunk_tokens(group: Group) -> int:
    return _LEAST_CHUNK if group.is_cpu else max(_ROWS_IN_A_CHUNK // group.size, _LEAST_CHUNK)


def layout(group: Group, topk_idx: Tensor, experts: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Tokens for each rank, host and expert, and which ranks each token goes to."""
    chosen = torch.where((topk_idx >= 0) & (topk_idx < experts), topk_idx, experts)
    for_experts = topk_idx.new_zeros(experts + 1, dtype=torch.int32)
    for_experts.scatter_add_(0, chosen.flatten(), for_experts.new_ones(chosen.numel()))
    in_rank = topk_idx.new_zeros((len(topk_idx), group.size + 1), dtype=torch.bool)
    in_rank = in_rank.scatter_(1, chosen // (experts // group.size), True)[:, :-1].contiguous()
    for_hosts, width = None, group.world.local.size
    if width < group.size and group.size % width == 0:
        for_hosts = in_rank.unflatten(1, (-1, width)).any(2).sum(0, dtype=torch.int32)
    return in_rank.sum(0, dtype=torch.int32), for_hosts, for_experts[:-1], in_rank


class Prefill(Channel):
    def __init__(self, group: Group, shape: Shape) -> None:
        super().__init__(group, _native.ExpertMode.PREFILL, shape)

    def _use_groups(self, groups: int) -> None:
        if not self.group.is_cpu:
            self.native.set_groups(groups)

    def dispatch(
        self,
        x: Tensor,
        scales: Tensor | None,
        topk_idx: Tensor,
        weights: Tensor | None,
        groups: int,
    ) -> Received:
        group, top_k, stream = self.group, self.shape.top_k, self.group.stream(x)
        self.raise_past_error()
        self._use_groups(groups)
        plan, expert_rows = self.native.plan(address_of(topk_idx), len(x), top_k, stream)

        def rows_like(tensor: Tensor | None) -> Tensor:
            return None if tensor is None else tensor.new_empty((plan.rows, tensor.shape[1]))

        handle = Handle(self, plan, group.empty((plan.routing_bytes,), torch.uint8), topk_idx)
        rows, row_scales, row_experts, row_weights = map(rows_like, (x, scales, topk_idx, weights))
        self.native.prefill_dispatch(
            plan,
            row_format(x.dtype),
            address_of(x),
            address_of(scales),
            0 if scales is None else scales.shape[1],
            address_of(weights),
            address_of(handle.routing),
            address_of(rows),
            address_of(row_scales),
            address_of(row_experts),
            address_of(row_weights),
            stream,
        )
        return Received(rows, row_scales, row_experts, row_weights, expert_rows, handle)

    def combine(self, handle: Handle, x: Tensor, groups: int) -> Tensor:
        group, hidden = self.group, self.shape.hidden
        rows = group.address(x, "x", torch.bfloat16, handle.plan.rows, hidden)
        out = group.empty((len(handle.topk_idx), hidden), torch.bfloat16)
        self._use_groups(groups)
        self.native.prefill_combine(
            handle.plan, address_of(handle.routing), rows, address_of(out), group.stream(x)
        )
        if group.is_cpu:
            self.raise_past_error()
        return out
