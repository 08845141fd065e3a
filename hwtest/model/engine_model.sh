#!/usr/bin/env bash
# Checks the engine's protocol with spin, exhaustively, and that removing any rule fails.
# SIZES lists WAVESxPOSTS to check. After a change to the model, try 2x3 too.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
cp "$(dirname "$0")/engine.pml" "$scratch"
cd "$scratch"

check() {
    spin "$@" -a engine.pml >err || fail "spin refuses the model"
    cc "$optimisation" -w -DSAFETY -DMEMLIM=4096 -o pan pan.c
    ./pan -m10000 -w22 >err || true
    ! grep -Eq 'depth too small|out of memory|MEMLIM' err || fail "the search was cut short: $*"
}

optimisation=-O1
for size in ${SIZES:-3x1 2x2}; do
    check "-DWAVES=${size%x*}" "-DPOSTS=${size#*x}"
    said err 'errors: 0$'
    echo "ok $size: $(grep 'states, stored' err)"
done
optimisation=-O0 # these searches end early
for rule in MARK_ORDER HAND_OVER ROOM BACKLOG DEFERRAL; do
    check "-DBREAK_$rule"
    said err 'errors: 1$'
    echo "ok without $rule: $(grep -m1 '^pan:1' err)"
done
