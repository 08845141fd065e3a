#!/usr/bin/env bash
# examples.sh BUILD_DIRECTORY: builds the frozen examples against that build's library and runs them
# on the cpu device. Each checks its own result. PROVIDERS chooses the providers.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"

# A library that was built with sanitizers needs them in the program too.
read -ra flags < <(sed -n 's/^CMAKE_C_FLAGS:[A-Z]*=//p' "$build/CMakeCache.txt" 2>/dev/null) || true

for command in hello exchange "pingpong words=5 rounds=20" \
    "halo rows=6 columns=100 steps=8 groups=4 threads=64" \
    "moe tokens=9 hidden=136 top=4 experts=20 rounds=3 groups=2 threads=128"; do
    read -r example options <<<"$command"
    read -ra arguments <<<"$options"
    expect 0 "$build/bin/gdashmem-cc" "${flags[@]}" -std=c11 -Wall -Wextra -Werror \
        "$here/frozen/examples/$example.c" -o "$scratch/$example"
    for provider in ${PROVIDERS:-ipc mlx5 bnxt}; do
        simulator=()
        [[ $provider != mlx5 && $provider != bnxt ]] || simulator=(--sim "$provider")
        expect 0 env ROCSHMEM_PROVIDER="$provider" "$run" "${simulator[@]}" -n 3 \
            "$scratch/$example" "${arguments[@]}"
        [[ $example != exchange ]] || said out "over $provider: every word arrived"
        echo "ok $example over $provider"
    done
done
