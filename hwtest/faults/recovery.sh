#!/usr/bin/env bash
# PEs survive a peer's death, init and finalize leak nothing, and two worlds work at once.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/common.bash"
programs=$build/hwtest/faults

recover() {
    for side in host kernel; do
        if is_under_mpirun; then
            echo "SKIPPED survivors $side: on ro they need libfabric"
            continue
        fi
        expect 0 env ROCSHMEM_ON_ERROR=return "${launch[@]}" -n 6 "${unaided[@]}" \
            "$programs/survivors-$device" "$side"
        ended 3 0
        ended 3 137
        echo "ok survivors $side"
    done
    expect 0 "${launch[@]}" -n 3 "$programs/lifecycle-$device" two_worlds
    GLIBC_TUNABLES=glibc.malloc.tcache_count=0 timeout 240 "${launch[@]}" -n 2 \
        "$programs/lifecycle-$device" cycles || fail "the cycles of init and finalize"
}

expect 0 env ROCSHMEM_ON_ERROR=return ROCSHMEM_PROVIDER=ipc "$run" -n 2 "$programs/absent_member-cpu"
for_each_provider recover
