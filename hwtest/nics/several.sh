#!/usr/bin/env bash
# Several NICs for each PE: which are taken, what each carries, and the order between them.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/../launch/mpirun.sh"
export ROCSHMEM_DEVICE=cpu ROCSHMEM_HEAP_SIZE=128M ROCSHMEM_MAX_WF_BUFFERS=16
export GDASHMEM_SIM_NICS=up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=2 GDASHMEM_SIM_SHOW_TRAFFIC=1
several=$build/hwtest/nics/several-cpu

# job STATUS NIC PES CASE...: $ODD holds variables for PE 1 alone. Each PE is a host, if $APART is set.
job() {
    expect "$1" "$run" -n "$3" --sim "$2" --seed "${SEED:-$3}" sh -c '[ "$GDASHMEM_PE" = 1 ] || ODD=
        exec env ROCSHMEM_BOOTSTRAP_HOSTID="${APART:+$GDASHMEM_PE}" $ODD "$@"' sh "$several" "${@:4}"
}

# shares NICS LEAST MOST: PE 0 has sent megabytes, and each of its NICs that many percent of them.
shares() {
    awk -v nics="$1" -v least="$2" -v most="$3" '
        /^gdashmem-sim: PE 0, .* bytes/ { bytes[++seen] = $9; total += $9 }
        END {
            for (i in bytes) uneven += bytes[i] * 100 < least * total || bytes[i] * 100 > most * total
            exit seen != nics || total < 2e6 || uneven
        }' "$scratch/err" || fail "not $2 to $3% on each of $1 NICs"
}

# uses PE NUMBER...: the mlx5 devices that are its NICs, in order.
uses() {
    local pe=$1 nic=0 number
    shift
    [[ $(grep -c "^gdashmem-sim: PE $pe, " "$scratch/err") == "$#" ]] || fail "PE $pe has not $# NICs"
    for number; do
        said err "PE $pe: mlx5_$number port 1, .*; (NIC $((nic++)) of the best $#|the best) of"
    done
}

chooses() {
    ROCSHMEM_DEBUG_LEVEL=info job 0 mlx5 3 get
}

no_warning() {
    ! grep -q warning: "$scratch/err" || fail "there was a warning"
}

for nic in mlx5 bnxt ionic; do
    job 0 "$nic" 2 flags_follow_data host_completes_kernels
    job 0 "$nic" 3 atomics_meet
    job 0 "$nic" 2 put_signal
    shares 2 40 60
    echo "ok $nic"
done
ROCSHMEM_PROVIDER=ipc,mlx5 APART=1 job 0 mlx5 2 flags_follow_data host_completes_kernels atomics_meet
ROCSHMEM_PROVIDER=ipc,bnxt ODD=ROCSHMEM_BOOTSTRAP_HOSTID=other job 0 bnxt 3 fence_precedes_loads \
    atomics_meet

for call in put get list allreduce alltoall_in_kernel broadcast_on_host; do
    job 0 mlx5 3 "$call"
    shares 2 40 60
    echo "ok $call"
done
GDASHMEM_SIM_NICS=up,up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=3 job 0 mlx5 2 put allreduce atomics_meet
shares 3 28 38

# A wait flushes each NIC, by a write of 8 bytes from memory.
expect 0 env ROCSHMEM_GDA_FLUSH=on "$run" -n 1 --sim mlx5 --trace "$scratch/trace" \
    "$build/examples/exchange-cpu"
[[ $(grep 'RDMA write.*"bytes":8,.*"inline":false' "$scratch/trace" | grep -o '"queue":"[^"]*"' |
    sort | uniq -c | awk '{ print $1 }' | uniq -c | awk '{ print $1 }') == 2 ]] ||
    fail "the flushes did not take two queues alike"

