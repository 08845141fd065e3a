#!/usr/bin/env bash
# traffic.sh BUILD_DIRECTORY [OPTION...]: the bytes and writes that cross a simulated network for
# each token, between 2 hosts of 4 PEs. The options are ep-bench's.
set -euo pipefail
build=${1:?usage: $0 BUILD_DIRECTORY [OPTION...]}
export ROCSHMEM_DEVICE=cpu ROCSHMEM_PROVIDER=ipc,mlx5 ROCSHMEM_STATS=on ROCSHMEM_HEAP_SIZE=1G

# shellcheck disable=SC2016 # each PE's own shell expands it
"$build/bin/gdashmem-run" -n 8 --sim mlx5 \
    sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE / 4)) exec "$@"' sh \
    "$build/tools/bench/ep/ep-bench" rounds=1 prefill=256 chunk=256 "${@:2}"
