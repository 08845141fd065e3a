#!/usr/bin/env bash
# bnxt: unsuitable libraries and NICs, ring memory, other users of Broadcom's library, doorbell
# pacing, and the simulator's own checks.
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
expect_one_message 'bnxt_re0 has a newer WQE format.*Use a Thor2' \
    env GDASHMEM_SIM_BNXT=thor3 "${job[@]}" healthy
expect_one_message 'bnxt_re0 is not a Thor2' env GDASHMEM_SIM_BNXT=older,thor "${job[@]}" healthy
expect_one_message 'this host has no bnxt NIC' \
    env ROCSHMEM_PROVIDER=bnxt "$run" -n 2 --sim mlx5 "$victim" healthy

expect 0 env ROCSHMEM_PROVIDER=gda ROCSHMEM_GDA_SQ_SIZE=16384 "${job[@]}" healthy
expect 0 env ROCSHMEM_GDA_TRAFFIC_CLASS=106 ROCSHMEM_GDA_SERVICE_LEVEL=3 GDASHMEM_SIM_SHOW_PATHS=1 \
    "${job[@]}" healthy
said err 'traffic class 106, service level 3'

# on_gpu VARIANTS STATUS WRITES WORD...: see witness/nic_gpu.c.
on_gpu() {
    expect "$2" env GDASHMEM_SIM_BNXT="$1" \
        "$run" -n 1 --sim bnxt "$build/hwtest/witness/nic_gpu" bnxt "${@:3}"
    echo "ok $*"
}

on_gpu '' 0 20 peer-memory dmabuf
said err 'rings: registered by peer memory'
on_gpu '' 0 20 dmabuf
said err 'rings: registered by dmabuf'
on_gpu '' 0 20 dmabuf descriptor-0
said err 'rings: registered by dmabuf'
on_gpu '' 0 20
said err 'warning: .*rings are in host memory.*by dmabuf: .*; by peer memory: .*peer-memory module'

on_gpu '' 0 20 dmabuf cq-helper qp-helper
on_gpu '' 0 20 dmabuf cq-helper
on_gpu older 0 20 dmabuf qp-helper

# The simulated FIFO holds 8192 doorbells, and each write rings two.
on_gpu congested 0 6000 peer-memory
said err 'doorbells are paced, for a FIFO of 8192'
on_gpu congested,older 0 6000 peer-memory relay
said err 'doorbells are paced, for a FIFO of 8192'
on_gpu unpaced 0 20 peer-memory
said err 'doorbells are not paced'
on_gpu unpaced,congested 1 1000000 peer-memory
said err 'the doorbell FIFO overflowed'

export ROCSHMEM_DEVICE=cpu ROCSHMEM_GDA_SQ_SIZE=64
spoil=("$run" -n 1 --sim bnxt "$build/hwtest/witness/spoil-cpu")

expect 0 env GDASHMEM_SIM_SEED=1 GDASHMEM_SIM_SHOW=200 "${spoil[@]}" nothing
said err 'lost packet [0-9]+, and replays from unit'
expect 0 env GDASHMEM_SIM_BNXT=congested "${spoil[@]}" nothing 6000
expect 1 "${spoil[@]}" psn
said err 'its MSN entry does not start where the last one ended'
said out 'over bnxt queue 0: local queue operation error'
expect 1 "${spoil[@]}" mtu
said err 'its MSN entry has the wrong number of packets'
expect 1 "${spoil[@]}" cq_doorbell
said err 'the CQ of queue .* is overrun'
