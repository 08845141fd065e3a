import time

import pytest
import torch
import torch.distributed as dist

# Sizes on either side of where the library changes its algorithm.
COUNTS = [1, 1000, 150_001]


def numbers(team, count, dtype=torch.float32, seed=0):
    """Small integers, so that sums are exact in any order and type."""
    generator = torch.Generator().manual_seed(1000 * seed + team.ranks[team.rank])
    return torch.randint(0, 4, (count,), generator=generator).to(dtype)


@pytest.fixture(params=["symmetric", "ordinary"])
def place(request, world):
    def copy(tensor):
        if request.param == "ordinary":
            return tensor.to(world.device, copy=True)
        return world.empty(tensor.shape, tensor.dtype).copy_(tensor)

    return copy


def check(world, result, expected):
    world.synchronize()
    torch.testing.assert_close(result.cpu(), expected, rtol=0, atol=0)


@pytest.mark.parametrize("count", COUNTS)
def test_each_collective_matches_torch(world, place, count):
    one, many = numbers(world, count), numbers(world, count * world.size, seed=1)

    x, expected = place(one), one.clone()
    world.all_reduce(x)
    dist.all_reduce(expected)
    check(world, x, expected)

    x, expected = place(one), one.clone()
    world.broadcast(x, root=world.size - 1)
    dist.broadcast(expected, world.size - 1)
    check(world, x, expected)

    out, expected = place(-many), torch.empty_like(many)
    world.all_gather(out, place(one))
    dist.all_gather(list(expected.chunk(world.size)), one)
    check(world, out, expected)

    out, expected = place(-one), torch.empty_like(one)
    world.reduce_scatter(out, place(many))
    dist.reduce_scatter(expected, list(many.chunk(world.size)))
    check(world, out, expected)

    out, expected = place(-many), torch.empty_like(many)
    world.all_to_all(out, place(many))
    dist.all_to_all_single(expected, many)
    check(world, out, expected)


@pytest.mark.parametrize(
    "dtype", ["bfloat16", "float16", "float32", "float64", "int8", "uint8", "int32", "int64"]
)
def test_types_and_operations(any_world, dtype):
    dtype = getattr(torch, dtype)
    bitwise = [] if dtype.is_floating_point else ["BAND", "BOR", "BXOR"]
    for name in ["SUM", "MAX", "MIN", "PRODUCT", *bitwise]:
        op = getattr(dist.ReduceOp, name)
        expected = numbers(any_world, 77, dtype) - dtype.is_signed * 2
        x = expected.to(any_world.device, copy=True)
        any_world.all_reduce(x, op)
        dist.all_reduce(expected, op)
        check(any_world, x, expected)


def test_sums_of_bools_and_complex_numbers(any_world):
    size = any_world.size
    flags = (torch.arange(2 * size) == any_world.rank).to(any_world.device)
    flags[0] = True
    any_world.all_reduce(flags)
    check(any_world, flags.view(torch.uint8), (torch.arange(2 * size) < size).to(torch.uint8))

    z = torch.full((5,), 1 + 2j, device=any_world.device)
    any_world.all_reduce(z)
    check(any_world, z, torch.full((5,), size * (1 + 2j)))


def test_out_leaves_the_input(any_world):
    x = torch.ones(9, device=any_world.device)
    out = torch.zeros_like(x)
    any_world.all_reduce(x, out=out)
    check(any_world, out, torch.full((9,), float(any_world.size)))
    check(any_world, x, torch.ones(9))


def test_all_gather_in_place_and_of_nothing(any_world):
    rows = any_world.zeros((any_world.size, 3), torch.int64)
    rows[any_world.rank] = any_world.rank
    any_world.all_gather(rows, rows[any_world.rank])
    any_world.all_reduce(any_world.empty(0))
    check(any_world, rows, torch.arange(any_world.size)[:, None].expand(-1, 3))


def test_more_launches_than_a_stream_holds(world, provider):
    """Rank 0 is late, so the others' first call is unfinished while they queue the rest."""
    if world.device == "cpu" or provider not in ("ipc", "ro"):
        pytest.skip("a full stream needs a GPU, and would stall a simulated NIC")
    x = torch.zeros(1, device=world.device)
    if world.rank == 0:
        time.sleep(0.5)
    for _ in range(600):
        world.all_reduce(x.add_(1), "max")
    check(world, x, torch.tensor([600.0]))


def test_teams(world):
    team = world.split(range(world.rank % 2, world.size, 2))
    assert team.ranks == tuple(range(world.rank % 2, world.size, 2))
    assert team.rank == world.rank // 2
    x = torch.tensor([world.rank], device=world.device)
    team.all_reduce(x)
    check(world, x, torch.tensor([sum(team.ranks)]))
    x.fill_(world.rank)
    team.broadcast(x, root=team.size - 1)
    check(world, x, torch.tensor([team.ranks[-1]]))
    team.close()

    last = world.split([world.size - 1])
    assert (last is None) == (world.rank != world.size - 1)
    assert world.local.ranks[world.local.rank] == world.rank
