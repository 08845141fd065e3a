#!/usr/bin/env bash
# The build finds each GPU compiler's own runtime, wherever the compiler is, or says what is missing.
set -euo pipefail
# shellcheck source=hwtest/packaging/common.bash
source "$(dirname "$0")/common.bash"
mkdir "$scratch/bin"

cat >"$user/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user C)
function(gdashmem_note_left_out what why)
  message("\${what}: \${why}")
endfunction()
include($root/cmake/toolkits.cmake)
message("cuda \${GDASHMEM_CUDA_FOUND} \${GDASHMEM_CUDA_INCLUDE} \${GDASHMEM_CUDART}")
message("hip \${GDASHMEM_HIP_FOUND} \${GDASHMEM_HIP_INCLUDE} \${GDASHMEM_AMDHIP}")
END

# search CMAKE_OPTION...
search() {
    rm -f "$user/build/CMakeCache.txt"
    expect 0 env -u CMAKE_PREFIX_PATH PATH="$scratch/bin:$PATH" cmake -G Ninja -S "$user" -B "$user/build" \
        -DGDASHMEM_CUDA=ON -DGDASHMEM_HIP=ON "$@"
}

# compiler NAME COMMAND: a script that comes first in PATH.
compiler() {
    printf '#!/bin/sh\n%s\n' "$2" >"$scratch/bin/$1"
    chmod +x "$scratch/bin/$1"
}

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# Stand-ins for toolkits in unusual places.
cuda=$scratch/cuda/targets/linux rocm=$scratch/rocm-9
mkdir -p "$scratch/cuda/bin" "$cuda"/{include,lib} "$rocm"/{include/hip,lib}
touch "$cuda"/{include/cuda_runtime_api.h,lib/libcudart_static.a} \
    "$rocm"/{include/hip/hip_version.h,lib/libamdhip64.so}
compiler nvcc "echo '#\$ TOP=$scratch/cuda/bin/../targets/linux' >&2"
compiler hipcc "[ \"\$HIPCC_VERBOSE\" != 2 ] || echo HIP_PATH=$rocm"
search
said err "^cuda TRUE $cuda/include $cuda/lib/libcudart_static.a$"
said err "^hip TRUE $rocm/include $rocm/lib/libamdhip64.so$"

# The real compilers, behind wrappers.
for toolkit in cuda:nvcc:GDASHMEM_CUDART hip:hipcc:GDASHMEM_AMDHIP; do
    IFS=: read -r name program runtime <<<"$toolkit"
    [[ $(cached "$runtime") == /* ]] || continue
    compiler "$program" "exec $(cached "GDASHMEM_${program^^}") \"\$@\""
    search
    said out "gdashmem takes $name from /"
    said err "^$name TRUE /"
    echo "ok the real $program"
done

# Each part missing in turn, where nothing outside the stand-ins can be found.
confined=("-DCMAKE_FIND_ROOT_PATH=$scratch" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}"=ONLY")
compiler nvcc "echo '#\$ TOP=$cuda' >&2"
rm "$cuda/lib/libcudart_static.a"
search "${confined[@]}" -DGDASHMEM_HIP=OFF
said err "^the cuda device: $scratch/bin/nvcc has no libcudart_static.* set GDASHMEM_CUDART$"
said err '^the hip device: GDASHMEM_HIP is off$'
said err '^cuda FALSE'
rm "$cuda/include/cuda_runtime_api.h"
search "${confined[@]}" -DGDASHMEM_HIPCC=
said err '^the cuda device: .* has no cuda_runtime_api.h.* set GDASHMEM_CUDA_INCLUDE$'
said err '^the hip device: there is no hipcc.* set GDASHMEM_HIPCC$'
