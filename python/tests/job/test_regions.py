import pytest
import torch
import torch.distributed as dist

import gdashmem


def right_neighbours(world, region):
    descriptors = [None] * world.size
    dist.all_gather_object(descriptors, region.descriptor)
    return world.attach(descriptors[(world.rank + 1) % world.size])


def test_pages_move_between_ordinary_tensors(world):
    left, right = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    pages = torch.full((4 + world.rank, 256), world.rank, dtype=torch.int32, device=world.device)
    pages[0] += 100
    flags = torch.zeros(3, dtype=torch.int64, device=world.device)
    own, own_flags = world.register(pages), world.register(flags)
    theirs, their_flags = right_neighbours(world, own), right_neighbours(world, own_flags)
    assert (theirs.rank, theirs.nbytes) == (right, (4 + right) * 1024)

    own.write(theirs, [(0, 1024, 1024), (0, 2048, 512)], signal=their_flags, index=2, value=7)
    own.read(theirs, [(3072, 0, 1024)])
    world.wait(flags[2], 7)
    world.synchronize()
    assert pages[:4, 0].tolist() == [world.rank + 100, left + 100, left + 100, right + 100]
    assert pages[2, 128:].eq(world.rank).all()
    assert flags.tolist() == [0, 0, 7]

    with pytest.raises(ValueError, match="Name the pieces"):
        own.write(theirs)
    with pytest.raises(gdashmem.Error, match="region"):
        own.write(theirs, [(0, theirs.nbytes - 4, 8)])
    dist.barrier()
    for region in theirs, their_flags, own, own_flags:
        region.close()
    with pytest.raises(gdashmem.Error, match="closed"):
        own.read(theirs, [])


def test_a_registered_buffer_cannot_move(any_world):
    if any_world.device != "cpu":
        pytest.skip("a bytearray is host memory")
    data = bytearray(64)
    region = any_world.register(data)
    with pytest.raises(BufferError):
        data.extend(bytes(1 << 20))
    region.close()
    data.extend(bytes(1 << 20))


def test_a_resized_tensor_is_refused(world):
    tensor = torch.zeros(64, device=world.device)
    own, other = world.register(tensor), world.register(torch.ones(64, device=world.device))
    remote = world.attach(other.descriptor)
    own.read(remote)
    assert tensor.eq(1).all()
    tensor.untyped_storage().resize_(0)
    for transfer in own.read, own.write:
        with pytest.raises(gdashmem.Error, match="was resized"):
            transfer(remote)
    for region in remote, own, other:
        region.close()


def test_a_region_keeps_its_tensor_and_its_rights(world):
    weights = world.register(torch.full((9999,), 1.0 + world.rank, device=world.device), False)
    world.synchronize()
    theirs = right_neighbours(world, weights)
    del weights
    copy = torch.zeros(9999, device=world.device)
    own = world.register(copy)
    own.read(theirs)
    assert copy.eq(1 + theirs.rank).all()
    with pytest.raises(gdashmem.Error, match="region"):
        own.write(theirs)
    with pytest.raises(gdashmem.Error, match="descriptor"):
        world.attach(b"nonsense")


def test_a_region_of_a_closed_world_is_refused():
    with gdashmem.init(provider="ipc", heap_size="1M") as world:
        own = world.register(torch.zeros(8, device=world.device))
        remote = world.attach(own.descriptor)
    with pytest.raises(gdashmem.Error, match="closed"):
        own.read(remote)
