#!/usr/bin/env bash
# ROCSHMEM_DEBUG_LEVEL=api logs the host's calls, and trace also the steps inside them.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
job=("$run" -n 2 --sim mlx5 "$build/examples/exchange-cpu")

never_said() { ! grep -Eq -- "$1" "$scratch/err" || fail "a line matches: $1"; }

expect 0 env ROCSHMEM_DEBUG_LEVEL=info "${job[@]}"
never_said 'barrier_all'
expect 0 env ROCSHMEM_DEBUG_LEVEL=api "${job[@]}"
for call in 'init\(PE 1 of 2' 'allocate\(.* 16 bytes' 'launch\(exchange' 'barrier_all\(' \
    'g\(0x.*, 8 bytes, PE' 'finalize\('; do
    said err "PE 1: $call"
done
never_said 'WQE|put[_(]' # the puts are a kernel's
expect 0 env ROCSHMEM_DEBUG_LEVEL=trace "${job[@]}"
said err 'PE 1: barrier_all'
said err 'PE 1: +mlx5 registered [0-9]+ bytes'
said err 'PE 1: +WQE 0 to PE 0'
