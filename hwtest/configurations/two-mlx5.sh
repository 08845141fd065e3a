# shellcheck shell=bash
# Two NICs for each PE.
launch+=(--sim mlx5)
export GDASHMEM_SIM_NICS=up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=2
like_nvidia
hostile_nic
# With adaptive routing that cannot be turned off, or else with flushes.
if ((${pes:?} % 2)); then
    export GDASHMEM_SIM_MLX5=no-force
elif [[ ${program:?} == *-cpu ]]; then
    export ROCSHMEM_GDA_FLUSH=on
fi
