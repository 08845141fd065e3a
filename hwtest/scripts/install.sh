#!/usr/bin/env bash
# An installed tree works from another place, through pkg-config and both CMake packages.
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

mkdir "$scratch/user"
cat >"$scratch/user/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user C)
find_package(gdashmem 0.1 REQUIRED)
find_package(rocshmem REQUIRED)
add_executable(hello "$(realpath "$(dirname "$0")/../../examples/hello.c")")
target_link_libraries(hello roc::rocshmem)
END
expect 0 cmake -G Ninja -S "$scratch/user" -B "$scratch/user/build" -DCMAKE_PREFIX_PATH="$scratch/moved"
expect 0 cmake --build "$scratch/user/build"
expect 0 "$scratch/moved/bin/gdashmem-run" -n 2 "$scratch/user/build/hello"
said out 'PE 0 was greeted by PE 1'

ldd "$scratch/moved"/lib*/libgdashmem.so >"$scratch/out"
! grep -E 'verbs|mlx5|cuda|hip|mpi' "$scratch/out" || fail "the library links more than libc"
