#!/usr/bin/env bash
# debug_build.sh SOURCE COMPILER...: an unoptimised kernel with one put compiles, and stays small.
# With everything inlined, hipcc runs out of stack and nvcc writes over 10 MB.
set -euo pipefail

output=$(mktemp)
trap 'rm -f "$output"' EXIT

"${@:2}" -o "$output" "$1"
bytes=$(stat -c %s "$output")
echo "$bytes bytes"
((bytes > 0 && bytes < 5000000))
