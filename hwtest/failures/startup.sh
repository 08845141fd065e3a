#!/usr/bin/env bash
# A job that cannot start says why, once, and ends.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
victim=$build/hwtest/victim-$device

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
    env ROCSHMEM_PROVIDER=ipc "$run" -n 2 "$build/hwtest/victim-only-mlx5-$device" healthy
expect 0 "$run" -n 2 --sim mlx5 "$build/hwtest/victim-only-mlx5-$device" healthy
