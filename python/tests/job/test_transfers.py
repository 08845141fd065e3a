import pytest
import torch


def neighbours(team):
    return (team.rank - 1) % team.size, (team.rank + 1) % team.size


@pytest.mark.parametrize("count", [3, 100_000])
def test_put_and_get(world, count):
    left, right = neighbours(world)
    inbox = world.zeros((2, count), torch.int32)
    pattern = torch.arange(count, dtype=torch.int32, device=world.device)
    world.put(inbox[1], pattern + world.rank, right)
    world.barrier()
    fetched = torch.empty_like(pattern)
    world.get(fetched, inbox[1], right)
    world.synchronize()
    assert not inbox[0].any()
    assert torch.equal(inbox[1], pattern + left)
    assert torch.equal(fetched, pattern + world.rank)


def test_a_signal_follows_its_put(world):
    left, right = neighbours(world)
    inbox, signals = world.zeros((5, 5000)), world.zeros(2, torch.int64)
    for step in range(5):
        source = torch.full((5000,), world.rank + 10.0 * step, device=world.device)
        world.put(inbox[step], source, right, signal=signals[1], value=step + 1)
        world.wait(signals[1], step + 1)
        assert inbox[step].eq(left + 10.0 * step).all()
    assert signals.tolist() == [0, 5]


def test_signals_add_up(world):
    count = world.zeros(1, torch.int64)
    for rank in range(world.size):
        world.signal(count, rank, 3, op="add")
        world.signal(count, rank, -1, op="add")
    world.quiet()
    world.barrier()
    world.wait(count, 2 * world.size, "==")
    world.synchronize()
    assert count.item() == 2 * world.size


def test_views_of_peers(world):
    x = world.zeros((world.size, 4), torch.int64)
    mapped = [rank for rank in range(world.size) if world.peer(x, rank) is not None]
    assert mapped == [r for r in range(world.size) if r == world.rank or world.provider(r) == "ipc"]
    for rank in mapped:
        world.peer(x[world.rank, 1::2], rank).fill_(world.rank + 1)
    world.barrier()
    world.synchronize()
    assert x.tolist() == [[0, (r + 1) * (r in mapped)] * 2 for r in range(world.size)]
