#!/usr/bin/env bash
# registers.sh LIMIT PATTERN SOURCE NVCC...: on sm_90, the kernels whose names match take at most
# that many registers, and nothing spills. Users' kernels pay for each one that the inline code needs.
set -euo pipefail
limit=$1 pattern=$2
shift 2

if [[ $("$2" --version) != *'release 13.0'* ]]; then
    echo "SKIPPED: the limit is for CUDA 13.0, and other compilers allocate differently"
    exit 77
fi
cubin=$(mktemp)
trap 'rm -f "$cubin"' EXIT

"${@:2}" -arch=sm_90 -cubin --resource-usage -o "$cubin" "$1" 2>&1 |
    awk -v limit="$limit" -v pattern="$pattern" '
    !/^ptxas info|bytes spill/ { print }
    /Compiling entry function/ { kernel = $7 }
    /bytes spill stores/ { spilled += $5 }
    /Used [0-9]+ registers/ && kernel ~ pattern && kernel !~ /_shmem/ {
        print kernel ": " $5 " registers"
        kernels++
        too_large += $5 > limit
    }
    END {
        print spilled + 0 " bytes spilled"
        exit !kernels || too_large || spilled
    }'
