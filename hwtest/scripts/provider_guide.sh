#!/usr/bin/env bash
# The provider in docs/writing-a-provider.md builds as printed, and passes the tests.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
root=$(realpath "$(dirname "$0")/../..")
copy=$scratch/source

mkdir -p "$copy/providers/tiny"
cp -r "$root"/{CMakeLists.txt,cmake,core,examples,hwtest,include,sim,tools,unit} "$copy"
cp -r "$root"/providers/* "$copy/providers"
for file in CMakeLists.txt device.h host.c; do
    sed -n "\|^### providers/tiny/$file|,/^\`\`\`\$/p" "$root/docs/writing-a-provider.md" |
        sed '1,/^```/d;$d' >"$copy/providers/tiny/$file"
done

{
    cmake -S "$copy" -B "$copy/build" -DCMAKE_BUILD_TYPE=None -DGDASHMEM_WERROR=ON \
        -DGDASHMEM_CUDA=OFF -DGDASHMEM_HIP=OFF &&
        cmake --build "$copy/build" --parallel 2 --target provider-tiny gdashmem-run {queues,atomics}-cpu
} >"$scratch/err" 2>&1 || fail "it does not build"
for program in queues atomics; do
    expect 0 env ROCSHMEM_PROVIDER=tiny ROCSHMEM_HEAP_SIZE=160M \
        "$copy/build/bin/gdashmem-run" -n 2 "$copy/build/hwtest/$program-cpu"
done
