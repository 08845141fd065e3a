#!/usr/bin/env bash
# bnxt: libraries and NICs that will not do, and the simulator's own checks.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

victim=$build/hwtest/faults/victim-$device
job=("$run" -n 2 --sim bnxt "$victim")

expect_one_message 'libbnxt_re.*has no bnxt_re_dv interface. Install Broadcom' \
    env GDASHMEM_SIM_BNXT=stock "${job[@]}" healthy
expect_one_message 'unknown variant.*without bnxt_re_dv_qp_mem_alloc. Install Broadcom' \
    env GDASHMEM_SIM_BNXT=upstream "${job[@]}" healthy
expect_one_message 'bnxt_re0 lacks variable-size WQEs or the MSN table. Use a Thor2' \
    env GDASHMEM_SIM_BNXT=thor "${job[@]}" healthy
expect_one_message 'this host has no bnxt NIC' \
    env ROCSHMEM_PROVIDER=bnxt "$run" -n 2 --sim mlx5 "$victim" healthy

expect 0 env ROCSHMEM_PROVIDER=gda ROCSHMEM_GDA_SQ_SIZE=16384 "${job[@]}" healthy
expect 0 env ROCSHMEM_GDA_TRAFFIC_CLASS=106 ROCSHMEM_GDA_SERVICE_LEVEL=3 GDASHMEM_SIM_SHOW_PATHS=1 \
    "${job[@]}" healthy
said err 'traffic class 106, service level 3'

export ROCSHMEM_DEVICE=cpu ROCSHMEM_GDA_SQ_SIZE=64
spoil=("$run" -n 1 --sim bnxt "$build/hwtest/witness/spoil_bnxt-cpu")

expect 0 env GDASHMEM_SIM_SEED=1 GDASHMEM_SIM_SHOW=200 "${spoil[@]}" nothing
said err 'lost packet [0-9]+, and replays from unit'
expect 1 "${spoil[@]}" psn
said err 'its MSN entry does not start where the last one ended'
said out 'over bnxt queue 0: local queue operation error'
expect 1 "${spoil[@]}" mtu
said err 'its MSN entry has the wrong number of packets'
expect 1 "${spoil[@]}" cq_doorbell
said err 'the CQ of queue .* is overrun'
