#!/usr/bin/env bash
# ionic: unsuitable libraries, ring memory, error CQEs, and the simulator's own checks.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

victim=$build/hwtest/faults/victim-$device
job=("$run" -n 2 --sim ionic "$victim" healthy)

expect_one_message 'ionic_0 is driven by .*, which lacks ionic_dv_get_ctx, ionic_dv_get_cq, ionic_dv_get_qp, ionic_dv_qp_get_udma_idx. Install the libionic of AMD' \
    env GDASHMEM_SIM_IONIC=stock "${job[@]}"
expect_one_message 'this host has no ionic NIC' \
    env ROCSHMEM_PROVIDER=ionic "$run" -n 2 --sim mlx5 "$victim" healthy
expect_one_message 'ionic_0 offers no atomics.*Use a driver and firmware' \
    env GDASHMEM_SIM_IONIC=no-atomics "${job[@]}"

# Only the stand-in plays these two, and not rdma-core's driver.
if [[ $(/sbin/ldconfig -p) != *libionic.so.1* ]]; then
    expect_one_message 'library of ionic_0 lays out a QP in a way that this provider does not know' \
        env GDASHMEM_SIM_IONIC=wide "${job[@]}"
    expect 0 env GDASHMEM_SIM_IONIC=old-firmware "${job[@]}"
    said err 'warning: .*ionic_0 has firmware 1.117.1, .*Update it to 1.117.5-a-45'
fi

expect 0 env GDASHMEM_SIM_SHOW_PATHS=1 "${job[@]}"
said err 'has up to 15 reads in flight'
! grep -q warning "$scratch/err" || fail "a healthy NIC drew a warning"
expect 0 env GDASHMEM_SIM_SHOW_PATHS=1 ROCSHMEM_GDA_MAX_READS=1 "${job[@]}"
[[ $(grep -o 'up to .* reads' "$scratch/err" | sort -u) == 'up to 1 reads' ]] ||
    fail "a QP has more than one read in flight"

expect 0 env ROCSHMEM_PROVIDER=gda ROCSHMEM_GDA_SQ_SIZE=16384 "${job[@]}"
expect 0 env GDASHMEM_SIM_IONIC=one-pipeline "${job[@]}"

# on_gpu WORD...: see witness/nic_gpu.c. The writes wrap the rings.
on_gpu() {
    expect 0 "$run" -n 1 --sim ionic "$build/hwtest/witness/nic_gpu" ionic 1100 "$@"
    echo "ok $*"
}

on_gpu peer-memory dmabuf
said err 'rings: registered by peer memory'
on_gpu peer-memory relay
said err 'a CPU thread rings'
on_gpu dmabuf
said err 'warning: .*rings are in host memory.*by peer memory: .*need its peer-memory module'

export ROCSHMEM_DEVICE=cpu ROCSHMEM_GDA_SQ_SIZE=64
spoil=("$run" -n 1 --sim ionic "$build/hwtest/witness/spoil-cpu")

expect 0 "${spoil[@]}" nothing
expect 1 "${spoil[@]}" ring
said err 'it has the colour of another lap'
said out 'over ionic queue 0: local queue operation error.*update the firmware'
expect 1 "${spoil[@]}" cq_doorbell
said err 'the CQ of queue .* is overrun'

# FAULT, the start of its explanation, and the CQE's status and type.
while IFS=: read -r fault text status type; do
    expect 1 env GDASHMEM_SIM_FAULT="$fault@300" "${spoil[@]}" nothing
    said out "over ionic queue 0: $text.*\(status $status, CQE type $type\)"
done <<'END'
local-length:local length error:1:3
local-protection:local protection error:3:3
flushed:flushed:4:3
bad-response:bad response:6:2
remote-invalid:remote invalid request:8:2
remote-access:remote access error:9:2
remote-operation:remote operation error:10:2
retries:retries exhausted:11:2
rnr-retries:receiver not ready:12:2
END
