#!/usr/bin/env bash
# Every kind of row of the benchmark runs, and its result is right. No speed is asserted.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

export ROCSHMEM_DEVICE=$device
bench=$build/tools/bench/shmem/bench-$device
if [[ ! -x $bench && $device != cpu ]]; then
    echo "SKIPPED: bench-$device is built only when named"
    exit 77
fi

expect 0 "$run" -n 3 "$bench" --check
for family in host rate latency world team stream; do
    said out "^$family/[a-z_]+,[0-9]+,3,"
done
ROCSHMEM_RELAXED_ORDERING=on expect 0 "$run" -n 2 "$bench" --check '^(rate|latency)/'
expect 0 "$run" -n 2 "$bench" --check 'put_nbi_wave,256$'
[[ $(wc -l <"$scratch/out") == 2 ]] || fail "the pattern did not choose one row"
expect 1 "$bench" '('
said err '^usage'
