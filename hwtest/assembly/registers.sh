#!/usr/bin/env bash
# registers.sh SOURCE NVCC...: on sm_90, the kernels of the posting benchmark take at most 56
# registers, and nothing spills. Users' kernels pay for each one that the inline verbs need.
set -euo pipefail

if [[ $("$2" --version) != *'release 13.0'* ]]; then
    echo "SKIPPED: the limit is for CUDA 13.0, and other compilers allocate differently"
    exit 77
fi
cubin=$(mktemp)
trap 'rm -f "$cubin"' EXIT

"${@:2}" -arch=sm_90 -cubin --resource-usage -o "$cubin" "$1" 2>&1 | awk '
    !/^ptxas info|bytes spill/ { print }
    /Compiling entry function/ { kernel = $7 }
    /bytes spill stores/ { spilled += $5 }
    /Used [0-9]+ registers/ && kernel ~ /put_/ && kernel !~ /_shmem/ {
        print kernel ": " $5 " registers"
        kernels++
        too_large += $5 > 56
    }
    END {
        print spilled + 0 " bytes spilled"
        exit !kernels || too_large || spilled
    }'
