#!/usr/bin/env bash
# A job that fails under mpirun or PMIx says why once, however many PEs know.
set -euo pipefail
# shellcheck source=hwtest/faults/common.bash
source "$(dirname "$0")/../faults/common.bash"
fault_injection=$build/hwtest/faults/fault_injection-cpu
victim=$build/hwtest/faults/victim-cpu
export ROCSHMEM_PROVIDER=ipc

# fails_with PATTERN COMMAND...
fails_with() {
    expect_failure "${@:2}"
    said_once "$1"
    echo "ok $1"
}

for abi in openmpi mpich; do
    declare -n mpirun=$abi
    fails_with 'PE 1: put on the host: there is no PE 3' "${mpirun[@]}" -n 3 "$fault_injection" bad_pe host
    fails_with 'in a kernel: there is no PE 5' "${mpirun[@]}" -n 5 "$fault_injection" bad_pe_everywhere kernel
    fails_with 'HEAP_SIZE is 16777216 on PE 0 but 33554432 on PE 2' \
        "${mpirun[@]}" -n 2 "$victim" : -n 1 env ROCSHMEM_HEAP_SIZE=32M "$victim"

    # A failure before the PEs have connected.
    fails_with 'PE 0: put before init' "${mpirun[@]}" -n 3 "$fault_injection" before_init host
    fails_with 'PE 1: atomic before init' "${mpirun[@]}" -n 3 "$fault_injection" add_before_init kernel
    fails_with 'HEAP_SIZE=much is not valid' "${mpirun[@]}" -n 3 env ROCSHMEM_HEAP_SIZE=much "$victim"
    fails_with 'HEAP_SIZE=much is not valid' \
        "${mpirun[@]}" -n 2 "$victim" : -n 1 env ROCSHMEM_HEAP_SIZE=much "$victim"
done

# Without the variable that identifies it, Open MPI's mpirun is a plain PMIx launcher.
fails_with 'PE 0 allocates 64 bytes .* while PE 1 allocates 128' \
    "${openmpi[@]}" -n 3 env -u OMPI_COMM_WORLD_RANK "$fault_injection" other_size host

# PE 0 is dead, so the next PE reports it. The launcher is kept from killing the others.
provider=ipc
launch_with_mpirun
expect 0 "${launch[@]}" -n 7 "${unaided[@]}" "$fault_injection" first_pe_killed host
ended 6 1
said_once 'PE 0 ended without calling finalize'
