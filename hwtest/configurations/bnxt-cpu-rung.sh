# shellcheck shell=bash
launch+=(--sim bnxt)
export ROCSHMEM_GDA_DOORBELL=cpu
like_amd
if ((${pes:?} % 2 == 0)); then cramped; fi
