#!/usr/bin/env bash
# programs.sh BUILD_DIRECTORY: source code, arguments and settings that worked with 0.1.0.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"
tests=$build/hwtest/compatibility
accepted=("$run" -n 2 "$tests/accepted-cpu")

expect 0 "$tests/addresses-cpu"
expect 0 "$run" -n 2 "$tests/complex-cpu"
expect 0 "${accepted[@]}" read-only
expect 0 "${accepted[@]}" other-side
expect 0 env SHMEM_SYMMETRIC_HEAP_SIZE=1M "${accepted[@]}" openshmem-heap
expect 0 env ROCSHMEM_ON_ERROR=return "${accepted[@]}" stream-error
expect 0 env ROCSHMEM_STATS=on "$run" -n 2 --sim mlx5 "$tests/accepted-cpu" counters
said out '^PE 0 over mlx5: 1 operations, 800 bytes, [0-9]+ doorbells, 0 waits for room$'

# within MIB COMMAND...: a heap in host memory is a file, so this limit stands for a device's memory.
within() {
    (ulimit -f $(($1 * 1024)) && expect 0 "${@:2}")
}

export ROCSHMEM_HEAP_SIZE=2G
within 2070 "${accepted[@]}" openshmem-heap
within 2900 env ROCSHMEM_MAX_NUM_TEAMS=2000 "${accepted[@]}" last-team
[[ ! -s $scratch/err ]] || fail "a job with many teams drew a warning"

# Only PE 1 lacks the room for the default stream buffers.
# shellcheck disable=SC2016 # each PE's own shell expands it
expect 0 env ROCSHMEM_MAX_NUM_TEAMS=101 "$run" -n 2 \
    bash -c '((GDASHMEM_PE == 0)) || ulimit -f $((2070 * 1024)); exec "$@"' bash \
    "$tests/accepted-cpu" last-team
said err 'the stream buffers do not fit'
