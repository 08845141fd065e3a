# shellcheck shell=bash
launch+=(--sim ionic)
like_amd
if ((${pes:?} % 2)); then
    export ROCSHMEM_GDA_DOORBELL=cpu
    cramped
fi
