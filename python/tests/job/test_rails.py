"""Worlds with only some queues. Each half of 4 ranks counts as a host."""

import contextlib

import pytest
import torch
import torch.distributed as dist
from test_collectives import test_each_collective_matches_torch as run_collectives
from test_deep_ep import Layer, open_buffer

import gdashmem


@pytest.fixture(scope="module")
def mixed(request):
    providers = [names for names in request.config.option.providers.split() if "," in names]
    if not providers or dist.get_world_size() != 4:
        pytest.skip("it needs 4 ranks, and two providers at once")
    return providers[0]


def open_world(provider, **settings):
    host = dist.get_rank() // 2
    return gdashmem.init(provider=provider, heap_size="16M", bootstrap_hostid=host, **settings)


@pytest.fixture(scope="module")
def rails(mixed):
    with open_world(mixed, peers="rail", host_queues=False) as opened:
        yield opened


@contextlib.contextmanager
def refused(words):
    with pytest.raises(gdashmem.Error, match=words) as caught:
        yield
    assert caught.value.status == "GDA_ERR_NOT_CONNECTED"


def check_sum(world, team):
    x = torch.tensor([1 << world.rank], device=world.device)
    team.all_reduce(x)
    team.barrier()
    world.synchronize()
    assert x.item() == sum(1 << rank for rank in team.ranks)


@pytest.mark.parametrize("count", [1, 20_001])
def test_collectives_are_forwarded(rails, count):
    run_collectives(rails, lambda tensor: tensor.to(rails.device, copy=True), count)


def test_teams_on_and_off_the_rails(rails):
    check_sum(rails, rails.local)
    for ranks in range(rails.rank % 2, 4, 2), range(4):
        with contextlib.closing(rails.split(ranks)) as team:
            check_sum(rails, team)
    if uneven := rails.split(range(3)):
        with refused("none can forward for them"):
            uneven.barrier()
        with refused("none can forward for them"):
            check_sum(rails, uneven)
        uneven.close()
    check_sum(rails, rails)


def test_transfers_reach_the_host_and_the_rail(rails):
    neighbour, on_rail, across = rails.rank ^ 1, rails.rank ^ 2, rails.rank ^ 3
    inbox, signals = rails.zeros(4, torch.int64), rails.zeros(4, torch.int64)
    mine = slice(rails.rank, rails.rank + 1)
    x = torch.tensor([10 + rails.rank], device=rails.device)
    assert rails.provider(across) is None and rails.peer(inbox, across) is None
    with refused(f"PE {across} is not connected to this one"):
        rails.put(inbox[mine], x, across)
    with refused(f"PE {across} is not connected to this one"):
        rails.get(x, inbox[mine], across)
    with refused("Add host to ROCSHMEM_PEERS"):
        rails.signal(signals[mine], neighbour, op="add")
    rails.put(inbox[mine], x, neighbour, signals[mine])
    rails.put(inbox[mine], x, on_rail, signals[mine], op="add")
    for rank in neighbour, on_rail:
        rails.wait(signals[rank : rank + 1])
    rails.synchronize()
    assert inbox.tolist() == [10 + r if r in (neighbour, on_rail) else 0 for r in range(4)]


def test_regions_need_the_hosts_queues(rails):
    with contextlib.closing(rails.register(torch.zeros(4, device=rails.device))) as region:
        descriptors = [None] * 4
        dist.all_gather_object(descriptors, region.descriptor)
        with refused("the host has no network queues"):
            region.write(rails.attach(descriptors[rails.rank ^ 2]))
        with refused("is not connected to this one"):
            region.read(rails.attach(descriptors[rails.rank ^ 3]))
        dist.barrier()


@pytest.mark.parametrize(
    ("peers", "reached"),
    [
        ([], set()),
        (range(2, 4), {2, 3}),
        (3, {3}),
        (["rail", 3], {2, 3}),
        ("host +2", {2}),
        (("all", 1), {2, 3}),
    ],
)
def test_the_ways_to_name_peers(mixed, monkeypatch, peers, reached):
    """Only rank 0 names any, and the keyword replaces the variable."""
    monkeypatch.setenv("ROCSHMEM_PEERS", "rail")
    with open_world(mixed, peers=() if dist.get_rank() else peers) as world:
        if world.rank == 0:
            assert {rank for rank in (2, 3) if world.provider(rank)} == reached
        assert world.zeros(2, torch.int32).tolist() == [0, 0]


def test_bad_peers(mixed):
    with pytest.raises(TypeError, match=r"peers has 1\.5"):
        open_world(mixed, peers=[1.5])
    with pytest.raises(gdashmem.Error, match="names PE 4"):
        open_world(mixed, peers=[4])
    with pytest.raises(gdashmem.Error, match='has "rails"'):
        open_world(mixed, peers="rails")


def test_experts_take_the_rails(mixed):
    with open_buffer(mixed, settings={"peers": "rail", "host_queues": False}) as buffer:
        Layer(buffer, 1).run_decode()
        Layer(buffer, 2).run_prefill()


def test_experts_refuse_unequal_hosts(mixed):
    group = dist.new_group([0, 1, 2])
    if dist.get_rank() == 3:
        return
    with (
        open_buffer(mixed, group, {"peers": "rail"}) as buffer,
        refused("rank 1 has no peer of its own on the host of rank 2"),
    ):
        Layer(buffer, 1).dispatch()
