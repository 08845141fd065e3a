#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY cuda|hip|cpu: measures ro over Open MPI, with the heap in each kind of
# memory. Both PEs share one GPU.
set -euo pipefail

build=${1:?usage: $0 BUILD_DIRECTORY cuda|hip|cpu} device=${2:?say cuda, hip or cpu}
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/../../../hwtest/launch/mpirun.sh"
# shellcheck source=scripts/mps.sh
source "$(dirname "$0")/../../../scripts/mps.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[[ $device != cuda ]] || start_mps "$scratch"
export ROCSHMEM_PROVIDER=ro ROCSHMEM_HEAP_SIZE=65M ROCSHMEM_TIMEOUT=20 OMPI_MCA_mpi_yield_when_idle=0
for memory in host device; do
    echo "heap in $memory memory"
    ROCSHMEM_HEAP_MEMORY=$memory "${openmpi[@]}" -n 2 "$build/tools/bench/offload/offload-$device"
done
