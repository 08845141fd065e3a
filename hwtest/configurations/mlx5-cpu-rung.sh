# shellcheck shell=bash
launch+=(--sim mlx5)
export ROCSHMEM_GDA_DOORBELL=cpu
like_amd
if ((${pes:?} % 2 == 0)); then cramped; fi
if ((pes == 3)); then export GDASHMEM_SIM_MLX5=connectx-8; fi
# Newer GPUs have no flush. A flush posts to the PE's own queue, which one case holds up when alone.
if [[ ${program:?} == *-cpu ]] && ((pes > 1)); then export ROCSHMEM_GDA_FLUSH=on; fi
