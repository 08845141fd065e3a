#!/usr/bin/env bash
# rails.sh BUILD_DIRECTORY [DEVICE]: barriers and collectives where only rails are connected.
set -euo pipefail
# shellcheck source=hwtest/peers/common.bash
source "$(dirname "$0")/common.bash"

# 5 queues to each of 3 peers, and as many to the PE itself.
job "peers/peers-$device" 4 16 barriers refusals uneven_blocks teams_off_the_grid
every_nic 16 '20 queues, 3 peers'
job "collectives-$device" 4 16 sizes alltoallv on_teams
every_nic 16 '20 queues, 3 peers'
job "streams/on_stream-$device" 4 16 misaligned
every_nic 16 '20 queues, 3 peers'

ROUND_ROBIN=1 NIC=bnxt job "collectives-$device" 3 6 sizes in_place_and_unregistered \
    teams_at_once alltoallv kernels_meet_streams
every_nic 6 '15 queues, 2 peers'
ROUND_ROBIN=1 NIC=ionic job "streams/on_stream-$device" 2 6 sizes
every_nic 6 '10 queues, 1 peers'

ROCSHMEM_STATS=on job "peers/peers-$device" 2 4 long_call_takes_channels

job conformance/openshmem-c 2 4 moves reductions
job ../bin/gdashmem-info 3 6 --check
said out '^  as set +ok +PE 5 to PE 1 over mlx5'
said out '^  mlx5 +ok +PE 0 to PE 2 over mlx5'

# With two NICs, each has 2 of the kernels' queues and 1 of the host's to each peer.
for program in "collectives-$device" "streams/on_stream-$device"; do
    GDASHMEM_SIM_NICS=up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=2 job "$program" 2 4 sizes
    every_nic 8 '6 queues, 1 peers'
done

# A barrier takes two rounds along the rail, or within the host.
job "peers/peers-$device" 9 18 barriers
job "peers/peers-$device" 2 18 barriers
