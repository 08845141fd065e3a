#!/usr/bin/env bash
# demo.sh [CMAKE_OPTION...]: builds gdashmem, and runs a kernel exchange among 4 PEs over ipc and
# over a simulated NIC.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_missing "${packages[@]}"
configure "$@"
compile gdashmem-run provider-ipc provider-mlx5 sim exchange-cpu
export ROCSHMEM_HEAP_SIZE=16M

echo
echo "Over ipc: kernels store into each other's memory."
ROCSHMEM_PROVIDER=ipc "$build/bin/gdashmem-run" -n 4 "$build/examples/exchange-cpu"

echo
echo "Over simulated mlx5: kernels write WQEs and ring doorbells. The first WQE of PE 0:"
# shellcheck disable=SC2016 # each PE's own shell expands this
ROCSHMEM_PROVIDER=mlx5 "$build/bin/gdashmem-run" -n 4 --sim mlx5 \
    sh -c 'GDASHMEM_SIM_SHOW=$((GDASHMEM_PE == 0)) exec "$0"' "$build/examples/exchange-cpu" 2>&1
