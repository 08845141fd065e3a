#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY cuda|hip [CUDA_INCLUDE_DIRECTORY]: compiles kernels.cpp with NVRTC or hipRTC,
# given only gdashmem's headers. With ON_GPU=1 it also runs what NVRTC made.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"

# compile SOURCE OUTPUT OPTION...
compile() {
    "$build/hwtest/rtc/rtc-compile-$device" "$1" "$scratch/$2" "-I$here/../../include" \
        "-I$build/include" "-I$here" "${@:3}" || fail "$1 does not compile with ${*:3}"
}

if [[ $device == hip ]]; then
    compile "$here/kernels.cpp" kernels.hsaco --gpu-architecture=gfx90a
    code=$scratch/kernels.hsaco
else
    compile "$here/kernels.cpp" kernels.ptx -arch=compute_90
    code=$scratch/kernels.ptx
    grep -aq 'fence\.release' "$code" || fail "NVRTC got the slower two-way fences"
fi
for symbol in with_verbs with_shmem gda_module_ctx gda_module_stamp; do
    grep -aq "$symbol" "$code" || fail "the module lacks $symbol"
done

# CUDA's own headers define the same types and macros, and may come before or after.
if [[ ${3:-} ]]; then
    printf '#include <%s>\n' gdashmem/regions.h cuda/std/cstdint cuda_bf16.h rocshmem/rocshmem.h \
        >"$scratch/mixed.cu"
    compile "$scratch/mixed.cu" mixed.ptx -arch=compute_80 "-I$3" "-I$3/cccl"
fi

if [[ ${ON_GPU:-} ]]; then
    for options in "-n 2" "-n 2 --sim mlx5"; do
        # shellcheck disable=SC2086 # several words
        expect 0 env ROCSHMEM_DEVICE=cuda "$run" $options "$build/hwtest/rtc/rtc-loader" "$code"
        said out 'with_shmem moved every word'
        cat "$scratch/out"
    done
fi
