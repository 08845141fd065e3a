#!/usr/bin/env bash
# PEs survive a peer's death, init and finalize leak nothing, and two worlds work at once.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/common.bash"
programs=$build/hwtest/faults

# Beside ipc, the NIC carries the atomics on a queue of their own.
lose_a_queue() {
    for side in host kernel; do
        for providers in "$provider" "ipc,$provider"; do
            # shellcheck disable=SC2016 # each PE's own shell expands it
            expect 0 env ROCSHMEM_ON_ERROR=return ON_PE='1 GDASHMEM_SIM_FAULT=remote-access@1' \
                "${launch[@]}" -n 3 "${unaided[@]}" env ROCSHMEM_PROVIDER="$providers" \
                sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE / 2)) exec "$@"' sh \
                "$programs/broken_queue-cpu" "$side"
            ended 3 0
        done
    done
}

recover() {
    if is_nic "$provider"; then lose_a_queue; fi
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
