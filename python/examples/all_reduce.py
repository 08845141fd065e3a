"""Sums a tensor over all ranks. Start it with torchrun, mpirun, srun or gdashmem-run."""

import torch

import gdashmem


def main() -> None:
    with gdashmem.init(heap_size="16M") as world:
        x = world.empty((1024,), dtype=torch.bfloat16)
        x.fill_(world.rank % 2 + 1)
        world.all_reduce(x)
        world.synchronize()

        expected = torch.full_like(x, world.size + world.size // 2)
        torch.testing.assert_close(x, expected, rtol=0, atol=0)
        if world.rank == 0:
            print(f"{world.size} ranks on {world.device} agree that the sum is {x[0].item():g}")


if __name__ == "__main__":
    main()
