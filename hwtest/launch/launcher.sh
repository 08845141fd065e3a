#!/usr/bin/env bash
# gdashmem-run and gdashmem-info.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

require_all_gone() {
    local pid
    [[ $(wc -l <"$scratch/out") == "$1" ]] || fail "not $1 processes"
    while read -r pid; do
        [[ ! -e /proc/$pid ]] || fail "process $pid was left behind"
    done <"$scratch/out"
}

expect 0 "$run" -np 3 sh -c 'echo "out $GDASHMEM_PE/$GDASHMEM_N_PES $1"; echo err >&2' sh -n
said out '^out 2/3 -n$'
said err '^err$'

expect 0 "$run" -n 2 sh -c 'echo "$GDASHMEM_PE:$(cat)"' <<<input
said out '^0:input$'
said out '^1:$'

expect 7 "$run" -n 3 sh -c 'trap "" TERM; sleep 50 & echo $!; echo $$
                            case $GDASHMEM_PE in 1) sleep .2; exit 7;; 2) sleep .6; exit 9;; esac; wait'
said err 'PE 1 exited with status 7'
require_all_gone 6

expect 137 "$run" -n 2 sh -c '[ "$GDASHMEM_PE" = 0 ] && exec sleep 50; kill -9 $$'
said err 'PE 1 was killed by signal 9'

expect 143 "$run" -n 2 sh -c 'trap "echo caught; exit" TERM; sleep 50 &
                              [ "$GDASHMEM_PE" = 1 ] && sleep .3 && kill $PPID; wait'
[[ $(grep -c caught "$scratch/out") == 2 ]] || fail "the signal did not reach both PEs"

expect 127 "$run" -n 2 ./absent
said err 'cannot run ./absent'
expect 2 "$run" -n 0 true
expect 2 "$run" -n 2 --sim mlx4 true
said err 'Choose from:.* mlx5'
expect 0 env -u CUDA_MODULE_LOADING "$run" -n 1 --sim mlx5 printenv CUDA_MODULE_LOADING
said out '^EAGER$'
expect 2 "$run" -n 2 --seed 1 true
said err 'is for a simulated NIC. Add --sim'

expect 0 env ROCSHMEM_USE_IB_HCA=absent "$build/bin/gdashmem-info"
said out 'ipc +taken +within a host'
said out 'mlx5 +refused +this host has no mlx5 NIC'
said out '^\* ROCSHMEM_HEAP_SIZE +16M'
expect 0 "$run" -n 1 --sim mlx5 "$build/bin/gdashmem-info"
said out 'mlx5 +taken +for all PEs: mlx5_0 port 1, RoCE'
said out 'ipc +usable +but not in the list'
