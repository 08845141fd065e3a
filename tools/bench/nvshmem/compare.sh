#!/usr/bin/env bash
# compare.sh BUILD_DIRECTORY [OPTIONS...]: times examples/moe.c over ipc beside the same source on
# NVSHMEM, with PES (8) PEs that share one NVIDIA GPU equally. Each OPTIONS, such as "groups=16
# threads=512", gives a row: the median of RUNS (3) runs that alternate between the two.
# It needs Open MPI and NVSHMEM_HOME.
set -euo pipefail

build=$(realpath "${1:?usage: $0 BUILD_DIRECTORY [OPTIONS...]}") pes=${PES:-8} runs=${RUNS:-3}
shift
(($#)) || set -- "groups=128 threads=256"
here=$(dirname "$0") root=$(dirname "$0")/../../..
nvshmem=${NVSHMEM_HOME:?set it to the folder that holds the include and lib of NVSHMEM}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=hwtest/launch/mpirun.sh
source "$root/hwtest/launch/mpirun.sh"
# shellcheck source=scripts/mps.sh
source "$root/scripts/mps.sh"

library=$(dirname "$(find "$build" -name libgdashmem.so -print -quit)")
nvcc -O3 -DNDEBUG -std=c++17 -arch="${ARCH:-native}" -rdc=true -I"$here" -I"$root/include" \
    -I"$build/include" -I"$nvshmem/include" -x cu "$root/examples/moe.c" -o "$scratch/moe-nvshmem" \
    -L"$library" -lgdashmem -L"$nvshmem/lib" -lnvshmem_device -l:libnvshmem_host.so.3

start_mps "$scratch"
export LD_LIBRARY_PATH=$library:$nvshmem/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=$((100 / pes)) CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}
export NVSHMEM_BOOTSTRAP=MPI NVSHMEM_REMOTE_TRANSPORT=none ROCSHMEM_PROVIDER=ipc ROCSHMEM_TIMEOUT=20

# measure PROGRAM OPTION...: microseconds a round. A run with a wrong result gives no figure.
measure() {
    timeout --kill-after=5 40 "${openmpi[@]}" -n "$pes" "$@" </dev/null |
        sed -n 's/.*correct, \(.*\) us a round/\1/p' | grep .
}

# summary FILE: the median, and the range.
summary() {
    sort -g "$1" | awk '{ us[NR] = $1 } END { print us[int(NR / 2) + 1] " (" us[1] " to " us[NR] ")" }'
}

echo "$pes PEs on $(nvidia-smi --query-gpu=name --format=csv,noheader | head -n 1), us a round"
for options in "$@"; do
    read -ra arguments <<<"$options"
    rm -f "$scratch"/{ours,theirs}
    for ((run = 0; run < runs; run++)); do
        measure "$build/examples/moe-cuda" "${arguments[@]}" >>"$scratch/ours"
        measure "$scratch/moe-nvshmem" "${arguments[@]}" >>"$scratch/theirs"
    done
    echo "$options: gdashmem $(summary "$scratch/ours"), NVSHMEM $(summary "$scratch/theirs")"
done
