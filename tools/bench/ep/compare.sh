#!/usr/bin/env bash
# compare.sh BUILD_DIRECTORY: times expert parallelism beside examples/moe.c and plain copies, with
# 1 PE and with 8 that share one NVIDIA GPU equally. It needs the targets ep-bench and moe-cuda. The
# last step also needs what ../nvshmem/compare.sh needs.
set -euo pipefail

build=$(realpath "${1:?usage: $0 BUILD_DIRECTORY}")
here=$(dirname "$0")
run=(timeout --kill-after=5 "${LIMIT:-300}" "$build/bin/gdashmem-run")
bench=$build/tools/bench/ep/ep-bench
# shellcheck source=scripts/mps.sh
source "$here/../../../scripts/mps.sh"

start_mps "$(mktemp -d)"
export ROCSHMEM_DEVICE=cuda ROCSHMEM_PROVIDER=ipc CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}

"${run[@]}" -n 1 "$build/examples/moe-cuda"
"${run[@]}" -n 1 "$bench" decode
CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=12 "${run[@]}" -n 8 "$bench" prefill_groups=16
PES=8 "$here/../nvshmem/compare.sh" "$build" moe
