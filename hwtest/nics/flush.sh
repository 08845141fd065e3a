#!/usr/bin/env bash
# With the visibility flush a kernel's wait makes the NIC read device memory, and without it not.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

# flushes SETTING: how many requests write 8 bytes from memory. The example itself has none.
flushes() {
    expect 0 env ROCSHMEM_GDA_FLUSH="$1" GDASHMEM_SIM_SHOW=100000 \
        "$run" -n 1 --sim mlx5 "$build/examples/exchange-cpu"
    said out 'every word arrived'
    flushes=$(grep -A1 'RDMA write of 8 bytes' "$scratch/err" | grep -c lkey || true)
}

flushes on
((flushes > 0)) || fail "there was no flush"
for setting in auto off; do
    flushes "$setting"
    ((flushes == 0)) || fail "there were $flushes flushes with $setting"
done
