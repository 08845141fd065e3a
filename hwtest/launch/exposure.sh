#!/usr/bin/env bash
# A job on one host listens only on loopback, even if its id names an outside address.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
enter_namespaces --net

ip link add outside type veth peer name beyond
ip address add 192.0.2.1/24 dev outside
for link in lo outside beyond; do ip link set $link up; done
expect 0 env -u ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME "$build/hwtest/faults/exposure-cpu"

# In /proc/net/tcp, addresses are hexadecimal and backwards, and state 0A is LISTEN.
said out ' 010200C0:'
[[ $(awk '$4 == "0A" { print substr($2, 1, 9) }' "$scratch/out" | xargs) == "0100007F: 0100007F:" ]] ||
    fail "not just two listeners on loopback: $(cat "$scratch/out")"
[[ $(grep '^heap mode' "$scratch/out" | sort -u) == 'heap mode 600' ]] || fail "others can open the heap"
