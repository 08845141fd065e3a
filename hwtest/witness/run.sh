#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY NIC traffic|bytes|flood: runs a witness with a recent rdma-core.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

nic=$2 program=$3
libraries=$build/rdma-core/lib

[[ -e $libraries/libibverbs.so.1 ]] ||
    skip "the witnesses need a recent rdma-core. Run scripts/witness-rdma-core.sh $1"

# witness SEED SIMULATOR_SEED
witness() {
    timeout 120 "$build/bin/gdashmem-run" -n 1 --sim "$nic" --seed "$2" \
        env LD_LIBRARY_PATH="$libraries" "$build/hwtest/witness/witness-$program" "$1"
}

seed=${SEED:-1}
if [[ $program == flood ]]; then export GDASHMEM_SIM_BNXT=congested; fi
witness "$seed" 0
if [[ $program == traffic ]]; then
    witness $((seed + 1)) $((seed + 1))
elif [[ $program == bytes ]]; then
    witness $((seed + 1)) 0
fi
