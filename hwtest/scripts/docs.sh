#!/usr/bin/env bash
# The manual's settings are the library's, and its verbs example compiles.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
root=$(dirname "$0")/../..

expect 0 "$root/scripts/settings-table.sh"
grep '^| `' "$root/docs/settings.md" | diff - "$scratch/out" ||
    fail "docs/settings.md is out of date. Paste in the output of scripts/settings-table.sh"

# shellcheck disable=SC2016 # these are Markdown fences
sed -n '/^```c$/,/^```$/{//!p}' "$root/docs/verbs.md" >"$scratch/verbs.c"
expect 0 cc -std=c11 -Wall -Werror -I"$root/include" -I"$build/include" -c "$scratch/verbs.c" \
    -o "$scratch/verbs.o"
