#!/usr/bin/env bash
# Prints the rows of docs/settings.md, from the table in <gdashmem/settings.h>.
set -euo pipefail

{
    sed '/^#include/d' "$(dirname "$0")/../include/gdashmem/settings.h"
    echo '#define ROW(field, name, kind, value, range, meaning) @ROW #name @ value @ range @ meaning'
    echo 'GDA_SETTINGS(ROW)'
} | cc -E -P -x c - | tr '\n' ' ' | sed 's/@ROW/\n/g' | tail -n +2 | awk -F ' *@ *' '{
    gsub(/" "|"|^ +| +$/, "")
    gsub(/\|/, ", ")
    sub(/\.\./, " to ", $3)
    sub(/^\^/, "power of two, ", $3)
    printf "| `ROCSHMEM_%s` | %s | %s | %s |\n", $1, $2, $3, $4
}'
