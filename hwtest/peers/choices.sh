#!/usr/bin/env bash
# choices.sh BUILD_DIRECTORY [DEVICE]: named peers, no host queues, and atomics within a host.
# shellcheck disable=SC2016 # the PEs' own shells expand these
set -euo pipefail
# shellcheck source=hwtest/peers/common.bash
source "$(dirname "$0")/common.bash"
program=peers/peers-$device

ROCSHMEM_PEERS=+1 FABRIC=full job "$program" 5 5 ring
every_nic 5 '15 queues, 2 peers'
ROCSHMEM_PEERS='' FABRIC=full job "$program" 4 4 listed_peers missing_from_barrier
ROCSHMEM_HOST_QUEUES=off job "$program" 2 4 barriers no_host_queues
every_nic 4 '9 queues, 1 peers'
ROCSHMEM_LOCAL_ATOMICS=device job "$program" 2 4 atomics_within_the_host
ROCSHMEM_PEERS='Rail, host' FABRIC=full job "$program" 3 6 barriers atomics_within_the_host
every_nic 6 '20 queues, 3 peers'
if [[ $(find "$build"/lib* -name netmod-libfabric.so) ]]; then
    NIC=ro job "$program" 2 4 barriers refusals uneven_blocks
fi

launch=("$run" -n 2 --sim mlx5)
for word in rails 1-0 1- + 0.5; do
    expect_one_message "ROCSHMEM_PEERS has \"${word/+/.}\". Use all, rail" \
        env "ROCSHMEM_PEERS=0,$word" "${launch[@]}" "$build/hwtest/$program" barriers
done
expect_one_message 'ROCSHMEM_PEERS names PE 2 on PE 0. Use 0 to 1' \
    env ROCSHMEM_PEERS=0-2 "${launch[@]}" "$build/hwtest/$program" barriers
expect_one_message 'ROCSHMEM_HOST_QUEUES differs between PE 0 and PE 1' "${launch[@]}" \
    sh -c 'ROCSHMEM_HOST_QUEUES=$GDASHMEM_PE exec "$@"' sh "$build/hwtest/$program" barriers
