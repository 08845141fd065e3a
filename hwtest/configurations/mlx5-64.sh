# shellcheck shell=bash
launch+=(--sim mlx5)
like_amd
# Both sizes of queue meet lockstep.
if ((${pes:?} % 2)); then cramped; fi
