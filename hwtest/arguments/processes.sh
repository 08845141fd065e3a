#!/usr/bin/env bash
# Mistakes that end a job, and processes that start with closed streams or tight limits.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"
mistakes=$build/hwtest/arguments/mistakes
export ROCSHMEM_PROVIDER=ipc

for case in put-stride get-stride strided-count alltoalls alltoall64 collect to_all; do
    expect_one_message 'do not lie in memory' "$mistakes" $case
done
for argument in fetch word pSync ctx provided; do
    expect_one_message "a null pointer as .$argument" "$mistakes" $argument
done
for case in context context-quiet context-of-team; do
    expect_one_message 'context that was destroyed' "$mistakes" $case
done
expect 0 "$run" -n 2 "$mistakes" split
expect 0 "$run" -n 3 "$mistakes" align

# shellcheck disable=SC2016 # the inner shell expands it
closed=(sh -c 'exec "$@" <&- >&- 2>&-' sh)
expect 0 "${closed[@]}" "$mistakes" closed
expect 0 "${closed[@]}" "$run" -n 2 "$mistakes" closed
expect 0 env ROCSHMEM_PROVIDER=mlx5 "${closed[@]}" "$run" -n 2 --sim mlx5 "$mistakes" closed

# under OPTION VALUE: two PEs with that ulimit.
under() {
    # shellcheck disable=SC2016 # the inner shell expands it
    expect_one_message "ulimit $1" "$run" -n 2 bash -c 'ulimit $1 $2; exec "$0"' "$mistakes" "$@"
}
under -f 1000
for files in 6 7 8 9 10; do under -n $files; done
# A sanitizer reserves terabytes of addresses.
if ! grep -q __asan_init "$mistakes"; then
    ROCSHMEM_HEAP_SIZE=1G under -v 800000  # too little for its own heap
    ROCSHMEM_HEAP_SIZE=1G under -v 1800000 # and for its peer's
fi
expect 3 env SMA_SYMMETRIC_SIZE=4k "$mistakes"
said err 'Set SMA_SYMMETRIC_SIZE='

# With and without a build ID.
for id in sha1 none; do
    for pe in 0 1; do
        [[ $pe == 0 ]] && layout=-USWAPPED || layout=-DSWAPPED
        expect 0 "$build/bin/gdashmem-cc" "$layout" -Wl,--build-id=$id \
            "$here/mistakes.c" -o "$scratch/pe$pe"
    done
    # shellcheck disable=SC2016 # each PE's shell expands it
    expect 0 "$run" -n 2 sh -c 'exec "$0$GDASHMEM_PE"' "$scratch/pe"
    said err 'the executable of PE 1 differs'
    expect 0 "$run" -n 2 "$scratch/pe1"
    [[ ! -s $scratch/err ]] || fail "a warning about equal executables"
done
echo "ok processes"
