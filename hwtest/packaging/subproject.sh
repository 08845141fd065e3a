#!/usr/bin/env bash
# A project takes gdashmem from git with FetchContent. In the same build, to save a second one, two
# providers are added from outside the tree and pass the suite: the one in docs/writing-a-provider.md,
# and its frozen first version in hwtest/compatibility.
set -euo pipefail
# shellcheck source=hwtest/packaging/common.bash
source "$(dirname "$0")/common.bash"
repository=$scratch/gdashmem.git tiny=$scratch/tiny inner=$user/build/_deps/gdashmem-build

# The sources as they are now, committed or not, and whoever's git settings apply.
export GIT_CONFIG_GLOBAL=/dev/null
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
git=(git --git-dir="$repository" --work-tree="$root" -C "$root" -c user.name=test -c user.email=test)
builds git init --bare --initial-branch=main "$repository"
builds "${git[@]}" add CMakeLists.txt LICENSE README.md CONTRIBUTING.md cmake core docs ep examples \
    hwtest include providers sim tools unit
builds "${git[@]}" commit -m Snapshot

mkdir "$tiny"
awk -v folder="$tiny" -f "$root/hwtest/manual/extract.awk" "$root/docs/writing-a-provider.md"

# Both are called tiny, so the frozen one is built under another name.
frozen=$scratch/frozen
cp -r "$root/hwtest/compatibility/frozen/tiny" "$frozen"
sed -i 's/tiny/frozen/g; s/TINY/FROZEN/g' "$frozen"/*

cat >"$user/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(user C)
set(GDASHMEM_URL "file://$repository")
$(cmake_block FetchContent)
add_executable(hello hello.c)
target_link_libraries(hello gdashmem::gdashmem roc::rocshmem)
END

# No GPU compilers, no optimisation, and no plug-ins that need packages.
configure=(cmake -G Ninja -S "$user" -B "$user/build" -DCMAKE_BUILD_TYPE= -DCMAKE_C_FLAGS=-O0
    -DGDASHMEM_WERROR=ON -DGDASHMEM_CUDA=OFF -DGDASHMEM_HIP=OFF -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON)
builds "${configure[@]}" -DGDASHMEM_EXTRA_PROVIDERS="$tiny;$frozen"
builds cmake --build "$user/build" --target hello gdashmem-run
greets "$inner/bin/gdashmem-run" "$user/build/hello"

configure+=(-DFETCHCONTENT_FULLY_DISCONNECTED=ON)
builds "${configure[@]}" -DGDASHMEM_TESTS=ON
builds cmake --build "$user/build" --target hwtest-tiny hwtest-frozen
builds ctest --test-dir "$inner" --output-on-failure -R '\.(tiny|frozen)\.2$'
programs=("$root"/hwtest/suite/*.c)
said err " 0 tests failed out of $((2 * (${#programs[@]} + 1)))$" # and the test of regions
builds env PROVIDERS=frozen "$root/hwtest/compatibility/examples.sh" "$inner"
expect 0 env ROCSHMEM_PROVIDER=tiny ROCSHMEM_DEBUG_LEVEL=info "$inner/bin/gdashmem-run" -n 2 "$user/build/hello"
said err 'tiny'

expect 1 "${configure[@]}" -DGDASHMEM_TESTS=OFF -DGDASHMEM_EXTRA_PROVIDERS="$scratch/absent"
said err 'holds no'
expect 1 "${configure[@]}" -DGDASHMEM_EXTRA_PROVIDERS="$tiny;$tiny"
said err 'The provider name tiny is taken'
grep -q 'GDA_PROVIDER_mlx5 = 2,' "$inner/include/gdashmem/provider_ids.h" || fail "an id has moved"
sed -i 's/FALLBACK/FALLBACK ID 2/' "$tiny/CMakeLists.txt"
expect 1 "${configure[@]}" -DGDASHMEM_EXTRA_PROVIDERS="$tiny"
said err 'cannot have the ID 2'
sed -i 's/FALLBACK ID 2/LOCAL/'  "$tiny/CMakeLists.txt"
expect 1 "${configure[@]}" -DGDASHMEM_EXTRA_PROVIDERS="$tiny"
said err 'KIND LOCAL needs gda_tiny_write'
