#!/usr/bin/env bash
# How many doorbells a kernel rings, and what the statistics say of it.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=cpu ROCSHMEM_STATS=on
program=$build/hwtest/nics/doorbells-cpu

for nic in mlx5 bnxt ionic; do
    expect 0 "$run" -n 3 --sim "$nic" "$program" deferred_writes_share_a_doorbell \
        registered_buffers_batch owners_are_counted
    said out '^  PE 0 to PE 1: 64 operations, 3072 bytes, 64 doorbells, 0 waits for room, 64 staged$'
    ! grep -q 'never sent' "$scratch/err" || fail "it warns of writes that were sent"
done
expect 0 "$run" -n 3 --sim mlx5 "$program" a_forgotten_flush
said err 'deferred writes were never sent'
