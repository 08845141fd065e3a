#!/usr/bin/env bash
# witness-rdma-core.sh [BUILD_DIRECTORY]: installs conda-forge's rdma-core there, for hwtest/witness.
# Debian 12's bnxt_re driver misplaces a fetch-add's operand, and does not know Thor2. It has no
# ionic driver.
set -euo pipefail

prefix=$(realpath -m "${1:-${GDASHMEM_BUILD_DIR:-$(dirname "$0")/../build}}")/rdma-core

[[ ! -e $prefix/lib/libibverbs.so.1 ]] || exit 0
if ! command -v micromamba >/dev/null; then
    echo "$0: micromamba is missing. Install it, or put rdma-core 64 or later in $prefix" >&2
    exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    rdma-core=65.0
