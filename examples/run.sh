#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY [cpu|hip|cuda]: runs every example on every provider, on this host. The
# NICs are simulated, and `mixed` is ipc within two hosts and mlx5 between them. PES, PROVIDERS and
# EXAMPLES choose otherwise.
set -euo pipefail

build=${1:?usage: $0 BUILD_DIRECTORY [cpu|hip|cuda]} device=${2:-cpu} pes=${PES:-3}
root=$(dirname "$0")/..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=hwtest/launch/mpirun.sh
source "$root/hwtest/launch/mpirun.sh"
# shellcheck source=scripts/mps.sh
source "$root/scripts/mps.sh"

if [[ $device != cpu && -e $build/CMakeCache.txt ]]; then
    cmake --build "$build" --parallel "$(nproc)" --target "examples-$device"
fi

export GDASHMEM_SIM_SEED=${SEED:-1} GDASHMEM_SIM_MAX_MESSAGE=65536
declare -A options=([pingpong]="words=5 rounds=200" [halo]="steps=20" [moe]="rounds=4")
export ROCSHMEM_HEAP_SIZE=256M ROCSHMEM_TIMEOUT=${ROCSHMEM_TIMEOUT:-30}
if [[ $device == cpu ]]; then
    options[pingpong]="words=5 rounds=20"
    options[halo]="rows=6 columns=100 steps=8 groups=4 threads=64"
    options[moe]="tokens=9 hidden=136 top=4 experts=20 rounds=3 groups=2 threads=128"
    options[kv_cache]="pages=4 page_words=300"
    ROCSHMEM_HEAP_SIZE=16M
elif [[ $device == cuda ]]; then
    start_mps "$scratch"
    export CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=$((100 / pes))
fi

failed=0
for provider in ${PROVIDERS:-ipc mlx5 bnxt ionic mixed ro}; do
    case $provider in
    ipc) launch=("$build/bin/gdashmem-run") ;;
    mixed) launch=("$build/bin/gdashmem-run" --sim mlx5) ;;
    ro) launch=("${openmpi[@]}") ;;
    *) launch=("$build/bin/gdashmem-run" --sim "$provider") ;;
    esac
    if ! command -v "${launch[0]}" >/dev/null; then
        echo "$provider needs ${launch[0]}. Install or build it, or set PROVIDERS" >&2
        exit 1
    fi
    for example in ${EXAMPLES:-hello exchange pingpong halo moe kv_cache}; do
        start=("${launch[@]}" -n "$pes")
        if [[ $provider == mixed ]]; then
            [[ $example != kv_cache ]] || continue # its worlds are pairs, and so never mixed
            # shellcheck disable=SC2016 # each PE's own shell expands it
            start+=(sh -c 'ROCSHMEM_BOOTSTRAP_HOSTID=$((GDASHMEM_PE % 2)) exec "$@"' sh)
        elif [[ $example == kv_cache ]]; then # it starts its own peers, so ro cannot use MPI
            if [[ $provider == ro && -z $(find "$build"/lib* -name netmod-libfabric.so) ]]; then
                echo "skipped ro: kv_cache needs a build with libfabric"
                continue
            fi
            start=("${launch[@]}" -n 1)
            [[ $provider != ro ]] || start=(env FI_PROVIDER=tcp FI_TCP_IFACE=lo)
            start=(env "CUDA_MPS_PIPE_DIRECTORY=$scratch/none" "${start[@]}") # MPS forbids kills
        fi
        read -ra arguments <<<"${options[$example]:-}"
        if ROCSHMEM_PROVIDER=${provider/mixed/ipc,mlx5} timeout --kill-after=5 60 \
            "${start[@]}" "$build/examples/$example-$device" "${arguments[@]}" \
            >"$scratch/log" 2>&1 </dev/null; then
            echo "ok $provider: $(tail -n 1 "$scratch/log")"
        else
            echo "FAILED $provider: $example"
            head -n 12 "$scratch/log"
            failed=1
        fi
    done
done
exit $failed
