# shellcheck shell=bash disable=SC2016 # each PE's own shell expands it
export FI_PROVIDER=tcp FI_TCP_IFACE=lo ROCSHMEM_RO_CARRIER=libfabric ROCSHMEM_PROVIDER=ro
like_amd
# With an odd number of PEs the job is mixed: each two count as a host.
if ((${pes:?} % 2)); then
    export ROCSHMEM_PROVIDER=ipc,ro
    launch+=(sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE / 2)) exec "$@"' sh)
fi
