#!/usr/bin/env bash
# mlx5 keeps its rings in host memory on a kernel that takes GPU memory for data, but not for rings.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=hip ROCSHMEM_DEBUG_LEVEL=info GDASHMEM_SIM_MLX5=no-gpu-umem

mover=$build/hwtest/amd/amd-mover

for features in hsa-export,hip-doorbell hsa-export; do
    expect 0 env STAND_IN_HAS=$features "$run" -n 2 --sim mlx5 "$mover"
    said err 'data: registered by dmabuf'
    said err 'warning: PE 1: the rings are in host memory.*by dmabuf: .*Linux 6.1 and rdma-core 43'
    if grep -q 'Linux 5.12' "$scratch/err"; then fail "it names a kernel that would not do"; fi
done
