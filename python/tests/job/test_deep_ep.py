"""Every rank draws all ranks' inputs from one seed, and works out its own part in plain PyTorch."""

import contextlib
import inspect
import os
import time

import pytest
import torch
import torch.distributed as dist

import gdashmem
from gdashmem.deep_ep import Buffer, Config

HIDDEN, TOP_K, MOST, LOCAL = 640, 4, 6, 3


@contextlib.contextmanager
def open_buffer(provider, group=None, settings=None, **options):
    host = dist.get_rank() * 2 // dist.get_world_size() if "," in provider else None
    settings = {"provider": provider, "bootstrap_hostid": host} | (settings or {})
    options = {"timeout": float(os.environ.get("ROCSHMEM_TIMEOUT", 100))} | options
    opened = Buffer(group or dist.group.WORLD, 0, 0, True, settings=settings, **options)
    yield opened
    opened.destroy()


@pytest.fixture(scope="module")
def buffer(provider):
    with open_buffer(provider, zero_copy=True) as opened:
        yield opened


@pytest.fixture
def first_provider(request):
    return request.config.option.providers.split()[0]


class Layer:
    """Expert e multiplies its input by a vector of its own."""

    def __init__(self, buffer, seed, most=MOST, tokens=None, lost=()):
        self.buffer, self.rank, size = buffer, buffer.rank, buffer.group_size
        self.device = "cpu" if buffer.get_comm_stream() is None else "cuda"
        self.experts = LOCAL * size
        random = torch.Generator().manual_seed(seed)
        self.gains = torch.randn(self.experts, HIDDEN, generator=random).to(self.device)
        popularity = torch.rand(self.experts, generator=random) ** 3 + 0.01
        self.all = []
        for rank in range(size):
            count = int(torch.randint(most + 1, (), generator=random)) if tokens is None else tokens
            ids = (torch.rand(count, self.experts, generator=random) * popularity).argsort(1, True)
            ids = torch.nn.functional.pad(ids, (0, TOP_K), value=-1)[:, :TOP_K].clone()
            ids[torch.rand(count, TOP_K, generator=random) < 0.2] = -1
            x = torch.randn(count, HIDDEN, generator=random).bfloat16()
            weights = torch.rand(count, TOP_K, generator=random)
            if rank == self.rank:
                self.x, self.ids, self.weights = (t.to(self.device) for t in (x, ids, weights))
            for gone in lost:
                ids = torch.where((ids // LOCAL == gone) | (rank == gone), -1, ids)
            self.all.append([t.to(self.device) for t in (x, ids, weights)])

    def dispatch(self, **options):
        options = {"use_fp8": False} | options
        return self.buffer.low_latency_dispatch(self.x, self.ids, MOST, self.experts, **options)

    def combine(self, rows, handle, **options):
        return self.buffer.low_latency_combine(rows, self.ids, self.weights, handle, **options)

    def run_experts(self, rows):
        return (rows.float() * self.gains[self.rank * LOCAL :][:LOCAL, None]).bfloat16()

    def tokens_for(self, local):
        return torch.cat([x[(ids == self.rank * LOCAL + local).any(1)] for x, ids, _ in self.all])

    def wait(self):
        """A copy to the host that queues behind a waiting kernel can stall a simulated NIC."""
        if self.device != "cpu":
            torch.cuda.synchronize()

    def check_rows(self, rows, counts, convert=lambda x: x):
        self.wait()
        for local, count in enumerate(counts.tolist()):
            wanted = convert(self.tokens_for(local)).float().tolist()
            assert sorted(rows[local, :count].float().tolist()) == sorted(wanted)

    def check_sum(self, out, error=2**-7):
        self.wait()
        x, ids, weights = self.all[self.rank]
        parts = (weights * (ids >= 0))[..., None] * x[:, None].float() * self.gains[ids]
        assert out.dtype == torch.bfloat16 and out.shape == x.shape
        assert ((out - parts.sum(1)).abs() <= error * parts.abs().sum(1)).all()

    def run_decode(self):
        rows, counts, handle, _, _ = self.dispatch()
        self.check_rows(rows, counts)
        self.check_sum(self.combine(self.run_experts(rows), handle)[0])

    def dispatch_prefill(self, x, **options):
        for_ranks, for_hosts, for_experts, in_rank, event = self.buffer.get_dispatch_layout(
            self.ids, self.experts, previous_event=Buffer.capture(), async_finish=True
        )
        return self.buffer.dispatch(
            x,
            topk_idx=self.ids,
            topk_weights=self.weights,
            num_tokens_per_rank=for_ranks,
            num_tokens_per_rdma_rank=for_hosts,
            is_token_in_rank=in_rank,
            num_tokens_per_expert=for_experts,
            previous_event=event,
            **options,
        )

    def run_prefill(self, **options):
        rows, ids, weights, counts, handle, event = self.dispatch_prefill(
            self.x, expert_alignment=4, **options
        )
        event.current_stream_wait()
        self.wait()
        x, all_ids, all_weights = map(torch.cat, zip(*self.all, strict=True))
        is_local = all_ids // LOCAL == self.rank
        arrives = is_local.any(1)
        assert torch.equal(rows, x[arrives])
        assert torch.equal(ids, torch.where(is_local, all_ids % LOCAL, -1)[arrives])
        assert torch.equal(weights, (all_weights * is_local)[arrives])
        assert counts == [(int((ids == local).sum()) + 3) // 4 * 4 for local in range(LOCAL)]
        gain = (weights[..., None] * self.gains[self.rank * LOCAL + ids]).sum(1)
        out, _, event = self.buffer.combine((rows * gain).bfloat16(), handle, **options)
        event.current_stream_wait()
        self.check_sum(out, 2**-6)
        return rows, handle


def quantized(x, is_power_of_two):
    blocks = x.float().unflatten(1, (-1, 128))
    largest = blocks.abs().amax(2, keepdim=True).clamp(1e-4)
    scales = largest / torch.full_like(largest, 448)  # a GPU would multiply by 1 / 448
    scales = 2 ** scales.log2().ceil() if is_power_of_two else scales
    return ((blocks * (1 / scales)).to(torch.float8_e4m3fn).float() * scales).flatten(1)


def test_the_frameworks_keywords():
    """Those of vLLM 0.36.0 and SGLang 1.0.1 that no other test passes."""
    calls = {
        Buffer: "group num_nvl_bytes num_rdma_bytes low_latency_mode num_qps_per_rank allow_mnnvl "
        "allow_nvlink_for_low_latency_mode explicitly_destroy enable_shrink use_fabric",
        Buffer.get_low_latency_rdma_size_hint: "num_max_dispatch_tokens_per_rank hidden num_ranks "
        "num_experts",
        Buffer.get_dispatch_layout: "topk_idx num_experts allocate_on_comm_stream",
        Buffer.dispatch: "x handle allocate_on_comm_stream",
        Buffer.combine: "x handle topk_weights previous_event allocate_on_comm_stream",
        Buffer.low_latency_combine: "x topk_idx topk_weights handle",
    }
    for call, keywords in calls.items():
        assert set(keywords.split()) <= inspect.signature(call).parameters.keys()
    config = Buffer.get_combine_config(8)
    assert config.num_sms == Buffer.num_sms and config.get_rdma_buffer_size_hint(14336, 8) == 0


def test_decode(buffer):
    for seed, tokens in enumerate([None, None, None, MOST, 0]):
        Layer(buffer, seed, tokens=tokens).run_decode()


@pytest.mark.parametrize("round_scale, use_ue8m0", [(False, False), (True, False), (True, True)])
def test_decode_in_fp8(buffer, round_scale, use_ue8m0):
    layer = Layer(buffer, 5, tokens=MOST)
    totals = torch.ones(LOCAL, dtype=torch.int32, device=layer.device)
    (rows, scales), counts, handle, event, hook = layer.dispatch(
        use_fp8=True,
        round_scale=round_scale,
        use_ue8m0=use_ue8m0,
        async_finish=True,
        cumulative_local_expert_recv_stats=totals,
    )
    event.current_stream_wait()
    layer.wait()
    assert hook is None and torch.equal(totals, counts + 1)
    assert scales.stride()[1:] == (1, buffer.group_size * MOST)
    if use_ue8m0:
        exponents = scales.contiguous().view(torch.uint8)[..., : HIDDEN // 128]
        scales = (exponents.int() << 23).view(torch.float32)
    values = (rows.float().unflatten(2, (-1, 128)) * scales[..., None]).flatten(2)
    layer.check_rows(values, counts, lambda x: quantized(x, round_scale))
    layer.all[layer.rank][0] = quantized(layer.x, round_scale)
    layer.check_sum(layer.combine(layer.run_experts(values), handle)[0])


def test_two_batches_with_hooks(buffer):
    """As vLLM overlaps them. The second batch's experts write into the send buffer."""
    for seed in 10, 12:
        layers = Layer(buffer, seed), Layer(buffer, seed + 1)
        sent = [layer.dispatch(return_recv_hook=True) for layer in layers]
        with pytest.raises(RuntimeError, match="already in flight"):
            layers[0].dispatch()
        outs, hooks = [torch.empty_like(layer.x) for layer in layers], []
        for i, (rows, counts, handle, _, hook) in enumerate(sent):
            hook()
            layers[i].check_rows(rows, counts)
            answers = layers[i].run_experts(rows)
            if i:
                answers = buffer.get_next_low_latency_combine_buffer(handle).copy_(answers)
            options = {"out": outs[i], "zero_copy": bool(i), "return_recv_hook": True}
            hooks.append(layers[i].combine(answers, handle, **options)[2])
        for layer, out, hook in zip(layers, outs, hooks, strict=True):
            hook()
            layer.check_sum(out)
        with pytest.raises(RuntimeError, match="once"):
            hooks[0]()


def test_a_thousand_rounds(first_provider):
    with open_buffer(first_provider) as buffer:
        layers, outs = [Layer(buffer, seed, most=2) for seed in range(10)], []
        for layer in layers * 100:
            if len(outs) % 50 == 0 and first_provider not in ("ipc", "ro"):
                layer.wait()  # a full stream would stall a simulated NIC
            rows, _, handle, _, _ = layer.dispatch()
            outs.append(layer.combine(layer.run_experts(rows), handle)[0])
        for i, layer in enumerate(layers):
            layer.check_sum(outs[i])
            assert all(torch.equal(out, outs[i]) for out in outs[i :: len(layers)])


def test_graph(buffer):
    """Rank 0 runs eagerly meanwhile, as a rank with an uncaptured batch size does."""
    fixed = Layer(buffer, 20, tokens=MOST)
    if fixed.device == "cpu":
        pytest.skip("graphs need a GPU")

    def step():
        rows, _, handle, _, hook = fixed.dispatch(return_recv_hook=True)
        hook()
        out, event, _ = fixed.combine(fixed.run_experts(rows), handle, async_finish=True)
        event.current_stream_wait()
        return out

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = step()
    for seed in range(21, 26):
        layer = Layer(buffer, seed, tokens=MOST)
        for name in "x", "ids", "weights", "gains":
            getattr(fixed, name).copy_(getattr(layer, name))
        if buffer.rank != 0:
            graph.replay()
        layer.check_sum(step() if buffer.rank == 0 else captured)


def test_graph_of_a_dispatch_alone(buffer):
    """The host does not see the replays, so the kernels must find that these need a barrier."""
    fixed = Layer(buffer, 27, tokens=MOST)
    if fixed.device == "cpu":
        pytest.skip("graphs need a GPU")
    fixed.run_decode()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rows, counts, handle, _, _ = fixed.dispatch()
    layers, seen = [Layer(buffer, seed, tokens=MOST) for seed in range(27, 33)], []
    for layer in layers:
        fixed.x.copy_(layer.x)
        fixed.ids.copy_(layer.ids)
        graph.replay()
        seen.append((rows.clone(), counts.clone()))
    for layer, arrived in zip(layers, seen, strict=True):
        layer.check_rows(*arrived)
    layers[-1].check_sum(layers[-1].combine(layers[-1].run_experts(rows), handle)[0])


def test_prefill(buffer):
    Layer(buffer, 30, most=150).run_prefill(async_finish=True, config=Config(3))
    Layer(buffer, 31, tokens=0).run_prefill()
    layer = Layer(buffer, 32, tokens=9)
    rows, handle = layer.run_prefill()
    again = buffer.dispatch(-layer.x, handle)[0]
    layer.wait()
    assert torch.equal(again, -rows)
    buffer.clean_low_latency_buffer(MOST, HIDDEN, layer.experts)
    Layer(buffer, 33).run_decode()


def test_layout(buffer):
    layer = Layer(buffer, 34, tokens=20)
    for_ranks, _, for_experts, in_rank, _ = buffer.get_dispatch_layout(layer.ids, layer.experts)
    ids = layer.ids.tolist()
    wanted = [[any(e // LOCAL == r for e in row) for r in range(buffer.group_size)] for row in ids]
    assert in_rank.tolist() == wanted
    assert for_ranks.tolist() == list(map(sum, zip(*wanted, strict=True)))
    assert for_experts.tolist() == [sum(row.count(e) for row in ids) for e in range(layer.experts)]


@pytest.mark.parametrize("dtype, words", [(torch.float32, HIDDEN // 128), (torch.int32, 2)])
def test_prefill_in_fp8(buffer, dtype, words):
    """SGLang's packed scales are int32, and stored by column."""
    layer = Layer(buffer, 35, most=9)

    def convert(x):
        return x.to(torch.float8_e4m3fn), (x[:, :words] * 1000).to(dtype).T.contiguous().T

    (rows, scales), *_ = layer.dispatch_prefill(convert(layer.x))
    layer.wait()
    wanted = convert(torch.cat([x[(ids // LOCAL == layer.rank).any(1)] for x, ids, _ in layer.all]))
    assert torch.equal(rows.float(), wanted[0].float()) and torch.equal(scales, wanted[1])


def test_refusals(buffer):
    """Only rank 0 makes them, and the ranks stay in step."""
    layer = Layer(buffer, 40, tokens=MOST)
    layer.run_decode()
    x, ids, experts = layer.x, layer.ids, layer.experts
    cases = [
        (ValueError, "7 tokens", (x[[0] * 7], ids[[0] * 7], MOST, experts)),
        (TypeError, "torch.int64", (x, ids.int(), MOST, experts)),
        (TypeError, "torch.bfloat16", (x.float(), ids, MOST, experts)),
        (ValueError, r"Give it \[6, any\]", (x, ids[:3], MOST, experts)),
        (ValueError, "not contiguous", (x.T.contiguous().T, ids, MOST, experts)),
        (gdashmem.Error, "multiple of 128", (x[:, :200].contiguous(), ids, MOST, experts)),
    ]
    for kind, words, arguments in cases if buffer.rank == 0 else []:
        with pytest.raises(kind, match=words):
            buffer.low_latency_dispatch(*arguments)
    with pytest.raises(NotImplementedError, match="use_logfmt"):
        layer.combine(x, None, use_logfmt=True)
    with pytest.raises(TypeError, match="low_latency_dispatch gave"):
        layer.combine(x, None)
    layer.run_decode()


def test_expert_out_of_range(buffer):
    layer = Layer(buffer, 41, tokens=MOST)
    layer.ids = torch.where(layer.ids < 0, layer.experts, layer.ids)
    layer.ids[0, 0] = layer.experts
    for _, ids, _ in layer.all:
        ids[0, 0] = -1
    with pytest.raises((ValueError, gdashmem.Error), match=f"chose expert {layer.experts}"):
        layer.run_decode()
        buffer.synchronize()
    Layer(buffer, 42).run_decode()


def test_subgroup(first_provider):
    members = list(range(dist.get_world_size()))[::-2]
    group = dist.new_group(sorted(members))
    if dist.get_rank() in members:
        with open_buffer(first_provider, group) as buffer:
            assert buffer.group_size == len(members)
            Layer(buffer, 50).run_decode()
            Layer(buffer, 51).run_prefill()


def await_evictions(buffer, masks):
    """Each rank that gave up on the last one tells it, by a write that may still be under way."""
    deadline = time.monotonic() + 10
    buffer.low_latency_query_mask_buffer(masks)
    while masks.tolist() != [1] * buffer.rank + [0]:
        assert time.monotonic() < deadline
        time.sleep(0.01)
        buffer.low_latency_query_mask_buffer(masks)


def test_masks(first_provider):
    """The last rank stalls, and then all start afresh as vLLM has them do."""
    with open_buffer(first_provider, enable_shrink=True, timeout=5) as buffer:
        last, layer = buffer.group_size - 1, Layer(buffer, 60)
        masks = torch.ones(buffer.group_size, dtype=torch.int32, device=layer.device)
        layer.run_decode()
        layer.run_prefill()
        for is_by_hand in False, True:
            dist.barrier()  # nobody waits for a masked rank to finish reading
            if buffer.rank != last:
                buffer.low_latency_update_mask_buffer(last, is_by_hand)
                for seed in 61, 62:
                    Layer(buffer, seed, lost=[last]).run_decode()
                if is_by_hand:
                    Layer(buffer, 63, lost=[last]).run_prefill()
                buffer.low_latency_query_mask_buffer(masks)
                assert masks.tolist() == [0] * last + [1]
            dist.barrier()
            if buffer.rank == last and not is_by_hand:
                await_evictions(buffer, masks)
            buffer.get_local_buffer_tensor(dtype=torch.int8, use_rdma_buffer=True).zero_()
            buffer.low_latency_clean_mask_buffer()
            buffer.low_latency_query_mask_buffer(masks)
            assert not masks.any()
            dist.barrier()
            layer.run_decode()
            layer.run_prefill()


def test_shapes_that_differ_are_named_on_every_rank(first_provider):
    with open_buffer(first_provider) as opened:
        layer = Layer(opened, 0)
        most = MOST + (opened.rank == 1)
        with pytest.raises(gdashmem.Error, match="max_tokens is 6 on rank 0 and 7 on rank 1"):
            opened.low_latency_dispatch(layer.x, layer.ids, most, layer.experts)
        layer.run_decode()
