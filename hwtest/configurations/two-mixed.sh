# shellcheck shell=bash disable=SC2016 # each PE's own shell expands it
# Two hosts, whose PEs alternate: ipc within them, and two NICs for each PE between.
nics=(bnxt ionic)
nic=${nics[${pes:?} % 2]}
export ROCSHMEM_PROVIDER=ipc,$nic GDASHMEM_SIM_NICS=up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=2
launch+=(--sim "$nic" sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE % 2)) exec "$@"' sh)
like_amd
cramped
hostile_nic
