# shellcheck shell=bash
launch+=(--sim bnxt)
like_nvidia
cramped
hostile_nic
