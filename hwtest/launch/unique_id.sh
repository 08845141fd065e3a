#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

expect 0 env ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo "$build/hwtest/launch/unique_id-cpu"
expect 0 env ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME='=absent,lo' "$build/hwtest/launch/unique_id-cpu"
for list in '=l' 'lo,^l'; do
    expect 1 env ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME="$list" "$build/hwtest/launch/unique_id-cpu"
    said err 'no interface whose name'
done
expect 1 env ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=absent "$build/hwtest/launch/unique_id-cpu"
said err 'no interface whose name starts with "absent"'
