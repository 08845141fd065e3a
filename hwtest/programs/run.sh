#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY [DEVICE]: programs in C++, in several libraries, and with bad arguments.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

programs=$build/hwtest/programs
[[ $device == cuda ]] && heap=host || heap=device

expect 0 env ROCSHMEM_HEAP_MEMORY="$heap" ROCSHMEM_STATS=on "$run" -n 3 "$programs/ported-$device"
said out 'PE 2 of 3 is done'
said out 'ipc'
expect 9 env ROCSHMEM_HEAP_MEMORY="$heap" LEAVE_EARLY=1 "$run" -n 2 "$programs/ported-$device"

for options in "-n 2" "-n 2 --sim mlx5"; do
    # shellcheck disable=SC2086 # several words
    expect 0 "$run" $options "$programs/libraries-$device" "$programs/libloaded-$device.so"
    said out 'wrote 2 and 2'
done

if [[ $device == cuda ]]; then
    expect 0 env ROCSHMEM_DEVICE=cuda "$run" -n 2 "$programs/module-loader" \
        "$programs/module-cuda.fatbin"
    said out 'saw 201'
    expect 3 env ROCSHMEM_DEVICE=cuda ROCSHMEM_PROVIDER=ipc "$run" -n 1 "$programs/module-loader" \
        "$programs/module-only-mlx5-cuda.fatbin"
    said err 'the module was compiled with -DGDA_ONLY_PROVIDER=mlx5'
fi

misuse=(env ROCSHMEM_DEVICE=cpu "$run" -n 1 "$programs/misuse-cpu")
for case in count root null overflow; do
    expect_one_message 'collective on the host: a count is negative' "${misuse[@]}" $case
done
for case in invalid member; do
    expect_one_message 'team call on the host: the team is invalid' "${misuse[@]}" $case
done
expect_one_message 'context is invalid, since it was destroyed' "${misuse[@]}" context
expect_one_message 'put on the host.*not all symmetric' "${misuse[@]}" after
expect_one_message 'Destroy each team once' "${misuse[@]}" twice
for case in count root null invalid; do
    ROCSHMEM_ON_ERROR='return' expect 7 "${misuse[@]}" $case
done
echo "ok programs"
