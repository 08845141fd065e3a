#!/usr/bin/env bash
# compare.sh BUILD_DIRECTORY [RUNS]: what the checks in kernels cost, on one NVIDIA GPU. It builds
# gdashmem-perf with and without them, and alternates between the two. Each figure is the best of
# the runs, since a latency depends on where the heap happens to lie in the GPU's cache.
set -euo pipefail

build=$(realpath "${1:?usage: $0 BUILD_DIRECTORY [RUNS]}") runs=${2:-5}
here=$(realpath "$(dirname "$0")") root=$(dirname "$0")/../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=scripts/mps.sh
source "$root/scripts/mps.sh"

library=$(dirname "$(find "$build" -name libgdashmem.so -print -quit)")
compile() {
    nvcc -O3 -std=c++17 -w -arch="${ARCH:-native}" -I"$1/include" -I"$build/include" \
        -x cu "$root"/tools/perf/{main,post,sweeps}.c -L"$library" -lgdashmem -o "$scratch/$2"
}

cp -r "$root/include" "$scratch"
patch --silent --force -p1 -d "$scratch" -i "$here/unchecked.patch"
compile "$root" checked &
compile "$scratch" unchecked
wait $!

export LD_LIBRARY_PATH=$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0} ROCSHMEM_PROVIDER=ipc

# alternate PES ARGUMENT...: adds to each side's rows. The PEs share the GPU equally.
alternate() {
    local pes=$1 run side
    shift
    for ((run = 0; run < runs; run++)); do
        for side in checked unchecked; do
            CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=$((100 / pes)) timeout --kill-after=5 60 \
                "$build/bin/gdashmem-run" -n "$pes" "$scratch/$side" --csv --max-size 4K "$@" |
                tail -n +2 >>"$scratch/$side.csv"
        done
    done
}

alternate 1 post
start_mps "$scratch"
alternate 2 latency atomics collectives
alternate 8 collectives

# Both kinds of row have four cells that name them, and then a time or a rate.
awk -F , '
    FNR == 1 { side++ }
    {
        row = $1 " " $2 " " $3 " " $4
        speed = $6 == "us" ? 1 / $5 : $5
        if (side == 1 && !((row, 1) in best))
            rows[++count] = row
        if (speed > best[row, side] + 0) {
            best[row, side] = speed
            figure[row, side] = $5 ($6 == "us" ? " us" : " M/s")
        }
    }
    END {
        printf "%-32s %14s %14s %10s\n", "test", "checked", "unchecked", "speed lost"
        for (i = 1; i <= count; i++)
            printf "%-32s %14s %14s %9.1f%%\n", rows[i], figure[rows[i], 1], figure[rows[i], 2],
                100 - 100 * best[rows[i], 1] / best[rows[i], 2]
    }' "$scratch/checked.csv" "$scratch/unchecked.csv"
