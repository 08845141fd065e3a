"""Times PyTorch's symmetric-memory all-reduces as streambench times ours, and prints the same CSV.

Start it with gdashmem-run. Ranks beyond the number of GPUs share them, which needs MPS.
"""

import functools
import os
import statistics
import sys

os.environ["TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES"] = "1"
os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")

import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symm

ALGORITHMS = "one_shot_all_reduce_out", "two_shot_all_reduce_out", "two_shot_all_reduce_"
CALLS, RUNS, MAX_BYTES = 20, 5, 64 << 20
RANK, RANKS = int(os.environ["GDASHMEM_PE"]), int(os.environ["GDASHMEM_N_PES"])


def measure(run, handle):
    """Microseconds for one call, on the slowest rank. The first run warms up."""
    times = []
    for _ in range(RUNS + 1):
        start, stop = torch.cuda.Event(True), torch.cuda.Event(True)
        dist.barrier()
        handle.barrier()
        start.record()
        run()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) * 1e3 / CALLS)
    slowest = torch.tensor(times[1:])
    dist.all_reduce(slowest, dist.ReduceOp.MAX)
    return statistics.median(slowest.tolist())


def run_row(name, call, source, result, handle):
    def call_often():
        for _ in range(CALLS):
            call()

    source.fill_(RANK + 1)
    call()
    assert result[0].item() == result[-1].item() == RANKS * (RANKS + 1) / 2
    launched = measure(call_often, handle)
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin()
    call_often()
    graph.capture_end()
    replayed = measure(graph.replay, handle)
    if RANK == 0:
        print(f"{name},{RANKS},{source.nbytes},{launched:.1f},{replayed:.1f}", flush=True)


def run_sizes(name, algorithm, whole, group, handle):
    size = 4096
    while size <= MAX_BYTES:
        source = whole[: size // whole.itemsize]
        in_place = algorithm.endswith("_")
        result = source if in_place else torch.empty_like(source)
        arguments = (source, "sum", group) + (() if in_place else (result,))
        call = functools.partial(getattr(torch.ops.symm_mem, algorithm), *arguments)
        run_row(f"torch {name} {algorithm}", call, source, result, handle)
        size *= 4


def main(store):
    if torch.cuda.device_count() < RANKS:
        os.environ["TORCH_SYMM_MEM_DISABLE_MULTICAST"] = "1"
    torch.cuda.set_device(RANK % torch.cuda.device_count())
    torch.cuda.set_stream(torch.cuda.Stream())
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=RANK, world_size=RANKS)
    group = dist.group.WORLD.group_name
    for name, dtype in (("bf16", torch.bfloat16), ("float", torch.float32)):
        whole = symm.empty(MAX_BYTES // dtype.itemsize, dtype=dtype, device="cuda")
        handle = symm.rendezvous(whole, group)
        for algorithm in ALGORITHMS:
            run_sizes(name, algorithm, whole, group, handle)
    dist.barrier()


if __name__ == "__main__":
    main(sys.argv[1])
