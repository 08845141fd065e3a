#!/usr/bin/env bash
# A fault in a running job ends every PE within 5 s, with one message, and without the launcher.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/common.bash"
fault_injection=$build/hwtest/faults/fault_injection-$device
pes=3

# play SCENARIO: with a short timeout on some PE, the 5 s count from its deadline.
play() {
    local took allowed=5000
    expect 0 "${launch[@]}" -n "$pes" "${unaided[@]}" "$fault_injection" "$1" "$side"
    took=$(($(date +%s%3N) - $(sed -n '/^fault at /{s///p;q}' "$scratch/out")))
    if [[ ${ON_PE:-} == *TIMEOUT=1* ]]; then took=$((took - 1000)); fi
    ((took < allowed)) || fail "$1 took $took ms to end"
    echo "ok $1 ${GDASHMEM_SIM_FAULT:-} $side ($took ms)"
}

ends_with() {
    play "$1"
    ended "$pes" '[1-9][0-9]*'
    said_once "$2"
}

misuse() {
    ends_with bad_pe "PE 1: put $where: there is no PE 3. Use 0 to 2"
    ends_with bad_address "PE 1: atomic $where, to PE 0 .*not all symmetric memory"
    ends_with misaligned "PE 1: atomic $where, to PE 0 .*misaligned. Align it to 8"
}

deaths() {
    local gone='PE 1 ended without calling finalize|to PE 1 over '$provider
    ends_with killed_in_transfer "$gone"
    ends_with killed_in_barrier "$gone"
    play no_finalize
    ended 2 1
    said_once "$gone"
}

broken_nic() {
    local at="PE 1: (put|quiet) $where, to PE 0 over $provider queue 0:" fault
    # The host and kernels decode CQEs with the same code, so each error is tested on only one of them.
    local -A causes=([local-length]='local length' [local-protection]='local protection'
        [bad-response]='bad response' [remote-access]='remote access' [retries]='retr')
    [[ $side == host ]] || causes=([local-operation]='local .*operation' [flushed]=flushed
        [remote-invalid]='remote invalid' [remote-operation]='remote operation' [rnr-retries]='retr|not ready')

    for fault in "${!causes[@]}"; do
        GDASHMEM_SIM_FAULT=$fault@1 ends_with put "$at .*(${causes[$fault]})"
    done
    GDASHMEM_SIM_FAULT=remote-access@1 ends_with unpolled_put \
        "PE 1: post $where, to PE 0 over $provider queue 0: remote access"
    ON_PE='1 ROCSHMEM_TIMEOUT=1' GDASHMEM_SIM_FAULT=silence@1 ends_with put \
        "$at timed out after 1 s. The queue completed 0 of [1-9] slots. Check the link"
    # PE 0's time is up first. It waits in finalize, and asks why PE 1 has not come.
    ON_PE='0 ROCSHMEM_TIMEOUT=1' GDASHMEM_SIM_FAULT=silence@1 ends_with put \
        "PE 1 did not come. PE 1's $provider queue 0 to PE 0, .* is stuck after 0 of [1-9] slots"
    # With requests behind the bad one, a flush may hide its cause.
    GDASHMEM_SIM_SEED=1 GDASHMEM_SIM_FAULT=remote-access@2 ends_with burst \
        "$at .*(remote access|flushed: an earlier request.*dmesg)"
}

global_exit() {
    if is_under_mpirun; then
        expect "$2" "${launch[@]}" -n "$pes" "$fault_injection" "$1" "$side"
    else
        play "$1"
        ended "$pes" "$2"
        [[ ! -s $scratch/err ]] || fail "global exit printed an error"
    fi
    [[ $(grep -c '^unflushed words' "$scratch/out") == "$pes" ]] || fail "output was lost"
}

on_each_side() {
    for side in host kernel; do
        where=$([[ $side == host ]] && echo 'on the host' || echo 'in a kernel')
        "$1"
    done
}

with_this_provider() {
    # If ro has both MPI and libfabric, one is tested from the host and the other from kernels.
    if [[ $provider == ro && $side == kernel ]] && has_plugin mpi-openmpi; then launch_with_mpirun; fi
    misuse
    deaths
    ON_PE='0 ROCSHMEM_TIMEOUT=1' ends_with skipped_barrier \
        "PE 0: barrier $where: timed out after 1 s. PE 1 did not come; PE 1 went to .*finalize"
    ON_PE='0 ROCSHMEM_TIMEOUT=1' ends_with skipped_sum \
        "PE 0: collective $where: timed out after 1 s. (PE 1 did not come|Nothing came from PE 1)"
    global_exit global_exit 42
    if is_nic "$provider"; then broken_nic; fi
    [[ $provider != ro ]] || ON_PE='1 ROCSHMEM_TIMEOUT=1' ends_with stopped_peer \
        "PE 1: (put|quiet) $where, to PE 0 over ro queue 0: timed out after 1 s. The queue completed"
}

on_both_sides() { on_each_side with_this_provider; }
for_each_provider on_both_sides

# The faults below are caught before they reach a provider.
launch=("$run")

without_a_provider() {
    ends_with negative_pe "PE 1: atomic $where: there is no PE -1"
    ends_with killed_in_finalize 'PE 1 ended without calling finalize'
    ON_PE='1 ROCSHMEM_TIMEOUT=1' ends_with endless_wait \
        "PE 1: wait $where: timed out after 1 s.*holds 0, and the wait is for >= 7"
    ON_PE='0 ROCSHMEM_TIMEOUT=1' ends_with skipped_malloc "PE 1 did not come; PE 1 waits for a word .*$where"
    global_exit global_exit_0 0
    ends_with before_init 'PE [0-2]: put before init'
    ends_with add_before_init 'PE 1: atomic before init'
    ends_with after_finalize 'PE [0-2]: barrier before init or after finalize'
}

on_each_side without_a_provider
if [[ $device != cpu ]]; then
    expect_failure "$fault_injection" own_launch_before_init kernel
    [[ $(cat "$scratch/out" "$scratch/err" | grep -c 'put: .*before init') == 1 ]] ||
        fail "not one trap that names the put"
fi
side=host
ends_with other_size 'PE 0 allocates 64 bytes .* while PE 1 allocates 128 bytes'
ends_with other_block 'PE 0 frees the block at heap offset 0 while PE 1 frees'
play full_heap
ended "$pes" 0
said_once 'warning: the heap of 16M has no room .* Set ROCSHMEM_HEAP_SIZE=1040M'

# With this many PEs, one waits for a partner that is not the cause, but is waiting too.
pes=11
ON_PE='10 ROCSHMEM_TIMEOUT=1' ends_with skipped_barrier 'PE 10: barrier .* PE 1 did not come'
ON_PE='6 ROCSHMEM_TIMEOUT=1' ends_with skipped_malloc 'PE 6 allocates 64 bytes.* PE 1 did not come; PE 1 waits for a word'

# A quiet must not wait for each of a silent NIC's queues in turn.
pes=8 provider=mlx5
choose_launcher
silent_to_all() {
    ON_PE='1 ROCSHMEM_TIMEOUT=1' GDASHMEM_SIM_FAULT=silence@1 ends_with put_to_all "PE 1: quiet $where, .* timed out"
}
if has_plugin provider-mlx5; then on_each_side silent_to_all; fi
