#!/usr/bin/env bash
# test.sh [CMAKE_OPTION...]: builds everything that this host's compilers can, and runs all tests
# that need no GPU.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

install_missing "${packages[@]}" "${test_packages[@]}"
if install_python; then
    configure_with_python "$@"
else
    ! command -v micromamba >/dev/null || exit 1
    echo "Without it, the Python package is left out."
    configure "$@"
fi
compile all
ctest --test-dir "$build" --parallel "$(nproc)" --timeout 300 --output-on-failure
