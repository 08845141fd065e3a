#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY [DEVICE]: slow, stalled and dead peers, interrupts, and many worlds,
# whose number WORLDS can set.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/../faults/common.bash"
programs=$build/hwtest/worlds
export ROCSHMEM_DEVICE=$device
# As docs/worlds.md advises.
export FI_OFI_RXM_MSG_RX_SIZE=64 FI_OFI_RXM_BUFFER_SIZE=1024

serve() {
    local cases=(slow_peer stalled_peer leaving_peer) worlds=256

    if is_under_mpirun; then
        echo "SKIPPED: on ro these need libfabric"
        return
    fi
    expect 0 "${launch[@]}" -n 3 "${unaided[@]}" "$programs/serving-$device" \
        host "${cases[@]}" kernel "${cases[@]}" dead_peer
    ended 2 0
    ended 1 137
    expect 0 "${launch[@]}" -n 3 "$programs/interrupts"
    # libfabric is slow to open an endpoint.
    [[ $provider != ro ]] || worlds=32
    timeout 120 "${launch[@]}" -n 2 "$programs/many" "${WORLDS:-$worlds}" || fail "many worlds"
}

for_each_provider serve

expect 0 "$run" -n 3 "${unaided[@]}" "$programs/serving-$device" exit_on_error
ended 2 1
said_once 'PE 2 ended without calling finalize'

# Only a kernel's flush writes 8 bytes from memory to its own PE.
if has_plugin provider-mlx5; then
    expect 0 env ROCSHMEM_GDA_FLUSH=on "$run" -n 3 --sim mlx5 --trace "$scratch/trace" \
        "$programs/serving-$device" kernel by_hand
    flushes=$(grep -c 'RDMA write to PE 0".*"bytes":8,.*"inline":false' "$scratch/trace" || true)
    [[ $device != cpu || $flushes == 1 ]] || fail "$flushes flushes, not 1"
fi
