#!/usr/bin/env bash
# compare.sh BUILD_DIRECTORY PEER_PROGRAM [CHART.svg]: runs `gdashmem-perf post` and then a peer's
# program that prints the same columns, and reports how many times faster each row is. NIC (mlx5)
# chooses the queues.
set -euo pipefail

build=${1:?usage: $0 BUILD_DIRECTORY PEER_PROGRAM [CHART.svg]} peer=${2:?the peer program is missing}
ours=$(timeout 120 "$build/bin/gdashmem-perf" post --csv --nic "${NIC:-mlx5}")
theirs=$(timeout 120 "$peer")

awk -F , -v chart="${3:-}" '
    FNR == 1 { next }
    NR == FNR { peer[$1, $2, $3, $4] = $5; next }
    {
        op = $1
        sub(/^(bnxt|connectx8)_/, "", op)
        gsub(/_(owned|group|deferred|shmem|regions)/, "", op)
        if (!((op, $2, $3, $4) in peer))
            next
        label[++rows] = sprintf("%s, %d x %d, %d QPs", $1, $2, $3, $4)
        times[rows] = $5 / peer[op, $2, $3, $4]
        most = times[rows] > most ? times[rows] : most
        printf "%-52s %8.2f against %8.2f M/s: %5.2f times, %d registers\n",
            label[rows], $5, peer[op, $2, $3, $4], times[rows], $6
    }
    END {
        if (!rows || chart == "")
            exit !rows
        scale = 360 / (most > 1 ? most : 1)
        printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"720\" height=\"%d\" " \
            "font-family=\"sans-serif\" font-size=\"12\">\n", 20 * rows + 40 >chart
        print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>" >chart
        print "<text x=\"300\" y=\"18\">Posting rate, in multiples of the peer (the line)</text>" >chart
        for (row = 1; row <= rows; row++) {
            y = 20 * row + 10
            printf "<text x=\"292\" y=\"%d\" text-anchor=\"end\">%s</text>", y + 11, label[row] >chart
            printf "<rect x=\"300\" y=\"%d\" width=\"%.1f\" height=\"14\" fill=\"#4a7fb5\"/>",
                y, times[row] * scale >chart
            printf "<text x=\"%.1f\" y=\"%d\">%.1f</text>\n",
                305 + times[row] * scale, y + 11, times[row] >chart
        }
        printf "<path d=\"M%.1f 26v%d\" stroke=\"black\"/></svg>\n", 300 + scale, 20 * rows + 4 >chart
    }' <(echo "$theirs") <(echo "$ours")
