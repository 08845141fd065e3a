#!/usr/bin/env bash
# Which NIC each GPU takes, on the host of host.xml.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
HWLOC_XMLFILE=$(dirname "$0")/host.xml
export HWLOC_XMLFILE ROCSHMEM_DEVICE=hip ROCSHMEM_DEBUG_LEVEL=info
export STAND_IN_HAS=hsa-export,hip-doorbell

# takes GPU_BUS NIC STATE...: with the four NICs in those states.
takes() {
    local nics=$3@0000:14:00.0,$4@0000:15:00.0,$5@0000:21:00.0,$6@0000:81:00.0

    expect 0 env STAND_IN_GPU="0000:$1:00.0" GDASHMEM_SIM_NICS="$nics" \
        "$run" -n 1 --sim mlx5 "$build/hwtest/amd/amd-mover"
    said err "PE 0: $2 port 1"
    echo "ok $*"
}

# Three GPUs share a switch with two NICs, and take them in turn.
takes 11 mlx5_0 up up up up
takes 12 mlx5_1 up up up up
takes 13 mlx5_0 up up up up
takes 82 mlx5_3 up up up up
# The switch, then the socket, then the other socket.
takes 11 mlx5_1 down up up up
takes 11 mlx5_2 down down up up
takes 12 mlx5_2 down no-address up up
takes 11 mlx5_3 down down down up
# Speed decides only among the equally near.
takes 11 mlx5_1 slow up up up
takes 11 mlx5_0 slow down up up
