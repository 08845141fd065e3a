#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY cuda|hip|cpu: measures ro over Open MPI, with the heap in each kind of
# memory. Both PEs share one GPU, so an NVIDIA one needs MPS.
set -euo pipefail
# shellcheck source=hwtest/cluster/mpirun.sh
source "$(dirname "$0")/../../hwtest/cluster/mpirun.sh"

export ROCSHMEM_PROVIDER=ro ROCSHMEM_HEAP_SIZE=65M ROCSHMEM_TIMEOUT=20 OMPI_MCA_mpi_yield_when_idle=0
for memory in host device; do
    echo "heap in $memory memory"
    ROCSHMEM_HEAP_MEMORY=$memory "${openmpi[@]}" -n 2 "${1:?}/tools/offload/offload-${2:?}"
done
