#!/usr/bin/env bash
# The manual's settings are the library's, and its links lead somewhere.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
root=$(dirname "$0")/../..

expect 0 "$root/scripts/settings-table.sh"
grep '^| `' "$root/docs/settings.md" | diff - "$scratch/out" ||
    fail "docs/settings.md is out of date. Paste in the output of scripts/settings-table.sh"

grep -roE --include='*.md' '\]\([^ :#)]+[#)]' "$root"/{*.md,docs} | while IFS=: read -r page link; do
    [[ -e $(dirname "$page")/${link:2:-1} ]] || fail "$page links to ${link:2:-1}, which is missing"
done
