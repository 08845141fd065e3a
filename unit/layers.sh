#!/usr/bin/env bash
# Includes point one way: a folder uses only itself and the folders before it in its list.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")

# upward FOLDER PREFIX LAYER...: prints each #include PREFIXlayer/ that names a later layer.
upward() {
    local folder=$1 prefix=$2
    shift 2
    while (($# > 1)); do
        grep -rnE "#include $prefix($(IFS='|' && echo "${*:2}"))/" "$folder/$1" || true
        shift
    done
}

violations() (
    cd "$1"
    upward include/gdashmem/internal '<gdashmem/internal/' base queue ops coll api
    upward core '"(\.\./)*' util bootstrap devices memory world health api
    find core include/gdashmem/internal -maxdepth 1 -name '*.[ch]' -printf '%p is in no layer\n'
    # The SHMEM calls' inline code relies on the library's top layer.
    grep -rn '#include <gdashmem/internal/api/' core --exclude-dir=api || true
    grep -rnE '#include "[./]*(core|sim)/' providers include || true
    grep -rnE '#include ["<][./a-z]*(providers|sim)/' core sim include || true
)

found=$(violations "$root")
[[ -z $found ]] || { echo "These includes point the wrong way:"$'\n'"$found" && exit 1; }

# The check itself finds one of each kind.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$root"/{core,include,providers,sim} "$copy"
echo '#include "world/world.h"' >>"$copy/core/devices/loading.c"
echo '#include "../bootstrap/exit.h"' >>"$copy/core/util/log.c"
echo '#include <gdashmem/internal/ops/rma.h>' >>"$copy/include/gdashmem/internal/queue/engine.h"
echo '#include "../../core/util/log.h"' >>"$copy/providers/ro/host.c"
echo '#include <gdashmem/providers/mlx5/layout.h>' >>"$copy/sim/nic.c"
touch "$copy/core/loose.c"
[[ $(violations "$copy" | wc -l) == 6 ]] || { echo "FAILED: planted includes were missed" && exit 1; }
