#!/usr/bin/env bash
# hip7-headers.sh [BUILD_DIRECTORY]: puts the HIP 7 and HSA headers there, for hwtest/amd. Debian 12
# has only HIP 5.2. Triton's package bundles the newer ones, and nothing else of it is kept.
set -euo pipefail

folder=$(realpath -m "${1:-${GDASHMEM_BUILD_DIR:-$(dirname "$0")/../build}}")/hip7

[[ ! -e $folder/include/hip/hip_version.h ]] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "$0: micromamba is missing. Install it, or put the headers of ROCm 7 in $folder/include" >&2
    exit 1
fi
mkdir -p "$folder"
trap 'rm -rf "$folder/triton"' EXIT
micromamba create --yes --quiet --prefix "$folder/triton" --no-deps --override-channels \
    --channel conda-forge triton=3.6.0
mv "$(find "$folder/triton" -path '*/backends/amd/include' -print -quit)" "$folder/include"
