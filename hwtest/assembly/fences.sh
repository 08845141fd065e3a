#!/usr/bin/env bash
# fences.sh COMPILER...: a compiler that writes PTX 8.6 or later for sm_90 uses the one-way fences.
# An older one uses the two-way fences, and says so.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Clang before 22 includes this header, which CUDA 13 has removed.
touch "$scratch/texture_fetch_functions.h"

"$@" -isystem "$scratch" -o "$scratch/ptx" "$(dirname "$0")/fence_probe.c" 2>&1 | tee "$scratch/log"
version=$(awk '/^\.version/ { print $2 * 10 }' "$scratch/ptx")
found=$(grep -Po 'fence\.\K[\w.]+' "$scratch/ptx" | paste -sd ' ')
echo "PTX $version: $found"
if ((version >= 86)); then
    [[ $found == 'release.gpu acquire.gpu release.sys acquire.sys' ]]
else
    [[ $found == 'acq_rel.gpu acq_rel.gpu acq_rel.sys acq_rel.sys' ]]
    grep -q 'two-way fences' "$scratch/log"
fi
