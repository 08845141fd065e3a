#!/usr/bin/env bash
# The ionic provider on rdma-core's own driver, which makes its parent domains, CQs and QPs. Only
# AMD's getters are then stand-ins.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

libraries=$build/rdma-core/lib
[[ -e $libraries/libionic.so.1 ]] ||
    skip "the witnesses need a recent rdma-core. Run scripts/witness-rdma-core.sh $1"

driver=(env LD_LIBRARY_PATH="$libraries")
job=("$run" -n 2 --sim ionic "${driver[@]}" "$build/hwtest/faults/victim-cpu" healthy)

CHECKER="${driver[*]}" timeout 120 "$(dirname "$0")/../run.sh" "$build" queues-cpu ionic-32 2
expect 0 env ROCSHMEM_GDA_SQ_SIZE=16384 "${job[@]}"
expect 0 env GDASHMEM_SIM_IONIC=one-pipeline "${job[@]}"
expect_one_message 'lacks ionic_dv_get_ctx, .*ionic_dv_qp_get_udma_idx. Install' \
    env GDASHMEM_SIM_IONIC=stock "${job[@]}"

# The driver must not touch rings in a GPU, and must survive the kernel's refusal of them.
for route in peer-memory dmabuf; do
    expect 0 "$run" -n 1 --sim ionic "${driver[@]}" "$build/hwtest/witness/nic_gpu" ionic 600 $route
done
