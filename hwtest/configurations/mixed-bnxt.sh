# shellcheck shell=bash disable=SC2016 # each PE's own shell expands it
# Two hosts, whose PEs alternate: ipc within them, and a NIC between.
export ROCSHMEM_PROVIDER=ipc,bnxt
launch+=(--sim bnxt sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE % 2)) exec "$@"' sh)
like_amd
cramped
hostile_nic
