#!/usr/bin/env bash
# An installed tree works from another place, through pkg-config.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

expect 0 cmake --install "$build" --prefix "$scratch/first"
mv "$scratch/first" "$scratch/moved"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/moved" -name gdashmem.pc)")
export PKG_CONFIG_PATH
read -ra flags < <(pkg-config --cflags --libs gdashmem)
expect 0 cc -std=c11 -Wall -Wextra -Werror "$(dirname "$0")/../../examples/exchange.c" "${flags[@]}" \
    -Wl,-rpath,"$(pkg-config --variable=libdir gdashmem)" -o "$scratch/exchange"
expect 0 "$scratch/moved/bin/gdashmem-run" -n 2 --sim mlx5 "$scratch/exchange"
said out 'over mlx5: every word arrived'

ldd "$scratch/moved"/lib*/libgdashmem.so >"$scratch/out"
! grep -E 'verbs|mlx5|cuda|hip|mpi' "$scratch/out" || fail "the library links more than libc"
