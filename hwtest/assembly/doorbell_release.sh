#!/usr/bin/env bash
# doorbell_release.sh COMPILER...: checks the doorbell stores of one post, in AMD assembly.
set -euo pipefail

here=$(dirname "$0")
"$@" --cuda-device-only -S -o - -DGDA_ONLY_PROVIDER=mlx5 "$here/doorbell_probe.c" |
    awk -f "$here/doorbell_release.awk"
