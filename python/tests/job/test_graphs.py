import pytest
import torch


def every_call(world, inbox, signal, x, step):
    """Returns what depends on each call, and on their order."""
    right = (world.rank + 1) % world.size
    total = x * 2
    world.all_reduce(total)
    most, gathered = torch.empty_like(x), x.new_empty(world.size, x.numel())
    world.all_reduce(x, torch.distributed.ReduceOp.MAX, out=most)
    world.all_gather(gathered, x)
    turned, summed = torch.empty_like(gathered), torch.empty_like(x)
    world.all_to_all(turned, gathered)
    world.reduce_scatter(summed, gathered)
    first = x.clone()
    world.broadcast(first, 0)

    arrived, fetched = torch.empty_like(x), torch.empty_like(x)
    world.put(inbox[0], total + x, right, signal[0], step)
    world.wait(signal[0], step)
    world.get(arrived, inbox[0], world.rank)
    world.put(inbox[1], x, world.rank)
    world.signal(signal[1], right, 1, "add")
    world.quiet()
    world.barrier()
    world.get(fetched, inbox[1], right)
    world.barrier()
    return torch.stack([total, most, gathered[-1], turned[0], summed, first, arrived, fetched])


def expected(world, offset):
    rank, size = world.rank, world.size
    own, last = rank + offset, size - 1 + offset
    total = 2 * sum(range(offset, offset + size))
    left, right = (rank - 1) % size + offset, (rank + 1) % size + offset
    return [[v] * 4 for v in (total, last, last, own, size * own, offset, total + left, right)]


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_torch_compile(any_world, backend):
    torch.compiler.reset()
    compiled = torch.compile(every_call, fullgraph=True, backend=backend)
    inbox, signal = any_world.zeros((2, 4)), any_world.zeros(2, torch.int64)
    for offset in 0, 10:
        x = torch.full((4,), any_world.rank + offset, dtype=torch.float, device=any_world.device)
        assert compiled(any_world, inbox, signal, x, 1).tolist() == expected(any_world, offset)
        signal[0] = 0
        any_world.barrier()
    assert signal[1].item() == 2


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_a_compiled_barrier_is_not_dropped(any_world, backend):
    torch.compiler.reset()

    def meet():
        any_world.barrier()
        any_world.barrier()

    compiled = torch.compile(meet, fullgraph=True, backend=backend)
    compiled()
    with torch.autograd.profiler.profile() as profile:
        compiled()
    assert [event.name for event in profile.function_events].count("gdashmem::barrier") == 2


def test_a_cuda_graph_replays(world):
    if world.device == "cpu":
        pytest.skip("it needs a GPU")
    inbox, signal = world.zeros((2, 4)), world.zeros(2, torch.int64)
    x, graph = torch.zeros(4, device=world.device), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = every_call(world, inbox, signal, x, 1)
        signal[0].zero_()
        world.barrier()
    for offset in 0, 10, 20:
        x.fill_(world.rank + offset)
        graph.replay()
        world.synchronize()
        assert result.tolist() == expected(world, offset)
    assert signal[1].item() == 3


def test_calls_follow_the_current_stream(world):
    if world.device == "cpu":
        pytest.skip("it needs a GPU")
    x = world.zeros(1000)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(20_000_000)
        x.fill_(1)
        world.all_reduce(x)
        world.synchronize()
        assert x.eq(world.size).all()
