#!/usr/bin/env bash
# gdashmem-run --trace: what the timeline holds, however the job ends.
# shellcheck disable=SC2016 # jq and the inner shells expand these
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"

command -v jq >/dev/null || fail "jq is missing. Install it"
trace=$scratch/trace.json
exchange=$build/examples/exchange-cpu
words='
    def phase($phase): map(select(.ph == $phase));
    def named($name): map(select(.name == $name));
    def tracks: map(select(.tid and .tid != .pid)) | group_by(.tid);
    def wqes: map(select(.cat == "wqe")) | group_by(.id);
    def pe_of($pid): named("process_name")[] | select(.pid == $pid) | .args.name;'

is_true() { jq -e "$words $1" "$trace" >/dev/null 2>&1; }
holds() { is_true "$2" || fail "in the trace, not so: $1"; }

is_well_formed() {
    holds 'events have what Perfetto needs' \
        'all(.[]; .pid > 0 and .name and (.ph == "M" or (.tid > 0 and .ts > 0 and .cat)))'
    holds 'a track has one name and one process' \
        'all(tracks[]; (named("thread_name") | length) == 1 and (unique_by(.pid) | length) == 1)'
    holds 'a WQE begins once, and then ends at most once' \
        'all(wqes[]; (map(.ph) | . == ["b"] or . == ["b", "e"]) and .[0].name == .[-1].name
                     and .[0].ts <= .[-1].ts)'
}

for nic in mlx5 ionic bnxt; do
    expect 0 "$run" -n 3 --sim $nic --seed 1 --trace "$trace" "$exchange"
    is_well_formed
    holds 'each PE writes one block to each' '. as $all
        | [phase("b")[] | select(.args.bytes == 4096) | .pid as $pid | [($all | pe_of($pid)), .name]]
        | sort == [range(3) as $from | range(3) | ["PE \($from)", "RDMA write to PE \(.)"]]'
    holds 'all WQEs succeed' 'all(wqes[]; .[1].args.status == "ok")'
    holds 'a queue starts with a doorbell, and a completion follows its last WQE' \
        'all(tracks[]; map(select(.cat and .cat != "doorbell"))[-1].name == "completion"
                       and .[1].name == "doorbell")'
done
holds 'bnxt rings its CQs' 'named("CQ doorbell") | length > 0'

# Far more than the pipe holds, into a file that cannot seek.
expect 0 bash -o pipefail -c '"${@:2}" 3>&1 >/dev/null | cat >"$1"' bash "$trace" \
    "$run" -n 2 --sim mlx5 --trace /dev/fd/3 "$build/hwtest/atomics-cpu" one_word_from_everywhere
holds 'no WQE is missing' 'length > 500 and all(tracks[]; phase("b") | map(.args.index)
    | . as $index | all(range(1; length); $index[.] - $index[. - 1] | . == 1 or . == 2))'

expect 1 env GDASHMEM_SIM_FAULT=remote-access@1 ROCSHMEM_TIMEOUT=2 \
    "$run" -n 1 --sim mlx5 --trace "$trace" "$build/hwtest/atomics-cpu" values_on_the_host
is_well_formed
holds 'the failure shows' 'any(.[]; .args.status == "remote-access")
    and any(named("error completion")[]; .args.error == 19)'

for signal in TERM KILL; do
    rm "$trace"
    GDASHMEM_SIM_FAULT=silence@1 ROCSHMEM_TIMEOUT=30 "$run" -n 2 --sim mlx5 --trace "$trace" "$exchange" &
    until grep -qs '"wqe"' "$trace" && is_true true; do
        kill -0 $! || fail "the job ended without a WQE in its trace"
        sleep .1
    done
    kill -$signal $!
    ! wait $! 2>/dev/null || fail "SIG$signal did not end the job"
    is_well_formed
    holds 'stuck WQEs never end' '(phase("b") | length) > 0 and phase("e") == []'
done
rm -r "${TMPDIR:?}"/*

expect 2 "$run" -n 2 --trace "$scratch/unwanted" true
said err 'Add --sim'
[[ ! -e $scratch/unwanted ]] || fail "a refused command made its file"
for file in "$scratch/absent/trace.json" "$scratch" /dev/full; do
    expect 2 "$run" -n 1 --sim mlx5 --trace "$file" echo started
    said err "cannot write the trace to $file: .* Give --trace a writable file"
    [[ ! -s $scratch/out ]] || fail "the job started"
done

expect 0 env ROCSHMEM_PROVIDER=ipc "$run" -n 2 --sim mlx5 --trace "$trace" "$exchange"
said err 'the trace is empty'
is_well_formed

# The file runs out of room during the job.
expect 1 bash -c 'ulimit -S -f 2; exec "$@"' bash "$run" -n 2 --sim mlx5 --trace "$trace" \
    bash -c 'ulimit -S -f hard; exec "$0"' "$exchange"
said out 'every word arrived'
said err 'cannot write the trace to .*File too large'
is_well_formed
