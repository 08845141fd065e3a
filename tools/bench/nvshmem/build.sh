#!/usr/bin/env bash
# build.sh BUILD_DIRECTORY: builds the benchmark, examples/moe.c and post.cu for NVSHMEM, into
# BUILD_DIRECTORY/nvshmem. They launch kernels through libgdashmem, but start no gdashmem job.
set -euo pipefail

build=$(realpath "${1:?usage: $0 BUILD_DIRECTORY}")
nvshmem=${NVSHMEM_HOME:?set it to the folder that holds the include and lib of NVSHMEM}
here=$(realpath "$(dirname "$0")")
root=$here/../../..
nvcc=(nvcc -O3 -DNDEBUG -std=c++17 -arch="${ARCH:-native}" -rdc=true)
mkdir -p "$build/nvshmem"
cd "$build/nvshmem"

printf '%s\0' "$here"/../shmem/*.c "$here/post.cu" "$root/examples/moe.c" |
    xargs -0 -n 1 -P "$(nproc)" "${nvcc[@]}" -I"$here" -I"$root/include" -I"$build/include" \
        -I"$nvshmem/include" -x cu -c

# link PROGRAM OBJECT...
link() {
    "${nvcc[@]}" -o "$@" -L"$build/lib" -lgdashmem -L"$nvshmem/lib" -lnvshmem_device \
        -l:libnvshmem_host.so.3 -Xlinker "-rpath=$build/lib:$nvshmem/lib"
    rm "${@:2}"
}
link post post.o
link moe moe.o
link bench ./*.o
