#!/usr/bin/env bash
# An installed tree works from another place, through pkg-config, the wrapper and both CMake packages.
set -euo pipefail
# shellcheck source=hwtest/packaging/common.bash
source "$(dirname "$0")/common.bash"
prefix="$scratch/moved tree"

# Naming the one component leaves install_manifest.txt alone.
builds cmake --install "$build" --component Unspecified --prefix "$scratch/first"
mv "$scratch/first" "$prefix"
{
    grep -rIP "(?<![\w.}/])(-I)?(\Q$root\E|\Q$build\E|\Q$scratch\E)/" "$prefix" || true
    find "$prefix" -type l -lname '/*'
    find "$prefix" -type f -exec readelf -d {} + 2>/dev/null | grep PATH | grep -F "$build/" || true
} >"$scratch/err"
[[ ! -s $scratch/err ]] || fail "the tree names places outside itself"

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name gdashmem.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2162 # pkg-config escapes spaces
read -a flags < <(pkg-config --cflags --libs gdashmem)
builds cc -std=c11 -Wall -Wextra -Werror "$user/hello.c" "${flags[@]}" -o "$user/hello"
greets "$prefix/bin/gdashmem-run" --sim mlx5 env LD_LIBRARY_PATH="$PKG_CONFIG_PATH/.." "$user/hello"

builds "$prefix/bin/gdashmem-cc" "$user/hello.c" -o "$user/hello"
greets "$prefix/bin/gdashmem-run" --sim bnxt "$user/hello"
expect 0 "$prefix/bin/gdashmem-run" -n 2 "$prefix/bin/gdashmem-info" --check

builds "$(find "$prefix" -name oshcc)" "$root/hwtest/conformance/idioms.c" -o "$user/idioms"
expect 0 "$(find "$prefix" -name oshrun)" -np 2 "$user/idioms"

builds "$prefix/bin/gdashmem-cc" "$root/tools/bench/ep/bench.c" -lgdashmem_ep -lm -o "$user/experts"
expect 0 "$prefix/bin/gdashmem-run" -n 2 "$user/experts" decode hidden=128 tokens=2 rounds=1

# As ROCm's TransformerEngine builds: with one folder of headers, and the archive by its path.
lib=$(realpath "$PKG_CONFIG_PATH/..")
builds c++ -I"$prefix/include/rocshmem" -c "$root/hwtest/packaging/downstream.cpp" -o "$user/downstream.o"
builds c++ "$user/downstream.o" "$lib/librocshmem.a" -o "$user/downstream"
# As its DeepEP links.
builds c++ "$user/downstream.o" -L"$lib" -l:librocshmem.a -Wl,-rpath,"$lib" -o "$user/downstream"
expect 0 "$prefix/bin/gdashmem-run" -n 2 "$user/downstream" ipc
expect 0 "$prefix/bin/gdashmem-run" -n 2 --sim mlx5 "$user/downstream" gda
expect 0 env ROCSHMEM_PROVIDER=ro "$prefix/bin/gdashmem-run" -n 1 "$user/downstream" ro

# The installed manual is whole: its links stay inside it, and its examples build where they are.
manual=$prefix/share/doc/gdashmem
expect 0 "$root/hwtest/manual/links.sh" "$manual"
for example in "$root"/examples/*.c; do
    builds "$prefix/bin/gdashmem-cc" "$manual/examples/${example##*/}" -o "$user/$(basename "$example" .c)"
done
expect 0 "$prefix/bin/gdashmem-run" -n 2 "$user/pingpong" rounds=10
said out 'correct'

# As in rocSHMEM, a C++ program gets MPI from the target.
cat >"$user/ported.cpp" <<'END'
#include <mpi.h>
#include <rocshmem/rocshmem.hpp>
int main()
{
    int has_started;
    MPI_Initialized(&has_started);
    rocshmem::rocshmem_init();
    bool is_right = rocshmem::rocshmem_n_pes() == 2;
    rocshmem::rocshmem_finalize();
    return !is_right;
}
END
cat >"$user/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user C CXX)
enable_testing()
$(cmake_block 'find_package(gdashmem')
find_package(rocshmem 3.0 REQUIRED)
add_executable(ported ported.cpp)
target_link_libraries(ported roc::rocshmem)
END
builds cmake -G Ninja -S "$user" -B "$user/build" -DCMAKE_PREFIX_PATH="$prefix"
builds cmake --build "$user/build"
expect 0 ctest --test-dir "$user/build" --verbose
said out 'PE 0 was greeted by PE 1'
expect 0 "$prefix/bin/gdashmem-run" -n 2 "$user/build/ported"
