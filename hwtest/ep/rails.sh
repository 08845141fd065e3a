#!/usr/bin/env bash
# rails.sh BUILD_DIRECTORY [DEVICE]: expert parallelism where only rails are connected.
set -euo pipefail
# shellcheck source=hwtest/peers/common.bash
source "$(dirname "$0")/../peers/common.bash"

job ep/ep-exchanges 4 16 routings
every_nic 16 '20 queues, 3 peers'
ROUND_ROBIN=1 NIC=bnxt ROCSHMEM_HOST_QUEUES=off job ep/ep-exchanges 3 6 two_in_flight masked_rank
every_nic 6 '13 queues, 2 peers'

# Even with one slot, each of a rank's two NICs carries tokens.
GDASHMEM_SIM_NICS=up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=2 ROCSHMEM_HOST_QUEUES=off \
    job ep/ep-exchanges 4 8 calls_that_do_not_alternate
[[ $(grep -Ec ' [0-9]{3,} bytes, 0 dropped' "$scratch/err") == 16 ]] || fail "a NIC was idle"

job ep/ep-groups 2 6 routes
! grep dropped.a.packet "$scratch/err" || fail "a packet left its rail"
ROCSHMEM_HOST_QUEUES=off job ep/ep-groups 2 6 misaligned
