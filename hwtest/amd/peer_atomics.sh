#!/usr/bin/env bash
# Where a link carries no atomics, they take a network provider. Without one, init refuses.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
export ROCSHMEM_DEVICE=hip ROCSHMEM_DEBUG_LEVEL=info

# on STATUS FEATURE GPUS [ARGUMENT]: two PEs, on that many GPUs.
on() {
    # shellcheck disable=SC2016 # each PE's own shell expands it
    expect "$1" env STAND_IN_HAS="hsa-export,hip-doorbell,$2" GPUS="$3" "$run" -n 2 --sim mlx5 \
        sh -c 'STAND_IN_GPU=0000:1$((1 + GDASHMEM_PE % GPUS)):00.0 exec "$@"' sh \
        "$build/hwtest/amd/amd-adder" "${@:4}"
    [[ $1 != 0 ]] || said out 'data by ipc'
    echo "ok $ROCSHMEM_PROVIDER $*"
}

export ROCSHMEM_PROVIDER=ipc,mlx5
on 0 peer-atomics 2
said err 'ipc within a host, nothing between'
on 0 nothing 1
said err 'ipc within a host, nothing between'
on 0 host-atomics 2 add
said err 'ipc within a host, mlx5 between'
said err 'ipc: .*link from the GPU at 0000:11:00.0 to the GPU at 0000:12:00.0 has no native atomics'

export ROCSHMEM_PROVIDER=ipc
on 1 host-atomics 2
said err 'ipc: .*has no native atomics.*ROCSHMEM_PROVIDER=ipc,ro'

if [[ $(find "$build"/lib* -name netmod-libfabric.so) ]]; then
    FI_PROVIDER=tcp FI_TCP_IFACE=lo ROCSHMEM_PROVIDER=ipc,ro on 0 host-atomics 2 add
    said err 'ipc within a host, ro between'
fi

# A heap in host memory depends on the link to the host instead, even with one GPU.
export ROCSHMEM_HEAP_MEMORY=host
on 1 peer-atomics 1
said err 'ipc: .*to host memory has no native atomics'
on 0 host-atomics 2
said err 'ipc within a host, nothing between'
