#!/usr/bin/env bash
# With two hosts and one expert on each PE, every token chooses all eight. So the benchmark's counts
# show whether it crosses once for each PE, or on the rail once for each host.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"

expect 0 "$here/../../tools/bench/ep/traffic.sh" "$build" hidden=128 experts=8 tokens=16 prefill=16
said out '^decode  +[0-9]+ B +8\.50 writes'       # 4 out and 4 back, and 8 flags for 16 tokens
said out '^decode, on the rail .* B +2\.12 writes' # 1 and 1, and 2 flags
said out '^prefill .* B +2\.[0-4][0-9] writes'

ROCSHMEM_PEERS=rail expect 0 "$here/../../tools/bench/ep/traffic.sh" "$build" hidden=128 experts=8 \
    tokens=16 prefill=16
said out '^decode  +[0-9]+ B +2\.12 writes'
