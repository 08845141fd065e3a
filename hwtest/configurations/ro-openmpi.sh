# shellcheck shell=bash disable=SC2034
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/launch/mpirun.sh"
launch=("${openmpi[@]}" -n "${pes:?}")
export ROCSHMEM_PROVIDER=ro ROCSHMEM_RO_CARRIER=mpi
like_amd
