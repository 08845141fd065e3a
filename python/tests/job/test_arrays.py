import gc
import os

import numpy as np
import pytest
import torch

import gdashmem

MIB = 1 << 20


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.bool, None])
@pytest.mark.parametrize("shape", [(), 5, (2, 0), torch.Size([3, 4])])
def test_tensors_are_as_torch_makes_them(any_world, shape, dtype):
    x = any_world.zeros(shape, dtype)
    like = torch.zeros(shape, dtype=dtype, device=any_world.device)
    assert (x.shape, x.stride(), x.dtype) == (like.shape, like.stride(), like.dtype)
    assert x.device == like.device
    assert not x.float().any()


def test_numpy_or_cupy(any_world):
    module = np if any_world.device == "cpu" else pytest.importorskip("cupy")
    x = any_world.zeros((2, 3), np.int32)
    assert isinstance(x, module.ndarray)
    x[1] = any_world.rank + 1
    ordinary = module.ones(4, np.float16)
    any_world.all_reduce(x, "max")
    any_world.all_reduce(ordinary)
    any_world.barrier()
    assert ordinary.tolist() == [any_world.size] * 4
    assert any_world.peer(x, any_world.rank).tolist() == [[0] * 3, [any_world.size] * 3]


def test_dlpack_shares_the_memory(any_world):
    plain = any_world.zeros(6, "bfloat16")
    torch.from_dlpack(plain).fill_(1)
    any_world.all_reduce(plain)
    assert torch.from_dlpack(plain).tolist() == [any_world.size] * 6


def test_jax(any_world):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    jax = pytest.importorskip("jax")
    out = any_world.zeros(4, "float32")
    any_world.all_reduce(jax.numpy.ones(4), out=out)
    any_world.synchronize()
    result = jax.dlpack.from_dlpack(out)
    assert result.tolist() == [any_world.size] * 4
    assert result.unsafe_buffer_pointer() == torch.from_dlpack(out).data_ptr()
    with pytest.raises(ValueError, match="read-only"):
        any_world.all_reduce(result)


def test_a_block_is_reused_only_once_all_have_dropped_it():
    with gdashmem.init(heap_size=8 * MIB, provider="ipc") as world:
        x = world.zeros(5 * MIB, torch.uint8)
        address, kept = x.data_ptr(), x[7:9] if world.rank == 0 else None
        del x
        with pytest.raises(gdashmem.Error, match="has no room"):
            world.empty(5 * MIB, torch.uint8)
        del kept
        for _ in range(2):
            cycle = [world.empty(5 * MIB, torch.uint8)]
            assert cycle[0].data_ptr() == address
            cycle.append(cycle)
            del cycle


def heaps_mapped():
    gc.collect()
    with open("/proc/self/maps") as maps:
        return maps.read().count("memfd:gdashmem")


def test_arrays_outlive_their_world():
    before = heaps_mapped()
    with gdashmem.init(heap_size="4M", provider="ipc") as world:
        right = (world.rank + 1) % world.size
        own = world.zeros(1000).fill_(world.rank)
        theirs = world.peer(own, right)
    with gdashmem.init(heap_size="4M", provider="ipc") as later:
        later.zeros(1000).fill_(-1)
    assert own.eq(world.rank).all()
    assert theirs.eq(right).all()
    with pytest.raises(gdashmem.Error, match="closed"):
        world.all_reduce(own)

    del own, theirs
    assert heaps_mapped() == before


def test_a_data_loaders_workers_do_no_harm(any_world):
    held = [any_world.zeros(4)]

    def in_worker(batch):
        held.clear()
        with pytest.raises(gdashmem.Error, match="forked"):
            any_world.provider(0)
        any_world.close()
        return torch.tensor(batch)

    loader = torch.utils.data.DataLoader(
        range(3), num_workers=2, collate_fn=in_worker, multiprocessing_context="fork"
    )
    for batch in loader:
        held[0] += batch.to(any_world.device)
        any_world.all_reduce(held[0], "max")
    any_world.synchronize()
    assert held[0].tolist() == [3] * 4
