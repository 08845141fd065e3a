#!/usr/bin/env bash
# The ranks that are left go on when one dies or stalls.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"
export ROCSHMEM_DEVICE=$device

# survive CONFIGURATION PES SURVIVORS ARGUMENT...
survive() {
    expect 0 "$here/../run.sh" "$build" ep/ep-lost_rank "$1" "$2" "${@:4}"
    [[ $(grep -c 'is done' "$scratch/out") == "$3" ]] || fail "not $3 PEs finished: $*"
    echo "ok $*"
}

survive ipc-64 3 2 dies decode direct
survive mlx5-32 3 2 dies late direct
survive mixed-mlx5 4 3 dies late rail
survive mixed-mlx5 4 3 dies prefill rail
ROCSHMEM_HOST_QUEUES=off HOSTS=2 survive "$here/../peers/configuration.sh" 4 3 dies decode auto
survive mixed-mlx5 4 4 stalls decode direct
survive mixed-mlx5 4 4 stalls decode rail
