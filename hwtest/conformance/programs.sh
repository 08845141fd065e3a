#!/usr/bin/env bash
# Whole OpenSHMEM programs: the wrappers, profiling, the SHMEM_ settings, and mistakes.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"
program=$scratch/program

expect 0 "$build/bin/gdashmem-c++" -Wall -Werror -x c++ "$here/program.c" -o "$program"
expect 0 "$run" -n 2 "$program"
said out '^PE 0 got 11 after 1 barrier, and has 3M$'

expect 0 "$build/bin/gdashmem-cc" -std=gnu89 -Wall -Werror -c "$here/program.c" -o "$program.o"
expect 0 "$build/bin/gdashmem-cc" -no-pie -Wl,-z,norelro "$program.o" -o "$program"
expect 0 "$run" -n 2 "$program" again
said out '^PE 1 got 10 after 1 barrier'
expect 0 "$build/bin/gdashmem-cc" -v
expect 0 env GDASHMEM_CC='other -O1' "$build/bin/gdashmem-cc" --showme a.c
said out '^other -O1 a.c -I.* -lgdashmem$'

# gcc's AddressSanitizer accepts the preloaded simulator.
expect 0 "$build/bin/gdashmem-cc" -fsanitize=address "$here/program.c" -o "$program.asan"
expect 0 env -u ASAN_OPTIONS "$run" -n 2 --sim mlx5 "$program.asan"
said out '^PE 1 got 10'

# What programs for other implementations take for granted, by OpenSHMEM's names for the commands.
commands=$(find "$build"/lib* -name oshrun -printf %h)
strict=(-Wall -Wextra -Wpedantic -Werror)
expect 0 "$commands/oshcc" -std=c11 "${strict[@]}" "$here/idioms.c" -o "$program.idioms"
expect 0 "$commands/oshrun" -np 2 "$program.idioms"
expect 0 "$commands/oshc++" -std=c++11 "${strict[@]}" -x c++ "$here/idioms.c" -o "$program.idioms"
expect 0 "$commands/oshrun" -np 2 "$program.idioms"

# Each routine has its profiling name, and both are declared and defined.
declared() { "$build/bin/gdashmem-cc" -E -P "$here/program.c" | grep -oE '\bp?shmem_[a-z0-9_]+\(' | tr -d '('; }
defined() { nm -D --defined-only "$build"/lib*/libgdashmem.so | grep -oE '\bp?shmem_[a-z0-9_]+$'; }
diff <(declared | sort -u) <(defined | sort -u) || fail "the header and the library differ"

# A GPU that is asked for, and absent or not, plays no part.
expect 0 env ROCSHMEM_DEVICE=hip SHMEM_VERSION=1 SMA_SYMMETRIC_SIZE=.5m "$run" -n 2 "$program"
said out '^gdashmem .*, OpenSHMEM 1.5$'
said out 'lacks 3M'
expect 0 env SHMEM_INFO=1 SHMEM_DEBUG=1 SHMEM_SYMMETRIC_SIZE=3Mx SMA_SYMMETRIC_SIZE=1 "$run" -n 2 "$program"
said out 'SHMEM_SYMMETRIC_SIZE .* 3M$'
said out 'has 3M'
said err 'on the cpu device'
expect 0 env SHMEM_SYMMETRIC_SIZE= "$run" -n 2 "$program"
said out 'has 3M'
expect 0 env SHMEM_INFO=0 SHMEM_DEBUG=' Off' SHMEM_VERSION= SHMEM_SYMMETRIC_SIZE=' 2 MiB ' "$run" -n 2 "$program"
[[ $(grep -c 'lacks 3M' "$scratch/out") == 2 && $(wc -l <"$scratch/out") == 2 ]] || fail "a setting was misread"
! grep -q 'on the cpu device' "$scratch/err" || fail "SHMEM_DEBUG=Off turned it on"
expect 0 env -u ROCSHMEM_HEAP_SIZE SHMEM_SYMMETRIC_HEAP_SIZE=2M SHMEM_SYMETRIC_SIZE=8M "$run" -n 2 "$program"
said out 'lacks 3M'
said err 'SHMEM_SYMETRIC_SIZE is not a setting.* Did you mean SHMEM_SYMMETRIC_SIZE'
for size in lots -1 5x 1e30; do
    expect_one_message 'SHMEM_SYMMETRIC_SIZE is' env SHMEM_SYMMETRIC_SIZE=$size "$run" -n 2 "$program"
done

expect 7 "$run" -n 3 "$program" exit
expect_one_message 'Call shmem_init first' "$run" -n 2 "$program" early
expect_one_message 'symmetric' "$run" -n 2 "$program" stack
expect_one_message 'symmetric' "$run" -n 2 "$program" overflow
expect_one_message 'PE 2' "$run" -n 2 "$program" pe
expect_one_message 'SHMEM_CTX_INVALID' "$run" -n 2 "$program" context
expect_one_message 'the default context' "$run" -n 2 "$program" destroy
expect_one_message 'does not hold' "$run" -n 2 "$program" lock
expect_one_message 'include the caller' "$run" -n 2 "$program" set
