#!/usr/bin/env bash
# gdashmem-info --check tries each provider, and its status says whether a job works.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
info=$build/bin/gdashmem-info
export ROCSHMEM_DEVICE=$device FI_PROVIDER=tcp FI_TCP_IFACE=lo

expect 0 "$run" -n 2 --sim mlx5 "$info" --check
for pair in 'PE 0 to PE 1' 'PE 1 to PE 0'; do
    said out "^  as set +ok +$pair over mlx5"
    said out "^  ipc +ok +$pair over ipc"
    said out "^  mlx5 +ok +$pair over mlx5"
done
said out 'PE 1: mlx5_0 port 1, RoCE, MTU 4096, GID index 3 .*firmware'
said out '^  kernel +Linux'
said out '^A job works'
[[ $(grep -c '^Settings' "$scratch/out") == 1 ]] || fail "not one report"

# A provider that is refused is a failure only if the job needs it.
expect 0 env ROCSHMEM_PROVIDER=auto GDASHMEM_SIM_NICS=down "$run" -n 2 --sim mlx5 "$info" --check
said out '^  mlx5 +refused'
said out 'mlx5_0 port 1 is down. Check the cable'
expect 1 env GDASHMEM_SIM_DENY=pinning "$run" -n 2 --sim mlx5 "$info" --check
said out '^  ipc +ok'
said out '^No job can start'

# One that connects and then fails always is.
expect 1 env ROCSHMEM_PROVIDER=ipc GDASHMEM_SIM_FAULT=remote-access@100 \
    "$run" -n 1 --sim mlx5 "$info" --check
said out '^  mlx5 +FAILED +PE 0 to PE 0 over mlx5, from the host: add: .*remote access error'

expect 0 env ROCSHMEM_HEAPSIZE=1G "$info"
said err 'Did you mean ROCSHMEM_HEAP_SIZE'
expect 0 "$info" --version
said out '^gdashmem [0-9]+\.[0-9]+\.[0-9]+$'
expect 2 "$info" --chek
said err '^usage: '
