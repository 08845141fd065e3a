"""Finds this process's place in a job. The C library knows every launcher but PyTorch's."""

import functools
import os
import sys
import time
from typing import Any, NamedTuple

from gdashmem import _native
from gdashmem._errors import Error

_PATIENCE_SECONDS = 0.005


class Membership(NamedTuple):
    unique_id: bytes | None  # None leaves all three to the C library
    rank: int
    size: int


def _through_store(store: Any, rank: int, size: int) -> Membership:
    """Rank 0 leaves a unique id in a torch.distributed.Store, or else why it has none."""
    # A store outlives both a world and torchrun's restarts.
    folder = "gdashmem/" + os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    key = f"{folder}/id/{store.add(f'{folder}/inits/{rank}', 1)}"
    if rank == 0:
        try:
            store.set(key, b"+" + _native.unique_id())
        except Error as error:
            store.set(key, f"-{error}".encode())
    # Store.get would wait too, but deaf to Ctrl-C.
    deadline = time.monotonic() + store.timeout.total_seconds()
    while not store.check([key]):
        if time.monotonic() > deadline:
            raise Error(
                f"rank 0 has not called gdashmem.init after {store.timeout}. Call it on every rank",
                "GDA_ERR_TIMEOUT",
            )
        time.sleep(_PATIENCE_SECONDS)
    value = store.get(key)
    if value.startswith(b"-"):
        raise Error("on rank 0, " + value[1:].decode(), "GDA_ERR_PEER")
    return Membership(value[1:], rank, size)


def from_group(group: Any) -> Membership:
    import torch.distributed as dist

    if group is dist.GroupMember.NON_GROUP_MEMBER:
        raise ValueError("this process is not in the group. Call init only on the group's members")
    if not isinstance(group, dist.ProcessGroup):
        raise TypeError(f"group is a {type(group).__name__}. Pass a torch ProcessGroup")
    return _through_store(group.get_group_store(), group.rank(), group.size())


@functools.cache
def _environments_store() -> tuple[Any, int, int]:
    """Kept for good, since rank 0 may be its server."""
    import torch.distributed as dist

    store, rank, size = next(dist.rendezvous("env://"))
    return store, rank, size


def from_launcher() -> Membership:
    dist: Any = sys.modules.get("torch.distributed")
    group = dist.group.WORLD if dist and dist.is_available() and dist.is_initialized() else None
    # srun or mpirun may have started torchrun, and their variables then describe that process.
    launched = (0, 1) if "TORCHELASTIC_RUN_ID" in os.environ else _native.job_rank()
    if group is not None:
        if launched != (group.rank(), group.size()):
            return from_group(group)
    elif launched == (0, 1) and {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys():
        return _through_store(*_environments_store())
    return Membership(None, 0, 0)
