#!/usr/bin/env bash
# NIC bring-up on simulated hosts that are awkward or broken, for each vendor.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
victim=$build/hwtest/faults/victim-$device
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/../launch/mpirun.sh"
export ROCSHMEM_MAX_WF_BUFFERS=16

# Three PEs, each a host of its own if $APART is set. $ODD holds variables for PE 1 alone.
job() {
    job=("$run" -n 3 --sim "$1" sh -c '[ "$GDASHMEM_PE" = 1 ] || ODD=
         exec env ROCSHMEM_BOOTSTRAP_HOSTID="${APART:+$GDASHMEM_PE}" $ODD "$0" healthy' "$victim")
}

works() {
    expect 0 env ROCSHMEM_DEBUG_LEVEL=info GDASHMEM_SIM_SHOW_PATHS=1 "$@" "${job[@]}"
    echo "ok $nic $*"
}

# takes NUMBER...: the device that each PE took.
takes() {
    local pe=0 number

    for number; do said err "PE $((pe++)): ${nic}[a-z_]*$number port 1, "; done
}

# every_path PATTERN: it holds for the context of every queue.
every_path() {
    said err 'queue 0x.*: MTU'
    if grep 'queue 0x.*: MTU' "$scratch/err" | grep -Evq -- "$1"; then fail "a path lacks: $1"; fi
}

# refused PATTERN VARIABLE...: with those on PE 1, the provider fails if it is forced.
refused() {
    expect_one_message "$nic: .*$1" env ODD="${*:2}" "${job[@]}"
}

# The same, and auto falls back on all PEs with one warning. Each step of bring-up has such a case.
falls_back() {
    local pattern=$1
    refused "$@"
    shift
    expect 0 env ODD="$*" APART=1 ROCSHMEM_PROVIDER=auto "${job[@]}"
    [[ $(grep -c '^gdashmem: ' "$scratch/err") == 1 ]] || fail "not one warning: $*"
    said err 'falling back to the ro provider'
    said err "$nic: .*$pattern"
}

choice() {
    local name=${names[$nic]}

    works GDASHMEM_SIM_NICS=foreign,down,no-address,slow,up
    takes 3 3 3
    said err "${name}0 port 1 is down"
    works GDASHMEM_SIM_NICS=up,up
    takes 0 1 0
    works GDASHMEM_SIM_NICS=up,up,slow ROCSHMEM_USE_IB_HCA="${name^^}2:1" ROCSHMEM_HCA_LIST="${name}0"
    takes 2 2 2
    works GDASHMEM_SIM_NICS=up,up,up,up ROCSHMEM_HCA_LIST="${name}3, ${name}1,${name}0:2"
    takes 1 3 1
    works GDASHMEM_SIM_NICS=up,up,up,up ROCSHMEM_HCA_LIST="^${name}0,${name}1:1,${name}2:2,${name}30"
    takes 2 3 2
    [[ $(grep -c 'warning: .* matches no device' "$scratch/err") == 1 ]] || fail "not one warning"
    said err "${name}30 in ROCSHMEM_HCA_LIST matches no device"
    for list in "^=${name}0,${name}1" "^${name}0,^${name}1" "=${name}2:1:0" "$nic,^${name}0,${name}1::0"; do
        works GDASHMEM_SIM_NICS=up,up,up ROCSHMEM_HCA_LIST="$list"
        takes 2 2 2
    done
    refused "that ROCSHMEM_HCA_LIST==$nic allows" "ROCSHMEM_HCA_LIST==$nic"
}

paths() {
    works ODD=ROCSHMEM_GDA_GID_INDEX=Auto
    every_path 'MTU 4096, GID index 3, traffic class 0, service level 0'
    works ROCSHMEM_GDA_TRAFFIC_CLASS=104 ROCSHMEM_GDA_SERVICE_LEVEL=3 ROCSHMEM_GDA_GID_INDEX=0x5
    every_path 'GID index 5, traffic class 104, service level 3'
    works GDASHMEM_SIM_LINK=roce-ipv6
    every_path 'GID index 5,'
    # PE 1 would refuse a larger MTU than its own. Its peers use its MTU for it, and for it alone.
    works ODD=GDASHMEM_SIM_MTU=1024
    [[ $(grep -c 'queue 0x.*: MTU 1024' "$scratch/err") == 25 ]] || fail "not 5 of 9 pairs at 1024"
    [[ $(grep -c 'queue 0x.*: MTU 4096' "$scratch/err") == 20 ]] || fail "not 4 of 9 pairs at 4096"
}

refusals() {
    falls_back 'port 1 is down. Check the cable' GDASHMEM_SIM_NICS=down,down
    falls_back "no $nic NIC \(RDMA devices: efa_0\). Check" GDASHMEM_SIM_NICS=foreign
    refused 'that ROCSHMEM_USE_IB_HCA=absent allows' ROCSHMEM_USE_IB_HCA=absent
    refused 'cannot be opened.*Check the permissions' GDASHMEM_SIM_DENY=open
    falls_back 'cannot register .* memory .*\. (Raise .ulimit -l.|Use Linux)' GDASHMEM_SIM_DENY=pinning
    falls_back '((no doorbell page|no protection domain).*Run fewer|ionic_0 cannot be opened)' \
        GDASHMEM_SIM_DENY=doorbell
    falls_back 'another kind of address. Give both' GDASHMEM_SIM_LINK=roce-ipv6
    refused 'another kind of address. Give both' GDASHMEM_SIM_NICS=no-address
    refused 'no GID at ROCSHMEM_GDA_GID_INDEX=7. Unset it' ROCSHMEM_GDA_GID_INDEX=7
    refused 'no GID at ROCSHMEM_GDA_GID_INDEX=3x' ROCSHMEM_GDA_GID_INDEX=3x
    refused 'only 8 priorities. Set' ROCSHMEM_GDA_SERVICE_LEVEL=8
}

declare -A names=([mlx5]=mlx5_ [bnxt]=bnxt_re [ionic]=ionic_)
for nic in mlx5 bnxt ionic; do
    job "$nic"
    choice
    paths
    refusals
done

nic=mlx5
job mlx5
falls_back 'cannot be opened with DEVX.*UCTX_EN' GDASHMEM_SIM_DENY=devx
refused 'different fabrics.*ROCSHMEM_HCA_LIST' GDASHMEM_SIM_LINK=infiniband
works GDASHMEM_SIM_LINK=infiniband ROCSHMEM_GDA_TRAFFIC_CLASS=105 ROCSHMEM_GDA_SERVICE_LEVEL=12
every_path 'traffic class 105, service level 12'
