#!/usr/bin/env bash
# hip7-headers.sh [BUILD_DIRECTORY]: puts the HIP 7 and HSA headers there, for hwtest/amd. Debian 12
# has only HIP 5.2. Triton, which the Python tests install anyway, bundles the newer ones.
set -euo pipefail
[[ ! ${1:-} ]] || GDASHMEM_BUILD_DIR=$(realpath -m "$1")
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

[[ ! -e $build/hip7/include/hip/hip_version.h ]] || exit 0
install_python
mkdir -p "$build/hip7"
cp -r "$python_env"/lib/python3.??/site-packages/triton/backends/amd/include "$build/hip7"
