#!/usr/bin/env bash
# Start-up under each MPI and under PMIx, and programs that use MPI themselves.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/mpirun.sh"

programs=$build/hwtest/launch
job=$programs/job-cpu
export ROCSHMEM_PROVIDER=ro

for abi in openmpi mpich; do
    declare -n mpirun=$abi
    program=$programs/with-$abi-cpu

    expect 0 env -u ROCSHMEM_PROVIDER "${mpirun[@]}" -n 2 "$job" providers all_greet_all
    said out '^PE 1 of 2: ipc ipc$'
    expect 0 "${mpirun[@]}" -n 2 "$job" exit_with_0
    expect 7 "${mpirun[@]}" -n 2 "$job" exit_with_7
    expect 0 "${mpirun[@]}" -n 2 "$program" exits_with_0
    expect 0 "${mpirun[@]}" -n 2 "$program" leaves_mpi_to_a_global_exit
    said out 'the proxy has stopped'

    expect 0 "${mpirun[@]}" -n 2 "$program" never_starts_mpi
    expect 0 "${mpirun[@]}" -n 4 "$program" subset
    expect 0 env ROCSHMEM_RO_CARRIER=mpi ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo "${mpirun[@]}" -n 4 "$program" subset_by_unique_id
    said out 'the proxy used MPI'
    expect 0 "${mpirun[@]}" -n 2 "$program" ends_mpi_first
    expect 0 "${mpirun[@]}" -n 2 "$program" finalizes_at_exit
    expect_failure "${mpirun[@]}" -n 2 "$program" single_threaded
    said err 'runs at MPI_THREAD_SINGLE. Ask MPI_Init_thread for MPI_THREAD_MULTIPLE'
    expect 0 env ROCSHMEM_RO_CARRIER=libfabric "${mpirun[@]}" -n 2 "$program" single_threaded
    expect_failure "${mpirun[@]}" -n 1 "$program" null_communicator
    said err 'the communicator is MPI_COMM_NULL'
done
# MPICH does not allow a call from another thread while it deletes attributes.
expect 0 "${mpich[@]}" -n 2 "$programs/with-mpich-cpu" ends_mpi_first
said out 'the proxy has stopped'
# Any status: whether a PE sees the other leave without finalize is a race.
expect 0 sh -c '"$@"; true' sh "${mpich[@]}" -n 2 "$programs/with-mpich-cpu" ends_only_mpi
said out 'the proxy has stopped'
expect 0 "${openmpi[@]}" -n 2 "$job" many_groups full_device
expect 0 env ROCSHMEM_HEAP_SIZE=65M "${openmpi[@]}" -n 2 "$build/tools/bench/offload/offload-cpu" 200
said out '^cpu,ro,'

# The library asks for eager loading if ro is named, and leaves the user's choice alone.
loading=(LD_PRELOAD="$(find "$build"/lib* -name libgdashmem.so)" printenv CUDA_MODULE_LOADING)
expect 0 env -u CUDA_MODULE_LOADING ROCSHMEM_PROVIDER=ipc,ro "${loading[@]}"
said out '^EAGER$'
expect 0 env CUDA_MODULE_LOADING=LAZY "${loading[@]}"
said out '^LAZY$'
expect 1 env -u CUDA_MODULE_LOADING ROCSHMEM_PROVIDER=auto "${loading[@]}"

expect 0 "$run" -n 2 "$job" signals_stay_the_programs
expect 0 env ROCSHMEM_ON_ERROR=return ROCSHMEM_TIMEOUT=12 "$run" -n 3 "$job" outlive_a_peer
said out '^PE 0 outlived'
said out '^PE 1 outlived'

# Without the variable that identifies it, Open MPI's mpirun is a plain PMIx launcher.
expect 0 "${openmpi[@]}" -n 3 env -u OMPI_COMM_WORLD_RANK "$job" providers all_greet_all
said out '^PE 2 of 3: ro ro ro$'

expect_failure "${openmpi[@]}" -n 2 "$programs/with-mpich-cpu" never_starts_mpi
said err 'OMPI_COMM_WORLD_SIZE is 2, but this process cannot find the others'
expect_one_message 'srun --mpi=pmix' env SLURM_STEP_NUM_TASKS=4 "$job" providers
expect_failure env ROCSHMEM_RO_CARRIER=mpi "$run" -n 2 "$job" providers
said err 'the job did not start over MPI'
expect_one_message 'not in one MPI job' env ROCSHMEM_RO_CARRIER=mpi "$run" -n 2 "$programs/with-mpich-cpu" separate_mpi_jobs
expect_one_message 'MPI is not running' env ROCSHMEM_RO_CARRIER=mpi "$run" -n 2 "$programs/with-mpich-cpu" never_starts_mpi
expect_failure env FI_PROVIDER=absent "$run" -n 2 "$job" providers
said err 'fi_getinfo failed'
expect_failure "${openmpi[@]}" -n 1 "$job" providers : -n 1 env ROCSHMEM_RO_CARRIER=libfabric "$job" providers
said err 'chose different carriers'
