# shellcheck shell=bash disable=SC2016 # each PE's own shell expands it
# Two hosts, with half the PEs each: ipc within them, and a NIC between.
export ROCSHMEM_PROVIDER=ipc,mlx5
launch+=(--sim mlx5 sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE * 2 / GDASHMEM_N_PES)) exec "$@"' sh)
like_nvidia
hostile_nic
