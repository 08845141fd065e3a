# shellcheck shell=bash
# What the Python tests' scripts share. Each takes the build directory, and perhaps a device.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=hwtest/lib.sh
source "$root/hwtest/lib.sh"
# shellcheck source=hwtest/launch/mpirun.sh
source "$root/hwtest/launch/mpirun.sh"

python=$(sed -n 's/^Python_EXECUTABLE:[A-Z]*=//p' "$build/CMakeCache.txt")
export OPENMPI=${openmpi[*]} MPICH=${mpich[*]}
export ROCSHMEM_DEVICE=$device ROCSHMEM_TIMEOUT=${ROCSHMEM_TIMEOUT:-120} ROCSHMEM_RO_CARRIER=libfabric
export ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo GLOO_SOCKET_IFNAME=lo OMP_NUM_THREADS=1
export TRITON_CACHE_DIR=$scratch/triton TORCHINDUCTOR_CACHE_DIR=$scratch/inductor
# Inductor would spend longer on probing the compiler and on precompiling than on the kernels.
export ATEN_CPU_CAPABILITY=default TORCHINDUCTOR_VEC_ISA_OK=1 TORCHINDUCTOR_COMPILE_THREADS=1
export TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS=0
cd "$scratch" || exit

# job RANKS NIC PROVIDERS [PYTEST_ARGUMENT...]: runs job/ on each rank, with $run and $python.
job() {
    "$run" -n "$1" --sim "$2" "$python" -m pytest -xq --tb=short --providers="$3" \
        "$root/python/tests/job" "${@:4}"
}
