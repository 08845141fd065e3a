#!/usr/bin/env bash
# blocks.sh BUILD_DIRECTORY LANGUAGE COMPILER...: compiles the manual's blocks in that language.
# extract.awk says how they are written.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=hwtest/lib.sh
source "$here/../lib.sh"
language=$2 compiler=("${@:3}")

# Prints the name of each block that it compiles.
compile_page() (
    folder=$(mktemp -d -p "$scratch")
    awk -v folder="$folder" -f "$here/extract.awk" "$1" && cd "$folder" || exit
    for block in *."$language"; do
        "${compiler[@]}" "$block" || exit
        echo "ok ${1##*/} $block"
    done
    # A header is compiled by the blocks that include it.
    for header in *.h; do
        grep -qF "#include \"$header\"" ./* || fail "no block of $1 includes $header"
    done
)

refuses() {
    printf '%s\n' "${@:2}" >"$scratch/page.md"
    ! compile_page "$scratch/page.md" >"$scratch/err" 2>&1 || fail "this passed: ${*:2}"
    said err "$1"
}

shopt -s nullglob globstar
for page in "$here"/../../{*.md,docs/**/*.md}; do
    compile_page "$(realpath "$page")" || exit
done | tee "$scratch/out"

if [[ $language == c ]]; then
    said out '^ok verbs.md'
    refuses 'page.md:3:.*absent' 'Text' '```c' 'int x = absent;' '```'
    refuses 'page.md:1: name the' '```' 'int x;' '```'
    refuses 'page.md:1: this looks like C' '    rocshmem_init();'
fi
