# shellcheck shell=bash
launch+=(--sim bnxt)
like_amd
if ((${pes:?} % 2)); then cramped; fi
