# shellcheck shell=bash
# Without MPS, processes that share an NVIDIA GPU take turns on it, and each wait costs a time slice.

# start_mps DIRECTORY: starts a private daemon, unless one is named already. It changes no setting
# of the card. The daemon and the directory go when the script ends.
start_mps() {
    [[ -z ${CUDA_MPS_PIPE_DIRECTORY:-} ]] || return 0
    mps_parent=$1
    export CUDA_MPS_PIPE_DIRECTORY=$1/mps CUDA_MPS_LOG_DIRECTORY=$1/mps
    mkdir "$1/mps"
    nvidia-cuda-mps-control -d || return 0
    trap 'echo quit | timeout 20 nvidia-cuda-mps-control || true; rm -rf "$mps_parent"' EXIT
}
