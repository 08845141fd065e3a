#!/usr/bin/env bash
# An error on the endpoint's event queue ends the job with its cause, and a fabric without one works.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export FI_PROVIDER=tcp FI_TCP_IFACE=lo ROCSHMEM_PROVIDER=ro ROCSHMEM_RO_CARRIER=libfabric

# acting_as FABRIC STATUS
acting_as() {
    expect "$2" "$run" -n 2 env STAND_IN_FABRIC="$1" \
        LD_PRELOAD="$build/hwtest/libfabric/fabric-stand-in.so" "$build/hwtest/faults/victim-cpu"
    echo "ok $1"
}

acting_as psm 0
acting_as efa 1
said err 'libfabric reported an error on the endpoint \(No buffer space'
said err 'over ro .*the network library failed'
