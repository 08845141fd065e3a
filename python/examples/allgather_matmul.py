"""
One Triton kernel that gathers the rows of A from all ranks while it multiplies them by B.

Each rank holds some rows of A, and its own B. The first programs put those rows to every rank, a
tile at a time, each with a signal. The others compute tiles of the product. They start on this
rank's own rows, and wait only for the tile that they need.
"""

import torch
import triton
import triton.language as tl

import gdashmem
import gdashmem.triton as gda

ROWS, COLUMNS, DEPTH = 256, 256, 512  # the rows are each rank's
TILE, STEP = 64, 32


@triton.jit
def allgather_matmul(
    ctx: tl.int64,
    a: tl.tensor,
    arrived: tl.tensor,
    epoch: tl.int64,
    b: tl.tensor,
    product: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    rank, size = gda.rank(ctx), gda.size(ctx)
    own_tiles = ROWS // TILE
    program = tl.program_id(0)

    # GPUs start programs in order, so the senders never wait for room behind those that wait.
    if program < size - 1:
        peer = (rank + size - 1 - program) % size
        for sent in range(rank * own_tiles, (rank + 1) * own_tiles):
            start = a + sent * TILE * DEPTH
            gda.put_signal(ctx, start, start, TILE * DEPTH, peer, arrived + sent, epoch)
    else:
        work = program - (size - 1)
        tile = (work // (COLUMNS // TILE) + rank * own_tiles) % (size * own_tiles)
        if tile // own_tiles != rank:
            gda.wait(ctx, arrived + tile, epoch)

        rows = tile * TILE + tl.arange(0, TILE)[:, None]
        columns = work % (COLUMNS // TILE) * TILE + tl.arange(0, TILE)[None, :]
        total = tl.zeros((TILE, TILE), tl.float32)
        for first in range(0, DEPTH, STEP):
            inner = first + tl.arange(0, STEP)
            left = tl.load(a + rows * DEPTH + inner[None, :])
            total = tl.dot(left, tl.load(b + inner[:, None] * COLUMNS + columns), total)
        tl.store(product + rows * COLUMNS + columns, total)


def main() -> None:
    with gdashmem.init(heap_size="64M") as world:
        tiles = world.size * ROWS // TILE
        a = world.empty((world.size * ROWS, DEPTH), torch.bfloat16)
        arrived = world.zeros(tiles, torch.int64)
        own = slice(world.rank * ROWS, (world.rank + 1) * ROWS)
        product = torch.empty((world.size * ROWS, COLUMNS), device=world.device)
        launch = allgather_matmul[(world.size - 1 + tiles * (COLUMNS // TILE),)]
        shape = ROWS, COLUMNS, DEPTH, TILE, STEP

        for epoch in range(2, 5):  # Triton would compile a second kernel for 1
            torch.manual_seed(epoch)  # so every rank can work out the whole of A
            whole = torch.randint(-3, 4, a.shape).bfloat16()
            b = torch.randint(-3, 4, (DEPTH, COLUMNS)).bfloat16() + world.rank
            a[own] = whole[own]
            b_here = b.to(world.device)
            launch(
                world.context,
                a,
                arrived,
                epoch,
                b_here,
                product,
                *shape,
                extern_libs=gda.extern_libs(),
            )
            world.barrier()  # the puts are complete, and no rank still reads its A
            world.synchronize()
            torch.testing.assert_close(product.cpu(), whole.float() @ b.float(), rtol=0, atol=0)
        if world.rank == 0:
            print(
                f"{world.size} ranks gathered and multiplied, over {world.provider(world.size - 1)}"
            )


if __name__ == "__main__":
    main()
