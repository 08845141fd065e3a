#!/usr/bin/env bash
# The visibility flush: a write of 8 bytes from memory, of which the programs themselves post none.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=cpu

# traced SETTING PES COMMAND...
traced() {
    expect 0 env ROCSHMEM_GDA_FLUSH="$1" "$run" -n "$2" --sim "$nic" --trace "$scratch/trace" "${@:3}"
}

# flushes_to PE: how many there were.
flushes_to() {
    grep -c "RDMA write to PE $1\".*\"bytes\":8,.*\"inline\":false" "$scratch/trace" || true
}

for nic in mlx5 bnxt ionic; do
    # A kernel that has waited for a peer's write flushes.
    traced on 1 "$build/examples/exchange-cpu"
    said out 'every word arrived'
    (($(flushes_to 0) > 0)) || fail "$nic: there was no flush"
    for setting in auto off; do
        traced "$setting" 1 "$build/examples/exchange-cpu"
        (($(flushes_to 0) == 0)) || fail "$nic: there were flushes with $setting"
    done

    # Its own reads take one flush per quiet that completes any, which does not leave the host.
    traced on 2 "$build/hwtest/nics/fetcher-cpu"
    (($(flushes_to 1) == 0)) || fail "$nic: $(flushes_to 1) flushes went to the peer"
    (($(flushes_to 0) == 3)) || fail "$nic: $(flushes_to 0) flushes, not 3"
done

# The same where PE 0 reaches itself over ipc, and so has a loopback queue only for atomics.
# shellcheck disable=SC2016 # the PEs' own shells expand it
ROCSHMEM_PROVIDER=ipc,$nic traced on 2 sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$GDASHMEM_PE exec "$0"' \
    "$build/hwtest/nics/fetcher-cpu"
(($(flushes_to 0) == 3 && $(flushes_to 1) == 0)) || fail "beside ipc, not 3 local flushes"
