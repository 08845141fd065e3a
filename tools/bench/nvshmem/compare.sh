#!/usr/bin/env bash
# Times gdashmem beside NVSHMEM, with PES (2) PEs that share one NVIDIA GPU equally. It needs Open
# MPI, the programs of build.sh, and the targets bench-cuda and moe-cuda.
#
#   compare.sh BUILD_DIRECTORY bench [--quick] [PATTERN]   the benchmark's rows
#   compare.sh BUILD_DIRECTORY moe [OPTION...]             examples/moe.c
#
# gdashmem runs with its default ordering and with the relaxed one, which is what NVSHMEM promises.
# Times are in microseconds: the median of RUNS (1) runs, in which the three take turns.
set -euo pipefail

usage="usage: $0 BUILD_DIRECTORY bench|moe [ARGUMENT...]"
build=$(realpath "${1:?$usage}") program=${2:?$usage} pes=${PES:-2}
shift 2
case $program in
bench) ours=$build/tools/bench/shmem/bench-cuda ;;
moe) ours=$build/examples/moe-cuda ;;
*) echo "$usage" >&2 && exit 2 ;;
esac
root=$(dirname "$0")/../../..
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=hwtest/launch/mpirun.sh
source "$root/hwtest/launch/mpirun.sh"
# shellcheck source=scripts/mps.sh
source "$root/scripts/mps.sh"

start_mps "$scratch"
export CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=$((100 / pes)) CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}
export NVSHMEM_BOOTSTRAP=MPI NVSHMEM_REMOTE_TRANSPORT=none ROCSHMEM_PROVIDER=ipc ROCSHMEM_TIMEOUT=20

# measure COLUMN COMMAND...: adds COLUMN,NAME,BYTES,PES,MICROSECONDS,REGISTERS for each row.
measure() {
    timeout --kill-after=5 "${LIMIT:-300}" "${openmpi[@]}" -n "$pes" "${@:2}" </dev/null |
        sed -n -e "s/^moe.*correct, \(.*\) us a round/$1,moe,0,$pes,\1,0/p" \
            -e "s|^[a-z]*/.*|$1,&|p" >>"$scratch/rows" || status=1
}

status=0
for ((run = 0; run < ${RUNS:-1}; run++)); do
    ROCSHMEM_RELAXED_ORDERING=off measure ordered "$ours" "$@"
    ROCSHMEM_RELAXED_ORDERING=on measure relaxed "$ours" "$@"
    measure nvshmem "$build/nvshmem/$program" "$@"
done
echo "$pes PEs on $(nvidia-smi --query-gpu=name --format=csv,noheader | head -n 1)"
awk -F , -f "$(dirname "$0")/table.awk" "$scratch/rows"
exit "$status"
