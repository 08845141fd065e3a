# Follows every path through AMD assembly to each doorbell store, and checks that
#   - a system-scope release comes before it, with no ordinary store in between;
#   - it lies in a loop, in which lanes take turns, and each turn waits for the one before.
#
# A path is in one of these states:
#   dirty      an ordinary store has not been released
#   flushing   an L2 write-back has started
#   released   it has been waited for
#   ringing    a doorbell store has started
#   rung       it has been waited for

function next_state(at, state) {
    if (at in is_doorbell)
        return "ringing"
    if (code[at] ~ /(flat|global)_(store|atomic)|s_swappc/)
        return "dirty"
    if (code[at] ~ /buffer_wbl2/ && (!has_scope_bits || code[at] ~ /sc0 sc1/))
        return "flushing"
    if (code[at] ~ /s_waitcnt.*vmcnt\(0\)/)
        return state == "flushing" ? "released" : state == "ringing" ? "rung" : state
    return state
}

function visit(at, state) {
    if (at <= NR && !((at, state) in reached)) {
        reached[at, state]
        todo[++waiting] = at " " state
    }
}

function complain(at, problem) {
    print "line " at ", " problem ":" code[at]
    wrong++
}

{ code[NR] = $0 }
/amdgcn_target.*gfx9[45]/ { has_scope_bits = 1 }
/^\.L.*:/ { line_of[substr($1, 1, length($1) - 1)] = NR }
/^[A-Za-z_].*:/ { visit(NR, "dirty") }
/s_c?branch/ { target[NR] = $2 }
/gdashmem doorbell/ { is_marked = 1 }
is_marked && /(flat|global)_store/ {
    is_doorbell[NR]
    is_marked = 0
}

END {
    while (waiting) {
        split(todo[waiting--], step, " ")
        at = step[1] + 0
        state = next_state(at, step[2])
        if (at in target)
            visit(line_of[target[at]], state)
        if (code[at] !~ /s_branch|s_setpc|s_endpgm/)
            visit(at + 1, state)
    }
    for (at in is_doorbell) {
        doorbells++
        if (code[at] !~ /store_dwordx2/)
            complain(at, "not one store of 8 bytes")
        if ((at, "dirty") in reached || (at, "flushing") in reached)
            complain(at, "no release before")
        if ((at, "ringing") in reached || !((at, "rung") in reached))
            complain(at, "lanes do not take turns")
    }
    print doorbells + 0 " doorbell stores, " wrong + 0 " faults"
    exit !doorbells || wrong
}
