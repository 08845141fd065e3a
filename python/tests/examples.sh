#!/usr/bin/env bash
# examples.sh BUILD_DIRECTORY cuda|hip: runs the Python examples over ipc and over a simulated NIC.
set -euo pipefail
# shellcheck source=python/tests/common.bash
source "$(dirname "$0")/common.bash"
export PYTHONPATH=$build/python

for example in "$root"/python/examples/*.py; do
    "$run" -n 3 "$python" "$example"
    "$run" -n 2 --sim mlx5 "$python" "$example"
done
