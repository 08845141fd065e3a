#!/usr/bin/env bash
# Which NICs a GPU takes when it takes several, on the host of amd/host.xml.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
HWLOC_XMLFILE=$(dirname "$0")/../amd/host.xml
export HWLOC_XMLFILE
declare -A levels=([any]=-1 [pix]=0 [pxb]=1 [phb]=2 [sys]=3)

# takes GPU WANTED LEVEL 'NIC...': each is given by its bus.
takes() {
    expect 0 "$build/hwtest/nics/places" "$1" "$2" "${levels[$3]}" 14 15 21 81 93 96
    [[ $(<"$scratch/out") == "$4" ]] || fail "$*, but it took $(<"$scratch/out")"
}

# GPUs with the same NICs differ in their first.
takes 11 2 any '14 15'
takes 12 2 any '15 14'
takes 11 3 any '14 15 21'
takes 11 8 pix '14 15'
takes 11 8 phb '14 15 21'

# Its own switch, a switch below that, its socket, and the other socket, where 82 has the first turn.
takes 92 8 pix '93'
takes 92 8 pxb '93 96'
takes 92 8 phb '93 96 81'
takes 92 8 sys '93 96 81 15 21 14'
takes 92 2 sys '93 96'

# With none near enough, the nearest is taken alone.
takes 82 8 pix '81'
