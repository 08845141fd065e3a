#!/usr/bin/env bash
# Each launcher with each provider: forks, late destructors, exit handlers and exit statuses.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/../faults/common.bash"
endings=$build/hwtest/launch/endings-cpu
launchers=(own openmpi mpich pmix)

# start LAUNCHER: sets `job` to a command that starts 2 PEs on this provider.
start() {
    local simulator=()
    if is_nic "$provider"; then
        # UCX's hook on mmap would bypass the simulator's.
        simulator=(UCX_MEM_EVENTS=no "LD_PRELOAD=$(find "$build"/lib* -name sim.so)" "GDASHMEM_SIM=$provider"
            "GDASHMEM_SIM_DIR=$(mktemp -dp "$scratch")")
    fi
    case $1 in
    own) job=("${launch[@]}" -n 2 env) ;;
    openmpi) job=("${openmpi[@]}" -n 2 env) ;;
    mpich) job=("${mpich[@]}" -n 2 env) ;;
    # Without the variable that identifies it, Open MPI's mpirun is a plain PMIx launcher.
    pmix) job=("${openmpi[@]}" --mca orte_abort_on_non_zero_status 0 -n 2 env -u OMPI_COMM_WORLD_RANK) ;;
    esac
    [[ $1 == own ]] || job+=("${simulator[@]}" "ROCSHMEM_PROVIDER=$provider")
}

with_each_launcher() {
    for launcher in "${launchers[@]}"; do
        start "$launcher"
        expect "$([[ $launcher == pmix ]] && echo 0 || echo 3)" "${job[@]}" "$endings" whole_life
        said out "^PE 1 used $provider$"
        said out '^results$'
        said err 'barrier in a forked child, which is no PE'
        said err "child of a PE cannot take its parent's place"
        [[ $(grep -c '^gdashmem: ' "$scratch/err") == 3 ]] || fail "not 3 messages, all from children"
        start "$launcher"
        expect 0 "${job[@]}" "$endings" handler_releases
        echo "ok $launcher"
    done
    is_under_mpirun && return
    expect 0 env ROCSHMEM_ON_ERROR=return "${launch[@]}" -n 2 "${unaided[@]}" "$endings" die_before_child
    ended 1 0
}

for_each_provider with_each_launcher

provider=ipc
choose_launcher
for launcher in "${launchers[@]}"; do
    start "$launcher"
    expect 0 "${job[@]}" "$endings" implicit_finalize
    [[ $launcher != pmix ]] || continue
    expect_failure "${job[@]}" "$endings" fail_before_second_init
    said err 'exited (without reaching init|with status 3)'
done
start openmpi
expect 0 "${job[@]}" "$endings" handler_waits
