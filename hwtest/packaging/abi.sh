#!/usr/bin/env bash
# The device ABI number follows the headers, and the library refuses a program with another.
set -euo pipefail
# shellcheck source=hwtest/packaging/common.bash
source "$(dirname "$0")/common.bash"
copy=$scratch/copy library=$(dirname "$(find "$build"/lib* -name libgdashmem.so)")

mkdir "$copy"
cp -r "$root"/{CMakeLists.txt,LICENSE,cmake,core,ep,include,providers,sim,tools} "$copy"

# Builds hello with the copy's headers, and today's library.
build_hello() {
    builds cmake -G Ninja -S "$copy" -B "$copy/build" -DGDASHMEM_TESTS=OFF -DGDASHMEM_CUDA=OFF \
        -DGDASHMEM_HIP=OFF -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON \
        "-DGDASHMEM_EXTRA_PROVIDERS=$(sed -n 's/^GDASHMEM_EXTRA_PROVIDERS:STRING=//p' "$build/CMakeCache.txt")"
    builds cc "$root/examples/hello.c" -I"$copy/include" -I"$copy/build/include" -L"$library" \
        -Wl,-rpath,"$library" -lgdashmem -o "$scratch/hello"
}

# edit FILE SED_SCRIPT
edit() {
    sed -i "$2" "$copy/$1"
    ! cmp -s "$root/$1" "$copy/$1" || fail "the edit did not change $1"
}

edit include/gdashmem/queue.h '1i /* A comment and an empty line change nothing. */\n'
build_hello
expect 0 "$scratch/hello"

# A change of protocol that leaves every structure as it was, and one in a provider's encoding.
for change in 'include/gdashmem/internal/queue/owner.h s/gda_ringers(end, 0, 0)/gda_ringers(end, 0, 1)/' \
    'providers/ro/device.h s/ERROR_SHIFT = 56/ERROR_SHIFT = 48/'; do
    edit "${change%% *}" "${change#* }"
    build_hello
    expect_one_message 'compiled with the headers of gdashmem .*Compile it again' "$scratch/hello"
    cp "$root/${change%% *}" "$copy/${change%% *}"
done
