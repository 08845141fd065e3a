#!/usr/bin/env bash
# pcie_atomics.sh COMPILER...: in AMD assembly, atomics on users' data are only those that PCIe
# carries, in both widths. The others would not work on a heap in host memory.
set -euo pipefail

found=$("$@" --cuda-device-only -S -o - "$(dirname "$0")/atomics_probe.c" |
    grep -Po '(flat|global)_atomic_\K\w+' | LC_ALL=C sort -u | paste -sd ' ')
echo "$found"
[[ $found == 'add add_x2 cmpswap cmpswap_x2 swap swap_x2' ]]
