#!/usr/bin/env bash
# compare.sh BUILD_DIRECTORY [RUNS]: host calls over ipc beside Open MPI's OpenSHMEM, on 2 PEs.
# Each figure is the median of the runs, which alternate between the two.
set -euo pipefail

bin=${1:?usage: $0 BUILD_DIRECTORY [RUNS]}/bin runs=${2:-5}
source=$(dirname "$0")/hostbench.c
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$bin/gdashmem-cc" -O2 "$source" -o "$scratch/ours"
oshcc -O2 "$source" -o "$scratch/theirs"

# Shared memory and loopback only.
oshrun=(oshrun -n 2 --allow-run-as-root --oversubscribe --bind-to core -x "UCX_TLS=sm,self"
    --mca btl "self,vader" --mca oob_tcp_if_include lo --mca osc ^ucx)
for ((run = 0; run < runs; run++)); do
    ROCSHMEM_PROVIDER=ipc "$bin/gdashmem-run" -n 2 "$scratch/ours" >>"$scratch/ours.txt"
    # Open MPI 4.1 can crash in finalize, after its figures are out.
    "${oshrun[@]}" "$scratch/theirs" >>"$scratch/theirs.txt" 2>"$scratch/errors" || true
done

median() {
    awk -v name="$1" '$1 == name { print $2, $3 }' "$scratch/$2.txt" | sort -g |
        awk -v runs="$runs" 'NR == int(runs / 2) + 1 { print } END { exit NR != runs }'
}

printf '%-12s %12s %12s %14s\n' call gdashmem "Open MPI" "times better"
for name in p fetch-add barrier ping-pong init; do
    ours=$(median "$name" ours)
    theirs=$(median "$name" theirs) || { cat "$scratch/errors" >&2 && exit 1; }
    echo "$name $ours $theirs" |
        awk '{ printf "%-12s %9.1f %s %9.1f %s %14.1f\n", $1, $2, $3, $4, $5, $4 / $2 }'
done
