#!/usr/bin/env bash
# gpu-test.sh BUILD_DIRECTORY cuda|hip [PATTERN]: runs the hwtest programs on this host's GPUs.
# PATTERN picks among names such as queues.mlx5-32.8. JOBS runs that many at once.
set -uo pipefail

build=$1 device=$2 pattern=${3:-.}
hwtest=$(dirname "$0")/../hwtest
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Without MPS, processes that share an NVIDIA GPU take turns on it. This daemon is the script's own.
if [[ $device == cuda && -z ${CUDA_MPS_PIPE_DIRECTORY:-} ]]; then
    export CUDA_MPS_PIPE_DIRECTORY=$work/mps CUDA_MPS_LOG_DIRECTORY=$work/mps
    mkdir "$work/mps"
    nvidia-cuda-mps-control -d &&
        trap 'echo quit | timeout 20 nvidia-cuda-mps-control; rm -rf "$work"' EXIT
fi

run_one() {
    local name=$1 start=$SECONDS verdict=ok
    shift
    timeout --kill-after=5 "${LIMIT:-120}" "$@" >"$work/$name.log" 2>&1 || verdict=FAILED
    echo "$verdict $name ($((SECONDS - start)) s)" | tee -a "$work/verdicts"
    [[ $verdict == ok ]] || grep -v '^ok' "$work/$name.log" | head -n 12
}

for source in "$hwtest"/*.c; do
    program=$(basename "$source" .c)
    for file in "$hwtest"/configurations/*.sh; do
        configuration=$(basename "$file" .sh)
        for pes in 1 2 3 8; do
            [[ $program.$configuration.$pes =~ $pattern ]] || continue
            while (($(jobs -pr | wc -l) >= ${JOBS:-1})); do wait -n; done
            run_one "$program.$configuration.$pes" \
                "$hwtest/run.sh" "$build" "$program-$device" "$configuration" "$pes" &
        done
    done
done
wait

# These kill processes while kernels run, which MPS does not survive.
for script in "$hwtest"/failures/*.sh; do
    name=failures.$(basename "$script" .sh)
    [[ $name =~ $pattern ]] || continue
    CUDA_MPS_PIPE_DIRECTORY=$work/none run_one "$name" "$script" "$build" "$device"
done

touch "$work/verdicts"
passed=$(grep -c '^ok' "$work/verdicts")
failed=$(grep -c '^FAILED' "$work/verdicts")
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
