#!/usr/bin/env bash
# The benchmark runs, and its own check that every WQE was rung passes. No speed is asserted.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

expect 0 env ROCSHMEM_DEVICE="$device" "$build/bin/gdashmem-perf" post
said out '^put_signal_wave,64,256,8,'
