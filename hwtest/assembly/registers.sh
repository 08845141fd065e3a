#!/usr/bin/env bash
# registers.sh LIMITS SOURCE NVCC...: on sm_90, kernels stay within their registers and do not spill.
# LIMITS is a list of PATTERN=REGISTERS, and the first that matches a kernel's name applies. Users'
# kernels pay for each register that the inline code needs.
set -euo pipefail
limits=$1
shift

if [[ $("$2" --version) != *'release 13.0'* ]]; then
    echo "SKIPPED: the limit is for CUDA 13.0, and other compilers allocate differently"
    exit 77
fi
cubin=$(mktemp)
trap 'rm -f "$cubin"' EXIT

"${@:2}" -arch=sm_90 -cubin --resource-usage -o "$cubin" "$1" 2>&1 |
    awk -v limits="$limits" '
    !/^ptxas info|bytes spill/ { print }
    /Compiling entry function/ { kernel = $7 }
    /bytes spill stores/ { spilled += $5 }
    /Used [0-9]+ registers/ {
        rules = split(limits, rule, /[ =]/)
        for (i = 1; i < rules && kernel !~ rule[i]; i += 2);
        if (i < rules) {
            print kernel ": " $5 " registers"
            kernels++
            too_large += $5 > rule[i + 1] + 0
        }
    }
    END {
        print spilled + 0 " bytes spilled"
        exit !kernels || too_large || spilled
    }'
