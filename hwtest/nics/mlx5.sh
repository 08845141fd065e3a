#!/usr/bin/env bash
# mlx5 on each kind of NIC, firmware and kernel that the simulator plays.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=cpu GDASHMEM_SIM_SHOW=1 GDASHMEM_SIM_SHOW_PATHS=1

# on STATUS MODEL_OF_PE_0 MODEL_OF_PE_1 [ARGUMENT]
on() {
    expect "$1" env MODEL_0="$2" MODEL_1="$3" "$run" -n 2 --sim mlx5 --seed 1 sh -c \
        'GDASHMEM_SIM_MLX5=$(printenv MODEL_$GDASHMEM_PE) exec "$@"' sh \
        "$build/hwtest/nics/overwrite-cpu" "${@:4}"
    echo "ok ${GDASHMEM_SIM_LINK:-roce} '$2' '$3' ${*:4}"
}

# lines COUNT PATTERN: so many lines of the simulator's match.
lines() {
    local found

    found=$(grep -Ec -- "$2" "$scratch/err" || true)
    ((found == $1)) || fail "$found lines, not $1, match: $2"
}

# ordered PES MODEL MODEL: writes land in order, and so many PEs pay for it with strong order.
ordered() {
    on 0 "${@:2}"
    lines 2 'RDMA write of 8 bytes'
    lines "$1" 'RDMA write of 8 bytes, strong order'
}

for link in roce infiniband; do
    export GDASHMEM_SIM_LINK=$link
    ordered 0 '' ''
    ordered 2 no-force no-force
    ordered 2 '' no-force
    ordered 2 '' connectx-4
    ordered 0 connectx-4 connectx-4
    on 1 no-force no-force unfenced
    said out '^[1-9][0-9]* words are stale'
done
# The simulated subnet routes adaptively on service levels 0 to 7 only.
ROCSHMEM_GDA_SERVICE_LEVEL=8 ordered 0 no-force no-force
unset GDASHMEM_SIM_LINK

# Each PE has 10 QPs, or 4 with one for kernels to each PE.
on 0 bond bond
lines 10 'port 1 of the bond'
lines 10 'port 2 of the bond'
ROCSHMEM_GDA_NUM_QPS_PER_PE=1 on 0 bond bond
lines 4 'port 2 of the bond'
on 0 hashed-bond ''
lines 0 'of the bond'

# The rings of 128 QPs are a whole number of 512 KiB pages.
ROCSHMEM_GDA_NUM_QPS_PER_PE=64 on 0 '' no-page-sizes

# Only a ConnectX-8 does without doorbell records. The simulated one has 64 such QPs.
export ROCSHMEM_DEBUG_LEVEL=info
on 0 connectx-8 ''
lines 1 ' 8 of 8 QPs need no doorbell record'
lines 2 'need no doorbell record'
ROCSHMEM_GDA_DOORBELL_RECORD=on on 0 connectx-8 connectx-8
lines 2 ' 0 of 8 QPs need no doorbell record'
ROCSHMEM_GDA_NUM_QPS_PER_PE=40 on 0 connectx-8 ''
lines 1 ' 6[24] of 80 QPs need no doorbell record'
unset ROCSHMEM_DEBUG_LEVEL

# Relaxed puts may be routed adaptively, but stay behind a fence. The verbs keep their order.
export ROCSHMEM_RELAXED_ORDERING=on
ordered 2 '' ''
on 1 '' '' puts
said out '^[1-9][0-9]* words are stale'
on 0 '' '' fenced-puts
on 0 '' '' ordered-context
unset ROCSHMEM_RELAXED_ORDERING
on 0 no-force no-force puts
on 1 no-force no-force relaxed-context
on 0 '' '' relaxed-context

# A newer libmlx5 gives uncached pages, also with two registers each.
if [[ -e $build/rdma-core/lib/libmlx5.so.1 ]]; then
    LD_LIBRARY_PATH=$build/rdma-core/lib ROCSHMEM_DEBUG_LEVEL=info on 0 connectx-8 connectx-8
    lines 2 ' 8 of 8 QPs need no doorbell record'
fi
