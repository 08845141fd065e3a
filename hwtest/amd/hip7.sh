#!/usr/bin/env bash
# hip7.sh HEADERS SOURCE... -- COMPILER...: each source compiles against the HIP 7 headers in the
# folder HEADERS, and reads no HIP or HSA header from anywhere else.
set -euo pipefail

headers=$1 sources=()
while shift && [[ $1 != -- ]]; do sources+=("$1"); done
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

grep -E '^#define HIP_VERSION_MAJOR 7$' "$headers/hip/hip_version.h"
for source in "${sources[@]}"; do
    "$@" -isystem "$headers" -MD -MF "$scratch/read" -c -o "$scratch/object" "$source"
    grep -Eo '[^ ]*/(hip|hsa)/[^ ]*\.h' "$scratch/read" >"$scratch/amd"
    if grep -vF "$headers/" "$scratch/amd"; then
        echo "FAILED: $source read the headers above, which are not those of HIP 7"
        exit 1
    fi
    echo "ok $source: $(wc -l <"$scratch/amd") headers of HIP 7"
done
