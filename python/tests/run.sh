#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY DEVICE RANKS [PYTEST_ARGUMENT...]: tests the package in a build tree.
# With 0 ranks it runs the tests that need no job. PROVIDERS and NIC choose what a job runs over.
set -euo pipefail
# shellcheck source=python/tests/common.bash
source "$(dirname "$0")/common.bash"
export PYTHONPATH=$build/python
ranks=${3:?say how many ranks} nic=${NIC:-mlx5}
shift 3

if ((ranks)); then
    job "$ranks" "$nic" "${PROVIDERS:-ipc $nic}" "$@"
else
    "$python" -m pytest -q --tb=short "$root"/python/tests/test_*.py "$@"
fi
