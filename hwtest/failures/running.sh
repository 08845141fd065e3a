#!/usr/bin/env bash
# A fault in a running job ends all of it, with one message.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
victim=$build/hwtest/victim-$device

expect_one_message 'PE 0: put in a kernel: there is no PE 3. Use 0 to 2' \
    "$run" -n 3 "$victim" bad_pe
expect_one_message 'PE 0: quiet in a kernel, to PE 1 over mlx5 queue 0: remote access error.*0x13' \
    env GDASHMEM_SIM_FAULT=remote-access@1 "$run" -n 3 --sim mlx5 "$victim" one_put
# shellcheck disable=SC2016 # the PEs' own shells expand these
expect_one_message 'PE 1: wait in a kernel: timed out after 1 s.*holds 0, and the wait is for >= 7' \
    "$run" -n 3 sh -c '[ "$GDASHMEM_PE" = 1 ] && export ROCSHMEM_TIMEOUT=1
                       exec "$0" endless_wait' "$victim"
