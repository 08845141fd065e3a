#!/usr/bin/env bash
# 64 PEs, and how the cost of start-up grows. Their puts go through shared memory, so in a network
# namespace of their own the loopback interface counts only start-up and finalize.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
enter_namespaces --net
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/mpirun.sh"

ip link set lo up
job=$build/hwtest/launch/job-cpu
export ROCSHMEM_PROVIDER=ro

sent() { awk '$1 == "lo:" { print $10 }' /proc/net/dev; }

for pes in 16 64; do
    before=$(sent)
    start=$SECONDS
    timeout 240 "${openmpi[@]}" -n "$pes" "$job" all_greet_all memory >"$scratch/out" ||
        fail "the job of $pes PEs"
    said out '^ok all_greet_all'
    traffic[pes]=$((($(sent) - before) / pes))
    memory[pes]=$(awk '/^VmHWM/ { print $2 }' "$scratch/out")
    echo "$pes PEs: ${traffic[pes]} bytes sent and ${memory[pes]} KiB resident for each," \
        "in $((SECONDS - start)) s"
done
((traffic[16] > 0 && traffic[64] <= 4 * traffic[16])) || fail "traffic grows faster than the job"
((memory[16] > 0 && memory[64] <= 4 * memory[16])) || fail "memory grows faster than the job"
