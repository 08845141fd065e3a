# shellcheck shell=bash
launch+=(--sim ionic)
like_nvidia
cramped
hostile_nic
