#!/usr/bin/env bash
# gpu-test.sh BUILD_DIRECTORY cuda|hip [PATTERN]: runs hwtest and the examples on this host's GPUs.
# PATTERN picks among names such as queues.mlx5-32.8. JOBS runs that many at once, and LIMIT gives
# each that many seconds. CHECKER, such as compute-sanitizer, is passed on to hwtest/run.sh.
set -uo pipefail

build=${1:?usage: $0 BUILD_DIRECTORY cuda|hip [PATTERN]} device=${2:?say cuda or hip} pattern=${3:-.}
root=$(dirname "$0")/..
hwtest=$root/hwtest
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# shellcheck source=scripts/mps.sh
source "$root/scripts/mps.sh"

[[ $device != cuda ]] || start_mps "$work"

# run_one NAME COMMAND...
run_one() {
    local name=$1 start=$SECONDS verdict=ok
    shift
    [[ $name =~ $pattern ]] || return 0
    timeout --kill-after=5 "${LIMIT:-300}" "$@" >"$work/$name.log" 2>&1 </dev/null || verdict=FAILED
    echo "$verdict $name ($((SECONDS - start)) s)" | tee -a "$work/verdicts"
    [[ $verdict == ok ]] && return
    grep '^ok' "$work/$name.log" | tail -n 1
    grep -v '^ok' "$work/$name.log" | head -n 12
    sleep 5 # MPS refuses new clients while it recovers from one that was killed
}

start_one() {
    while (($(jobs -pr | wc -l) >= ${JOBS:-1})); do wait -n; done
    run_one "$@" &
}

for file in "$hwtest"/configurations/*.sh; do
    configuration=$(basename "$file" .sh)
    for source in "$hwtest"/suite/*.c; do
        program=$(basename "$source" .c)
        # Under MPS a PE's streams share two hardware queues, and one test keeps two waiting. More
        # for every PE would use up the GPU's.
        queues=$([[ $program == kernels ]] && echo 8 || echo 2)
        for pes in 1 2 3 8; do
            start_one "$program.$configuration.$pes" env "CUDA_DEVICE_MAX_CONNECTIONS=$queues" \
                "$hwtest/run.sh" "$build" "$program-$device" "$configuration" "$pes"
        done
    done
done
wait

regions=(guards own_memory)
[[ $device != cuda ]] || regions+=(cuda_memory)
[[ ! -e $build/CMakeCache.txt ]] ||
    cmake --build "$build" --parallel "$(nproc)" --target "${regions[@]/%/-$device}"
for program in "${regions[@]}"; do
    for configuration in ipc-32 mlx5-32 bnxt-64 ionic-32 mixed-mlx5 two-mlx5 ro-openmpi; do
        start_one "regions.$program.$configuration" \
            "$hwtest/run.sh" "$build" "regions/$program-$device" "$configuration" 3
    done
done
wait

# The rest run one at a time, since their kernels take the whole GPU.
for configuration in ipc-32 mlx5-32 mixed-mlx5 bnxt-32 ionic-32 two-mixed ro-openmpi; do
    run_one "ep.$configuration" env "ROCSHMEM_DEVICE=$device" \
        "$hwtest/run.sh" "$build" ep/ep-exchanges "$configuration" 4
done
for job in ipc-32.2 ipc-64.5 mixed-mlx5.4; do
    run_one "streams.$job" env CUDA_DEVICE_MAX_CONNECTIONS=2 "$hwtest/run.sh" "$build" \
        "streams/on_stream-$device" "${job%.*}" "${job#*.}"
done
for script in peers/rails peers/choices ep/rails; do
    run_one "${script/\//.}" env CUDA_DEVICE_MAX_CONNECTIONS=2 "$hwtest/$script.sh" "$build" "$device"
done
run_one examples "$root/examples/run.sh" "$build" "$device"
run_one check "$hwtest/tools/check.sh" "$build" "$device"
[[ $device != cuda ]] || run_one rtc env ON_GPU=1 "$hwtest/rtc/run.sh" "$build" "$device"
run_one counters "$hwtest/launch/counters.sh" "$build" "$device"

# In a build with -DGDASHMEM_PYTHON=ON, for a Python that has PyTorch for this GPU, and pytest.
if [[ -d $build/python ]]; then
    run_one python env PROVIDERS='ipc mlx5 ro' "$root/python/tests/run.sh" "$build" "$device" 2
    for provider in mlx5 bnxt ionic ro; do
        run_one "deep_ep.$provider" env GDASHMEM_SIM_SEED=1 "NIC=${provider/ro/mlx5}" \
            "PROVIDERS=$provider" "$root/python/tests/run.sh" "$build" "$device" 2 -k test_deep_ep
    done
    run_one python-examples "$root/python/tests/examples.sh" "$build" "$device"
fi

# These fill the GPU, or end processes while kernels run. MPS allows neither among its clients.
alone=(env "CUDA_MPS_PIPE_DIRECTORY=$work/none")
run_one full-device "${alone[@]}" "$hwtest/run.sh" "$build" "launch/job-$device" ro-openmpi 2 \
    one_word many_groups full_device
run_one worlds "${alone[@]}" "$hwtest/worlds/run.sh" "$build" "$device"
run_one programs "${alone[@]}" "$hwtest/programs/run.sh" "$build" "$device"
for script in "$hwtest"/faults/*.sh; do
    run_one "faults.$(basename "$script" .sh)" "${alone[@]}" "$script" "$build" "$device"
done

touch "$work/verdicts"
passed=$(grep -c '^ok' "$work/verdicts")
failed=$(grep -c '^FAILED' "$work/verdicts")
echo "$passed passed, $failed failed"
((passed > 0 && failed == 0))
