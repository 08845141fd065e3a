# shellcheck shell=bash
export ROCSHMEM_PROVIDER=ipc
like_nvidia
