# shellcheck shell=bash
# What the failure scripts share. PROVIDERS narrows the providers that they try.
# shellcheck source=hwtest/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "${BASH_SOURCE[0]}")/../launch/mpirun.sh"

export ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo ROCSHMEM_TIMEOUT=60 ROCSHMEM_MAX_WF_BUFFERS=16

is_nic() { [[ -d $(dirname "${BASH_SOURCE[0]}")/../../sim/$1 ]]; }
has_plugin() { [[ $(find "$build"/lib* -name "$1.so") ]]; }
is_under_mpirun() { [[ ${launch[*]:-} == *--oversubscribe* ]]; }

# mpirun is told to let ranks go without MPI_Finalize, so that it does not end the others itself.
launch_with_mpirun() {
    launch=(env "ROCSHMEM_PROVIDER=$provider" "${openmpi[@]}" --mca orte_allowed_exit_without_sync 1)
}

# Without libfabric, ro runs over Open MPI.
choose_launcher() {
    launch=(env "ROCSHMEM_PROVIDER=$provider" "$run")
    if is_nic "$provider"; then launch+=(--sim "$provider"); fi
    if [[ $provider == ro ]] && ! has_plugin netmod-libfabric; then launch_with_mpirun; fi
}

# in_own_scratch NAME COMMAND...
in_own_scratch() {
    local scratch=$scratch/$1
    mkdir -p "$scratch/tmp"
    TMPDIR=$scratch/tmp "${@:2}"
}

# for_each_provider FUNCTION: calls it with `provider` set, and `launch` as the launcher for that.
# The jobs mostly sleep, so on the cpu device the providers run side by side.
for_each_provider() {
    local built status=0
    local -A jobs=()
    built=$(find "$build"/lib* -name 'provider-*.so' | sed 's/.*provider-\(.*\)\.so/\1/' | sort)
    [[ $built ]] || fail "this build has no provider"
    for provider in ${PROVIDERS:-$built}; do
        choose_launcher
        if [[ $device == cpu ]]; then
            in_own_scratch "$provider" "$1" >"$scratch/$provider.log" 2>&1 &
            jobs[$provider]=$!
        else
            echo "== $provider"
            "$1"
        fi
    done
    for provider in "${!jobs[@]}"; do
        wait "${jobs[$provider]}" || status=1
        echo "== $provider"
        cat "$scratch/$provider.log"
    done
    return "$status"
}

# Hides each PE's exit status from the launcher, which would end the others itself. ON_PE, such as
# "1 NAME=VALUE", sets a variable for one PE.
# shellcheck disable=SC2016,SC2034 # the PEs' own shells expand these
unaided=(sh -c 'pe=${GDASHMEM_PE:-$OMPI_COMM_WORLD_RANK}
                [ "${ON_PE%% *}" = "$pe" ] && export ${ON_PE#* }
                "$@"; echo "PE $pe ended with $?"' sh)

# ended PES STATUS_PATTERN: that many PEs ended so.
ended() {
    [[ $(grep -Ec "^PE [0-9]+ ended with ($2)$" "$scratch/out") == "$1" ]] ||
        fail "not $1 PEs ended with $2: $(cat "$scratch/out")"
}

said_once() {
    local messages
    messages=$(grep -E '^gdashmem(-run)?: ' "$scratch/err") || fail "no message: $1"
    [[ $(wc -l <<<"$messages") == 1 ]] || fail "not one message: $1"
    tr '\n' ' ' <"$scratch/err" | grep -Eq -- "$1" || fail "the message lacks: $1"
}
