# shellcheck shell=bash
launch+=(--sim mlx5)
export GDASHMEM_SIM_LINK=infiniband
like_nvidia
cramped
hostile_nic
# The seed turns adaptive routing on. These NICs need strong-order WQEs; the others force order.
if ((${pes:?} % 2)); then export GDASHMEM_SIM_MLX5=no-force; fi
# This NIC needs no doorbell record.
if ((pes == 2)); then export GDASHMEM_SIM_MLX5=connectx-8; fi
