#!/usr/bin/env bash
# What rocshmem_dump_stats prints after known transfers, on each provider.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/../faults/common.bash"
job=("$build/hwtest/launch/job-$device" counters)
export ROCSHMEM_GDA_SQ_SIZE=64

count() {
    local first='3 doorbells, 0' second='65 doorbells, 1'

    if [[ $provider == ipc ]]; then first='0 doorbells, 0' second=$first; fi
    expect 0 env ROCSHMEM_STATS=on "${launch[@]}" -n 1 "${job[@]}"
    cat "$scratch/out"
    said out "^PE 0 over $provider: 3 operations, 138 bytes, $first waits for room$"
    said out "^PE 0 over $provider: 65 operations, 1560 bytes, $second waits for room$"
}

for_each_provider count
expect 0 "${job[@]}"
said out '^PE 0: nothing was counted. Set ROCSHMEM_STATS=on$'
