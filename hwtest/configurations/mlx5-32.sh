# shellcheck shell=bash
launch+=(--sim mlx5)
export GDASHMEM_SIM_LINK=infiniband
like_nvidia
cramped
hostile_nic
