#!/usr/bin/env bash
# write_backs.sh SOURCE COMPILER...: in AMD assembly, each L2 write-back (buffer_wbl2) is waited for
# before the next store, atomic or branch. Otherwise a flag could overtake its data. A source
# without any write-back fails too, since nothing was checked, unless MAY_HAVE_NONE is set.
set -euo pipefail

"${@:2}" --cuda-device-only -S -o - "$1" | awk -v may_have_none="${MAY_HAVE_NONE:-0}" '
    /s_waitcnt.*vmcnt\(0\)/ { pending = 0 }
    pending && /(flat|global|buffer)_(store|atomic)|s_c?branch|s_setpc/ {
        print "the write-back in line " pending " is not complete in line " NR ": " $0
        wrong++
        pending = 0
    }
    /buffer_wbl2/ {
        write_backs++
        pending = NR
    }
    END {
        print write_backs + 0 " write-backs, " wrong + 0 " without a wait"
        exit !(write_backs || may_have_none) || wrong
    }'
