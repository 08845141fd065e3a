# shellcheck shell=bash
# A user's project outside the checkout, with a copy of the first example.
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=hwtest/lib.sh
source "$root/hwtest/lib.sh"
user=$scratch/user
mkdir "$user"
cp "$root/examples/hello.c" "$user"

# Like `expect 0`, for what may take longer.
builds() { "$@" >"$scratch/err" 2>&1 || fail "it does not build: $*"; }

# greets LAUNCHER... PROGRAM
greets() {
    expect 0 "$1" -n 2 "${@:2}"
    said out 'PE 0 was greeted by PE 1'
}

# cmake_block PATTERN: the CMake code in docs/installing.md that matches.
cmake_block() {
    mkdir -p "$scratch/blocks"
    awk -v folder="$scratch/blocks" -f "$root/hwtest/manual/extract.awk" "$root/docs/installing.md"
    cat "$(grep -l "$1" "$scratch"/blocks/*.cmake)"
}
