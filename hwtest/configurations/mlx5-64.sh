# shellcheck shell=bash
launch+=(--sim mlx5)
like_amd
# Both sizes of queue meet lockstep.
if ((${pes:?} % 2)); then cramped; fi
# On a GPU, this moves the rings to host memory.
if ((pes == 3)); then export GDASHMEM_SIM_MLX5=no-gpu-umem; fi
