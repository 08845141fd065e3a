#!/usr/bin/env bash
# compare.sh BUILD_DIRECTORY [PES...]: times the collectives on a stream, copies of the same sizes,
# and PyTorch's symmetric-memory all-reduce, on this host's NVIDIA GPUs. It needs the target
# streambench-cuda, and a python3 with torch. A cell is "launched one by one / replayed as a graph",
# in microseconds, and the sizes grow by 4 up to 64 MiB.
set -euo pipefail

build=${1:?usage: $0 BUILD_DIRECTORY [PES...]}
shift
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# shellcheck source=scripts/mps.sh
source "$here/../../../scripts/mps.sh"

start_mps "$scratch"
nvidia-smi --query-gpu=name --format=csv,noheader | tee "$scratch/gpus"
gpus=$(wc -l <"$scratch/gpus")
for pes in "${@:-2}"; do
    # gdashmem divides a GPU among its PEs. PyTorch's ranks need MPS to, or they can block each other.
    share=$((100 / ((pes + gpus - 1) / gpus)))
    run=(timeout --kill-after=5 "${LIMIT:-300}" "$build/bin/gdashmem-run" -n "$pes")
    {
        "${run[@]}" "$build/tools/bench/streams/streambench-cuda"
        CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=$share \
            "${run[@]}" python3 "$here/torch_allreduce.py" "$scratch/store$pes"
    } | awk -F , '
        $1 == "name" { next }
        $1 != name { printf "\n%d PEs, %-36s from %5d KiB:", $2, $1, $3 / 1024; name = $1 }
        { printf " %s/%s", $4, $5 }
        END { print "" }'
done
