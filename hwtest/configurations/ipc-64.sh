# shellcheck shell=bash
export ROCSHMEM_PROVIDER=ipc
like_amd
cramped
