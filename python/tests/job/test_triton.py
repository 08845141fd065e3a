import pytest
import torch

import gdashmem

if not torch.cuda.is_available():
    pytest.skip("Triton's kernels run only on a GPU", allow_module_level=True)

import kernels

from gdashmem.triton import extern_libs


def test_every_call(world):
    count, rank, size = 512, world.rank, world.size
    left, right = (rank - 1) % size, (rank + 1) % size
    inbox, outbox = world.zeros((3, count), torch.int32), world.zeros(count, torch.int32)
    signals = world.zeros(2, torch.int64)
    fetched = torch.zeros((2, count), dtype=torch.int32, device=world.device)
    kernels.ring[(1,)](
        world.context, inbox, outbox, fetched, signals, count, extern_libs=extern_libs()
    )
    world.synchronize()
    base = torch.arange(count, dtype=torch.int32, device=world.device)
    assert signals.tolist() == [1, 1]
    assert torch.equal(fetched, 2 * torch.stack([base + left, base + right]))
    assert torch.equal(inbox[2], (base + left) * (world.peer(inbox, left) is not None))


def test_a_call_acts_once_for_each_program(world):
    signal = world.zeros(1, torch.int64)
    kernels.count_programs[(37,)](world.context, signal, 0, extern_libs=extern_libs())
    world.barrier()
    assert signal.item() == (37 * world.size if world.rank == 0 else 0)


def test_a_refused_call_raises_once(any_world):
    ordinary = torch.zeros(1, dtype=torch.int64, device=any_world.device)
    kernels.count_programs[(1,)](any_world.context, ordinary, 0, extern_libs=extern_libs())
    with pytest.raises(gdashmem.Error, match=r"in a kernel.*symmetric"):
        any_world.synchronize()
    any_world.synchronize()
