#!/usr/bin/env bash
# The library has a version, links only libc, and exports just what the installed headers declare.
set -euo pipefail
# shellcheck source=hwtest/packaging/common.bash
source "$(dirname "$0")/common.bash"
library=$(find "$build"/lib* -name libgdashmem.so)

expect 0 readelf -d "$library"
said out 'SONAME.*\[libgdashmem\.so\.[0-9]+\]'
! grep NEEDED "$scratch/out" | grep -vE '\[(lib(c|dl|pthread|rt)\.so|ld)' ||
    fail "the library links more than libc"

exported() { nm -D --defined-only "$1" | awk '{ print $3 }' | sort -u; }

# A declaration is a statement that has this attribute, and its name is what precedes the rest.
declared() {
    (cd "$root/include" && printf '#include <%s>\n' ./*.h rocshmem/rocshmem.h gdashmem/*.h) |
        cc -E -P -I"$root/include" -I"$build/include" - | tr '\n;' ' \n' |
        sed -nE '/visibility\("default"\)/{s/.*visibility\("default"\)\)\)//
            s/__attribute__\(\((noreturn|deprecated)\)\)//g
            s/ *(__attribute__|\(|\[).*//; s/.*[ *]//; p}' | sort -u
}

diff <(declared) <(exported "$library") || fail "the headers (<) and the library (>) differ"
exported "$library" >"$scratch/out"
said out '^rocshmem_init$'
! grep -vE '^(gda_|rocshmem_|p?shmemx?_|p?(_my_pe|_num_pes|start_pes|sh(free|malloc|memalign|realloc))$)' \
    "$scratch/out" || fail "these names belong to no API"
