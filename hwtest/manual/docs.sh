#!/usr/bin/env bash
# The manual's settings are the library's, and its links lead somewhere.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
root=$(dirname "$0")/../..

expect 0 "$root/scripts/settings-table.sh"
grep '^| `' "$root/docs/settings.md" | diff - "$scratch/out" ||
    fail "docs/settings.md is out of date. Paste in the output of scripts/settings-table.sh"

links=$root/hwtest/manual/links.sh
expect 0 "$links" "$root"/{*.md,docs,examples}

printf '%s\n' '# A B, c' '[1](#a-b-c) [2](page.md#absent) [3](absent.md)' >"$scratch/page.md"
expect 1 "$links" "$scratch/page.md"
said err 'links to page.md#absent,'
said err 'links to absent.md,'
[[ $(wc -l <"$scratch/err") == 2 ]] || fail "a good link was refused"
