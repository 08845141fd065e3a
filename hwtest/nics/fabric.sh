#!/usr/bin/env bash
# The simulator's own counts, and its fabric with separate rails.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=cpu GDASHMEM_SIM_SHOW_TRAFFIC=1
fetcher=$build/hwtest/nics/fetcher-cpu

expect 0 env GDASHMEM_SIM_RAIL=3 "$run" -n 3 --sim mlx5 "$fetcher"
said err 'PE 0, mlx5_0: 15 queues, 2 peers, 576 bytes, 0 dropped'

expect 1 "$run" -n 2 --sim mlx5 sh -c 'GDASHMEM_SIM_RAIL=$GDASHMEM_PE exec "$0"' "$fetcher"
said err 'on rail 1: dropped a packet from port [0-9]+, on rail 0'
