"""Triton kernels that make every call of gdashmem.triton."""

import triton
import triton.language as tl

import gdashmem.triton as gda


@triton.jit
def ring(ctx, inbox, outbox, fetched, signals, COUNT: tl.constexpr):
    """One program. inbox has three rows: two that the left rank puts, and one that it stores."""
    me = gda.rank(ctx)
    right = (me + 1) % gda.size(ctx)
    offsets = tl.arange(0, COUNT)
    tl.store(outbox + offsets, offsets + me)

    gda.put(ctx, inbox, outbox, COUNT, right)
    gda.fence(ctx)
    gda.signal(ctx, signals, right, 1, "add")
    gda.put_signal(ctx, inbox + COUNT, outbox, COUNT, right, signals + 1, 1, op="add")
    gda.wait(ctx, signals, 1)
    gda.wait(ctx, signals + 1, 1, "==")
    arrived = tl.load(inbox + offsets) + tl.load(inbox + COUNT + offsets)
    tl.store(fetched + offsets, arrived)

    mapped = gda.peer_pointer(ctx, inbox + 2 * COUNT, right)
    if mapped.to(tl.int64) != 0:
        tl.store(mapped + offsets, offsets + me)
    gda.quiet(ctx)
    gda.barrier(ctx)
    gda.get(ctx, fetched + COUNT, outbox, COUNT, right)
    tl.store(fetched + COUNT + offsets, 2 * tl.load(fetched + COUNT + offsets))
    gda.barrier(ctx)


@triton.jit
def count_programs(ctx, signal, rank):
    gda.signal(ctx, signal, rank, 1, "add")
