# shellcheck shell=bash
# shellcheck source=hwtest/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
export ROCSHMEM_DEVICE=$device ROCSHMEM_MAX_WF_BUFFERS=64 ROCSHMEM_MAX_NUM_TEAMS=8
# PEs that pretend to be on different hosts do not divide the one GPU among themselves.
[[ $device == cpu ]] || export ROCSHMEM_STREAM_GROUPS=4

# job PROGRAM HOSTS PES [CASE...]: runs it in configuration.sh, with its output in $scratch.
job() {
    local here=${BASH_SOURCE[0]%/*}

    HOSTS=$2 "$here/../run.sh" "$build" "$1" "$here/configuration.sh" "${@:3}" \
        >"$scratch/out" 2>"$scratch/err" || fail "$*"
    echo "ok $* ($SECONDS s)"
}

# every_nic PES PATTERN: the simulator's report of that many NICs matches.
every_nic() {
    [[ $(grep -Ec "^gdashmem-sim: PE [0-9]+, \w+: $2, [0-9]+ bytes, 0 dropped" "$scratch/err") == "$1" ]] ||
        fail "not $1 NICs had $2, and nothing dropped"
}
