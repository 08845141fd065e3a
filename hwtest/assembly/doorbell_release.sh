#!/usr/bin/env bash
# doorbell_release.sh COMPILER...: in AMD assembly, each doorbell store must follow a system-scope
# release (an L2 write-back, waited for) with no other store between the two.
set -euo pipefail

"$@" --cuda-device-only -S -o - -DGDA_ONLY_PROVIDER=mlx5 "$(dirname "$0")/doorbell_probe.c" | awk '
    /amdgcn_target.*gfx94/ { has_scope_bits = 1 }
    /^[.A-Za-z_].*:/ { written_back = released = 0 }
    /buffer_wbl2/ { written_back = !has_scope_bits || /sc0 sc1/ }
    /s_waitcnt.*vmcnt\(0\)/ { released = written_back }
    /gdashmem doorbell/ { is_doorbell = 1 }
    /(flat|global)_(store|atomic)/ {
        doorbells += is_doorbell
        if (is_doorbell && !(released && /store_dwordx2/)) {
            print "no release before line " NR ": " $0
            wrong++
        }
        is_doorbell = written_back = released = 0
    }
    END {
        print doorbells + 0 " doorbell stores, " wrong + 0 " without a release"
        exit !doorbells || wrong
    }'
