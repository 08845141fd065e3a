import contextlib
import os
import signal
import threading
import time

import numpy as np
import pytest
import torch
import torch.distributed as dist

import gdashmem

# Each is refused on every rank. x is symmetric, y is ordinary, and both hold 12 floats.
MISTAKES = [
    ("w.all_reduce([1.0])", TypeError, "array is a list"),
    ("w.all_reduce(None)", TypeError, "array is a NoneType"),
    ("w.all_reduce(y[::2])", ValueError, "not contiguous"),
    ("w.all_reduce(y.view(3, 4).t())", ValueError, "not contiguous"),
    ("w.all_reduce(y.to('meta'))", ValueError, "is on meta, but the world is on"),
    ("w.all_reduce(y.to(torch.float8_e5m2))", TypeError, "float8_e5m2 cannot be reduced"),
    ("w.all_reduce(y.to(torch.cfloat).conj())", ValueError, "conjugated"),
    ("w.all_reduce(y, 'mean')", ValueError, "op is 'mean'. Use one of sum, max"),
    ("w.all_reduce(y, 'xor')", gdashmem.Error, "take integers"),
    ("w.all_reduce(y[1:], out=y[:-1])", gdashmem.Error, "overlap in part"),
    ("w.all_reduce(y, out=x[1:])", ValueError, "have 11 and 12 elements"),
    ("w.all_reduce(y, out=y.int())", TypeError, "int32 and float32"),
    ("w.all_reduce(y[:6], out=x[::2])", ValueError, "out is not contiguous"),
    ("w.all_reduce(b'1234')", ValueError, "read-only"),
    ("w.all_gather(x, y)", ValueError, "have 12 and 12 elements"),
    ("w.all_to_all(x, y.double())", TypeError, "float32 and float64"),
    ("w.all_to_all(x[:1], y[:1])", ValueError, "divides among"),
    ("w.broadcast(x, root=w.size)", ValueError, "there is no rank"),
    ("w.put(y, x, 0)", gdashmem.Error, "not all symmetric"),
    ("w.get(y, x, -1)", ValueError, "there is no rank -1"),
    ("w.peer(y, 0)", gdashmem.Error, "not on this world's symmetric heap"),
    ("w.signal(x[0], 0)", TypeError, "signal has dtype float32"),
    ("w.wait(x.view(torch.int64))", ValueError, "signal has 6 elements"),
    ("w.wait(x.view(torch.int64)[0], 1 << 64)", ValueError, "fits in 64 bits"),
    ("w.empty(-1)", ValueError, "shape is -1"),
    ("w.empty(2.5)", TypeError, "shape is 2.5"),
    ("w.empty(1, 'float')", TypeError, "dtype is 'float'"),
    ("w.empty(1 << 40)", gdashmem.Error, "has no room.*heap_size"),
    ("w.empty(1 + w.rank)", gdashmem.Error, "Every PE must make the same"),
    ("w.split([0, 0])", ValueError, "evenly spaced"),
    ("gdashmem.init(heap_sise='1M')", gdashmem.Error, "HEAP_SISE"),
    ("gdashmem.init(rank=0)", TypeError, "go together"),
    ("gdashmem.init(device='tpu')", ValueError, "device is 'tpu'"),
    ("gdashmem.init(group=3)", TypeError, "ProcessGroup"),
]


@pytest.mark.parametrize(("call", "kind", "message"), MISTAKES)
def test_a_mistake_is_named_and_harmless(any_world, call, kind, message):
    x, y = any_world.empty(12), torch.ones(12, device=any_world.device)
    with pytest.raises(kind, match=message):
        eval(call, globals(), {"w": any_world, "x": x, "y": y})
    any_world.all_reduce(y)
    any_world.synchronize()
    assert y.eq(any_world.size).all()


def test_a_host_array_that_does_not_fit(any_world):
    message = "not contiguous" if any_world.device == "cpu" else "is on cpu"
    with pytest.raises(ValueError, match=message):
        any_world.all_reduce(np.ones((2, 3)).T)


@pytest.fixture
def doomed():
    world = gdashmem.init(heap_size="1M", provider="ipc")
    yield world
    dist.barrier()
    world.abort()
    world.close()


@contextlib.contextmanager
def ctrl_c():
    """The timer's thread runs only if the wait has released the GIL."""
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        yield


def test_ctrl_c_ends_a_wait(doomed):
    never = doomed.zeros(1, torch.int64)
    dist.barrier()
    if doomed.rank == 0:
        with ctrl_c():
            doomed.wait(never)
            doomed.synchronize()
    if doomed.device == "cpu":
        doomed.barrier()  # and there the world works on


def test_ctrl_c_ends_a_collective_and_tells_the_others(doomed):
    x = torch.ones(4, device=doomed.device)
    if doomed.rank == 0:
        with ctrl_c():
            doomed.all_reduce(x)
            doomed.synchronize()
    dist.barrier()
    with pytest.raises(gdashmem.Error, match="PE 0 aborted the world: it was interrupted"):
        for _ in range(2):  # the first may match rank 0's
            doomed.all_reduce(x)
            doomed.synchronize()


def test_ctrl_c_ends_an_allocation(doomed):
    if doomed.rank == 0:
        with ctrl_c():
            doomed.empty(1)


def test_ctrl_c_ends_init():
    with ctrl_c():
        gdashmem.init(unique_id=gdashmem.unique_id(), rank=0, size=2, bootstrap_timeout=0)


def test_a_timeout_is_an_exception():
    world = gdashmem.init(heap_size="1M", provider="ipc", timeout=0.5)
    never = torch.zeros(1, dtype=torch.int64, device=world.device)
    with pytest.raises(gdashmem.Error, match="ROCSHMEM_TIMEOUT") as caught, world:
        world.wait(never)
        world.synchronize()
    assert caught.value.status in ("GDA_ERR_TIMEOUT", "GDA_ERR_PEER")


def test_an_exception_on_one_rank_reaches_the_others():
    kind = gdashmem.Error if dist.get_rank() else KeyError
    with pytest.raises(kind, match="lost"), gdashmem.init(heap_size="1M", provider="ipc") as world:
        if world.rank == 0:
            raise KeyError("lost")
        world.barrier()
        world.synchronize()


def test_closing_raises_only_a_failure_that_is_news():
    world = gdashmem.init(heap_size="1M", provider="ipc")
    dist.barrier()
    if world.rank == 0:
        world.abort("for a test")
        time.sleep(1)  # or its close could overtake the news, and succeed on all ranks
    with pytest.raises(gdashmem.Error, match="a test") if world.rank else contextlib.nullcontext():
        world.close()
    world.close()


def test_one_thread_ends_anothers_wait(any_world):
    flag = any_world.zeros(1, torch.int64)
    if any_world.device != "cpu":
        pytest.skip("on a GPU a wait does not block its thread")
    timer = threading.Timer(0.05, any_world.signal, (flag, any_world.rank, 5))
    timer.start()
    any_world.wait(flag, 5, "==")
    timer.join()
    assert flag.item() == 5


def test_init_from_a_subgroup():
    size, rank = dist.get_world_size(), dist.get_rank()
    groups = [dist.new_group(range(parity, size, 2)) for parity in (0, 1)]
    with pytest.raises(ValueError, match="not in the group"):
        gdashmem.init(groups[1 - rank % 2])
    for _ in range(2):
        with gdashmem.init(group=groups[rank % 2], heap_size="1M", provider="ipc") as world:
            x = torch.tensor([rank], device=world.device)
            world.all_reduce(x)
            assert (world.rank, x.item()) == (rank // 2, sum(range(rank % 2, size, 2)))
