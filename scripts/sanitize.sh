#!/usr/bin/env bash
# Builds the cpu device with ASan and UBSan, and runs the fuzzers and a few jobs on each provider.
# Compiling the engine this way is slow, so it builds only what it runs, without optimisation
# and without forced inlining.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${GDASHMEM_SANITIZE_DIR:-build/sanitize}
flags="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"
units=(settings allocator bootstrap proxy_parser)

cmake -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None -DGDASHMEM_CUDA=OFF -DGDASHMEM_HIP=OFF \
    "-DCMAKE_C_FLAGS=-g1 -Dalways_inline=unused $flags" >/dev/null
mapfile -t plugins < <(ninja -C "$build" -t targets all |
    sed -n 's/^\(\(provider\|netmod\)-[a-z0-9]*\): phony/\1/p')
ninja -C "$build" gdashmem-run sim "${plugins[@]}" "${units[@]/#/unit-}" \
    {random,survivors,lifecycle,absent_member,broken_queue}-cpu

# The simulator is preloaded ahead of the sanitizer's runtime.
export ASAN_OPTIONS=verify_asan_link_order=0 UBSAN_OPTIONS=print_stacktrace=1
for unit in "${units[@]}"; do
    "$build/unit/unit-$unit"
done
for configuration in hwtest/configurations/*{-32,libfabric}.sh; do
    hwtest/run.sh "$build" random-cpu "$(basename "$configuration" .sh)" 2
done
CYCLES=3 hwtest/faults/recovery.sh "$build"
echo "sanitizers: clean"
