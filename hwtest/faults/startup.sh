#!/usr/bin/env bash
# A job that cannot start says why, once, and ends.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/common.bash"
victim=$build/hwtest/faults/victim-$device

expect 0 "$victim" healthy
expect_one_message 'unknown provider, "mlx6". Choose from .*ipc.*mlx5' \
    env ROCSHMEM_PROVIDER=ipc,mlx6 "$run" -n 3 "$victim" healthy
expect_one_message 'mlx5: this host has no mlx5 NIC.*Check .ibv_devices.' \
    env ROCSHMEM_PROVIDER=mlx5 ROCSHMEM_USE_IB_HCA=absent "$run" -n 3 "$victim" healthy
expect_one_message 'cannot create a heap of 60T: .*Lower ROCSHMEM_HEAP_SIZE' \
    env ROCSHMEM_HEAP_SIZE=60T "$run" -n 3 "$victim" healthy
expect_one_message 'PE 1 of 3 did not reach init within 1 s.*ROCSHMEM_BOOTSTRAP_TIMEOUT' \
    env ROCSHMEM_BOOTSTRAP_TIMEOUT=1 "$run" -n 3 \
    sh -c '[ "$GDASHMEM_PE" = 1 ] && exec sleep 60; exec "$0" healthy' "$victim"
expect_one_message 'PE 2 of 3 exited without reaching init. Every PE must call init' \
    "$run" -n 3 sh -c '[ "$GDASHMEM_PE" = 2 ] || exec "$0" healthy' "$victim"
expect_one_message 'on PE 1, ROCSHMEM_GDA_SQ_SIZE=100 is not valid. Use a power of two' \
    "$run" -n 3 sh -c '[ "$GDASHMEM_PE" = 1 ] && export ROCSHMEM_GDA_SQ_SIZE=100
                       exec "$0" healthy' "$victim"
expect_one_message 'ipc: it reaches only the PEs on one host' \
    env ROCSHMEM_PROVIDER=ipc "$run" -n 2 \
    sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$GDASHMEM_PE exec "$0" healthy' "$victim"
expect_one_message 'victim.c was compiled with -DGDA_ONLY_PROVIDER=mlx5' \
    env ROCSHMEM_PROVIDER=ipc "$run" -n 2 "$build/hwtest/faults/victim-only-mlx5-$device" healthy
expect 0 "$run" -n 2 --sim mlx5 "$build/hwtest/faults/victim-only-mlx5-$device" healthy

export ON_PE
for ON_PE in '1 ROCSHMEM_HEAP_SIZE=32M' '1 ROCSHMEM_PROVIDER=ipc' '1 ROCSHMEM_MAX_NUM_TEAMS=7'; do
    expect 0 "$run" -n 3 "${unaided[@]}" "$victim" healthy
    ended 3 1
    name=${ON_PE#1 }
    said_once 'on PE 0 but .* on PE 1. Set'
    said err "${name%=*}"
done
unset ON_PE

# PE 1 is killed while it waits in init for PE 2.
expect 0 "$run" -n 3 "${unaided[@]}" sh -c 'case $GDASHMEM_PE in
    1) exec timeout --foreground -s KILL .5 "$0" healthy;; 2) sleep 1;; esac; exec "$0" healthy' "$victim"
ended 3 '[1-9][0-9]*'
said_once 'PE 1 (ended during start-up|of 3 exited without reaching init)'

expect 0 env ROCSHMEM_HEAPSIZE=1G ROCSHMEM_DIR=/opt "$run" -n 3 "$victim" healthy
said_once 'warning: ROCSHMEM_HEAPSIZE is not a setting.*Did you mean ROCSHMEM_HEAP_SIZE'