# Messages and counters name the NIC. No signal announces what a NIC has lost.
# PE 1 starts with its second device.
faulty='GDASHMEM_SIM_FAULT=retries GDASHMEM_SIM_FAULTY_NIC=0'
ODD=$faulty job 1 mlx5 2 lost_stripe
said err 'PE 1: .* to PE 0 over mlx5 queue 1 \(mlx5_0\): '
ROCSHMEM_ON_ERROR=return ODD=$faulty job 0 mlx5 2 lost_stripe
ROCSHMEM_ON_ERROR=return ODD=$faulty job 0 mlx5 2 lost_pieces
ROCSHMEM_STATS=on job 0 mlx5 2 counted_put
said out 'PE 0 over mlx5 \(mlx5_1\): 1 operations, 10[0-9]{5} bytes'
echo "ok faults"

# PEs that share equally near NICs take them in turn. Those of another kind are left out.
GDASHMEM_SIM_NICS=up,down,up,no-address,up,slow,up chooses
uses 0 0 2
uses 1 4 6
uses 2 2 4
no_warning
GDASHMEM_SIM_NICS=slow,no-address,up chooses
uses 1 2 0

# Unequal counts.
GDASHMEM_SIM_NICS=up,up,up ROCSHMEM_GDA_NUM_NICS_PER_PE=3 ODD=GDASHMEM_SIM_NICS=up,down,up chooses
uses 0 0 1
uses 1 2 0
said err 'warning: each PE uses 2 NICs and not 3, since PE 1 has no more'
ODD=ROCSHMEM_GDA_NUM_NICS_PER_PE=0 chooses
uses 0 0
said err 'warning: each PE uses 1 NIC and not 2, since PE 1'
ROCSHMEM_GDA_NUM_QPS_PER_PE=1 chooses
uses 0 0
said err 'warning: each PE uses 1 of the 2 NICs asked for.*Raise ROCSHMEM_GDA_NUM_QPS_PER_PE'

# rocSHMEM's settings.
GDASHMEM_SIM_NICS=up,up,up,up ROCSHMEM_GDA_NUM_NICS_PER_PE='' ROCSHMEM_HCA_LIST=mlx5_0 \
    ROCSHMEM_GDA_NET_FORCE_MERGE=' mlx5_3 , mlx5_1;mlx5_0,mlx5_2;' chooses
uses 0 3 1
uses 1 0 2
uses 2 3 1
no_warning
ROCSHMEM_GDA_NUM_NICS_PER_PE='' ROCSHMEM_GDA_NET_FORCE_MERGE=mlx5_0,mlx5_1 ROCSHMEM_USE_IB_HCA=mlx5_1 \
    chooses
uses 0 1
# These NICs have no place on the PCIe bus, so they count as far.
ROCSHMEM_GDA_NUM_NICS_PER_PE='' ROCSHMEM_GDA_MERGE_NICS=1 ROCSHMEM_GDA_NET_MERGE_LEVEL=SYS chooses
uses 0 0 1
ROCSHMEM_GDA_NUM_NICS_PER_PE='' ROCSHMEM_GDA_MERGE_NICS=1 chooses
uses 0 0
echo "ok choices"

# A provider without NICs of its own is opened once, also where it stands in for one that has several.
ROCSHMEM_PROVIDER=mlx5,ro ROCSHMEM_STATS=on ODD=GDASHMEM_SIM_DENY=pinning \
    job 0 mlx5 2 counted_put atomics_meet
[[ $(grep -c '^PE 0 over ro: ' "$scratch/out") == 1 ]] || fail "ro has not one transport"

expect 0 "$run" -n 1 --sim bnxt "$build/bin/gdashmem-info"
grep -A4 '^NICs of bnxt' "$scratch/out" | tr -s ' \n' ' ' | grep -Eq \
    " 0 bnxt_re0 .* queues 0, 2; the host's queue; all atomics 1 bnxt_re1 .* queues 1, 3 $" ||
    fail "gdashmem-info shows no map"
expect 1 env GDASHMEM_SIM_FAULT=retries GDASHMEM_SIM_FAULTY_NIC=1 "$run" -n 1 --sim mlx5 \
    "$build/bin/gdashmem-info" --check
said out 'FAILED .* from a kernel: read: .* queue 1 \(mlx5_1\)'
