"""
Times all_reduce from Python beside PyTorch's symmetric memory. Start it with torchrun, on GPUs.

Each figure is the median of 15 runs of 100 calls, in microseconds for one call on the slowest rank.
"""

import os
import statistics
from collections.abc import Callable
from functools import partial

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm

import gdashmem

RUNS, CALLS = 15, 100


def time_calls(call: Callable[[], object], calls_in_each: int = 1) -> float:
    times = []
    for _ in range(RUNS):
        start, stop = torch.cuda.Event(True), torch.cuda.Event(True)
        dist.barrier()
        call()  # the ranks leave the barrier at different times
        start.record()
        for _ in range(CALLS // calls_in_each):
            call()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1e3 / CALLS)
    slowest = torch.tensor(statistics.median(times))
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return float(slowest)


def time_graph(call: Callable[[], object]) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()
    return time_calls(graph.replay, CALLS)


def compare(world: gdashmem.World, size: int) -> None:
    group = dist.group.WORLD.group_name
    ours = world.empty(size // 2, torch.bfloat16)
    theirs = symm.empty(size // 2, dtype=torch.bfloat16, device=world.device)
    symm.rendezvous(theirs, group)
    out, ops = torch.empty_like(ours), torch.ops.symm_mem
    calls = {
        "gdashmem, in place": (partial(world.all_reduce, ours), ours),
        "gdashmem, out": (partial(world.all_reduce, ours, "sum", out), out),
        "torch, one shot": (partial(ops.one_shot_all_reduce_out, theirs, "sum", group, out), out),
        "torch, two shots": (partial(ops.two_shot_all_reduce_out, theirs, "sum", group, out), out),
    }
    for name, (call, result) in calls.items():
        for tensor in ours, theirs, out:
            tensor.fill_(1)
        call()
        if not result.eq(world.size).all():
            raise SystemExit(f"{name} gives a wrong sum")
        eager, graph = time_calls(call), time_graph(call)
        if world.rank == 0:
            print(f"{world.size:5} {size:9}  {name:18} {eager:7.1f} {graph:7.1f}", flush=True)


def main() -> None:
    if torch.cuda.device_count() < int(os.environ["LOCAL_WORLD_SIZE"]):
        os.environ["TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES"] = "1"
        os.environ["TORCH_SYMM_MEM_DISABLE_MULTICAST"] = "1"
    dist.init_process_group("gloo")
    with gdashmem.init() as world:
        if world.rank == 0:
            print(f"ranks     bytes  {'call':18}   eager   graph")
        for size in 4 << 10, 64 << 10, 1 << 20, 16 << 20:
            compare(world, size)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
