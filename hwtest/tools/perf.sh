#!/usr/bin/env bash
# The benchmarks run, and their own checks of WQEs and data pass. No speed is asserted.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

export ROCSHMEM_DEVICE=$device
perf=$build/bin/gdashmem-perf

expect 0 "$perf" post --csv
said out '^put_signal_wave,64,256,8,'
said out '^connectx8_put_wave_shmem,64,256,8,'
said out '^bnxt_put_thread_owned,1,32,1,'
said out '^put_wave_regions,64,256,8,'
expect 0 "$run" -n 3 "$perf" all --max-size 1K --groups 2
said out '^alltoall_wg +ipc +3 +1024 '
expect 0 "$run" -n 2 --sim mlx5 "$perf" latency --csv --max-size 8
said out '^put_signal_wg,mlx5,2,8,'
said err 'not network figures'
expect 2 "$perf" speed
