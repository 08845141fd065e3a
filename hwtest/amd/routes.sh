#!/usr/bin/env bash
# Each way of giving a NIC an AMD GPU's memory, and the GPU its doorbell, moves the right bytes.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=hip ROCSHMEM_DEBUG_LEVEL=info

# on STATUS FEATURES [VARIABLE=VALUE...]
on() {
    expect "$1" env STAND_IN_HAS="$2" "${@:3}" "$run" -n 2 --sim "$nic" "$build/hwtest/amd/amd-mover"
    echo "ok $nic ${*:2}"
}

nic=mlx5
for features in hsa-export,hip-doorbell hsa-export,hsa-doorbell thunk-export,thunk-doorbell; do
    on 0 "$features"
    said err 'data: registered by dmabuf'
    said err 'rings: registered by dmabuf'
    if grep -q 'CPU thread' "$scratch/err"; then fail "the GPU does not ring"; fi
done

on 0 peer-memory,hip-doorbell
said err 'rings: registered by peer memory .*hsa_amd_portable_export_dmabuf.*hsaKmtExport'
on 0 hsa-export,peer-memory,hip-doorbell GDASHMEM_SIM_DENY=dmabuf
said err 'data: registered by peer memory .*not supported'
on 0 hsa-export,peer-memory,hip-doorbell ROCSHMEM_GDA_ENABLE_DMABUF=off
said err 'data: registered by peer memory .*ROCSHMEM_GDA_ENABLE_DMABUF is off'
on 1 hip-doorbell
said err 'cannot register .* hip memory for data: by dmabuf: .*; by peer memory: .*amdgpu with PeerDirect'

on 0 hsa-export
said err 'warning: PE 1: a CPU thread rings for the GPU.*hipHostRegister failed.*amdgpu-dkms'
on 0 hsa-export,hip-doorbell ROCSHMEM_GDA_DOORBELL=cpu
said err 'info: PE 1: a CPU thread rings'
on 1 hsa-export ROCSHMEM_GDA_DOORBELL=gpu
said err 'doorbell page of .* cannot be mapped.*amdgpu-dkms.*unset ROCSHMEM_GDA_DOORBELL'

# Older versions of rdma-core register no dmabuf for bnxt, so peer memory stands by.
nic=bnxt
for doorbell in hip-doorbell hsa-doorbell thunk-doorbell; do
    on 0 "hsa-export,peer-memory,$doorbell"
    if grep -q 'CPU thread' "$scratch/err"; then fail "the GPU does not ring"; fi
done
on 0 hsa-export,peer-memory
said err 'warning: PE 1: a CPU thread rings for the GPU'

# ro's copies finish, in order, while a kernel fills the GPU. One PE needs no network.
expect 0 env ROCSHMEM_PROVIDER=ro "$run" -n 1 "$build/hwtest/amd/amd-mover"
echo "ok ro"
