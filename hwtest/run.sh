#!/usr/bin/env bash
# run.sh BUILD_DIRECTORY PROGRAM CONFIGURATION PES [CASE...]: runs a hwtest program, such as
# queues-cpu, in a configuration: a name from hwtest/configurations/, or the path of such a file.
# CHECKER is a command that each PE runs under.
set -euo pipefail

build=$1 program=$2 configuration=$3 pes=$4
shift 4

export ROCSHMEM_HEAP_SIZE=160M ROCSHMEM_TIMEOUT=${ROCSHMEM_TIMEOUT:-60}
launch=("$build/bin/gdashmem-run" -n "$pes")

# The smallest of everything, with counters that pass 2^16, 2^24 or 2^32, by the number of PEs.
cramped() {
    local bases=(0xffff0000 0 0xff0000)
    export ROCSHMEM_GDA_SQ_SIZE=64 ROCSHMEM_MAX_WF_BUFFERS=2 ROCSHMEM_MAX_NUM_CONTEXTS=3
    export ROCSHMEM_GDA_NUM_QPS_PER_PE=2 ROCSHMEM_GDA_COUNTER_BASE=${bases[pes % 3]}
}

# The cpu device as an AMD GPU, or as an NVIDIA one with a shuffled schedule.
like_amd() { export ROCSHMEM_CPU_WAVE_SIZE=64 ROCSHMEM_CPU_LOCKSTEP=on; }
like_nvidia() { export ROCSHMEM_CPU_WAVE_SIZE=32 ROCSHMEM_CPU_SEED=${SEED:-$pes}; }

hostile_nic() { export GDASHMEM_SIM_SEED=${SEED:-$pes} GDASHMEM_SIM_MAX_MESSAGE=65536; }

[[ $configuration == */* ]] || configuration=$(dirname "$0")/configurations/$configuration.sh
# shellcheck source=/dev/null
source "$configuration"
read -ra checker <<<"${CHECKER:-}"
exec "${launch[@]}" "${checker[@]}" "$build/hwtest/$program" "$@"
