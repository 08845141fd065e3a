# Turns the rows of compare.sh into a table. The speed-up is that of relaxed ordering over NVSHMEM.
function median(column, row) {
    return times[column, row, int(runs[column, row] / 2) + 1] + 0
}

{
    row = sprintf("%-36s %9d", $2, $3)
    if (!(row in known))
        order[known[row] = ++rows] = row
    for (i = ++runs[$1, row]; i > 1 && times[$1, row, i - 1] > $5 + 0; i--)
        times[$1, row, i] = times[$1, row, i - 1]
    times[$1, row, i] = $5 + 0
    registers[$1, row] = $6
}

END {
    printf "%-36s %9s %10s %10s %10s %8s  %s\n", "row", "bytes", "NVSHMEM", "ordered", "relaxed",
        "speed-up", "registers"
    for (r = 1; r <= rows; r++) {
        row = order[r]
        theirs = median("nvshmem", row)
        ours = median("relaxed", row)
        printf "%s %10.3f %10.3f %10.3f %8.2f  %d %d\n", row, theirs, median("ordered", row), ours,
            ours ? theirs / ours : 0, registers["nvshmem", row], registers["relaxed", row]
        if (theirs && ours && row !~ /^raw/) {
            logs += log(theirs / ours)
            compared++
        }
    }
    if (compared)
        printf "geometric mean of %d speed-ups: %.2f\n", compared, exp(logs / compared)
}
