# shellcheck shell=bash
# What the test scripts share. Each takes the build directory, and perhaps a device.

build=$(realpath "${1:?usage: $0 BUILD_DIRECTORY [DEVICE]}")
device=${2:-cpu}
run=$build/bin/gdashmem-run
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/tmp"
export TMPDIR=$scratch/tmp ROCSHMEM_HEAP_SIZE=16M
export build device run

fail() {
    echo "FAILED: $*"
    cat "$scratch/err" 2>/dev/null
    exit 1
}

# expect STATUS COMMAND...: it ends in time with that status, and leaves no file behind.
expect() {
    local wanted=$1 status=0
    shift
    timeout --kill-after=2 30 "$@" >"$scratch/out" 2>"$scratch/err" || status=$?
    [[ $status == "$wanted" ]] || fail "status $status, not $wanted: $*"
    [[ -z $(ls -A "$TMPDIR") ]] || fail "files were left behind: $*"
}

# expect_failure COMMAND...: any bad status. mpirun mixes the status of the PE that failed
# with those of the PEs that it kills.
# shellcheck disable=SC2016 # the inner shell expands it
expect_failure() { expect 0 sh -c '! "$@"' sh "$@"; }

# said out|err PATTERN: the last command printed a line that matches.
said() {
    grep -Eq -- "$2" "$scratch/$1" || fail "no line of std$1 matches: $2"
}

# expect_one_message PATTERN COMMAND...: it fails, with one message that matches.
expect_one_message() {
    local pattern=$1
    shift
    expect 1 "$@"
    [[ $(grep -Ec '^gdashmem(-run)?: ' "$scratch/err") == 1 ]] || fail "not one message: $*"
    tr '\n' ' ' <"$scratch/err" | grep -Eq -- "$pattern" || fail "the message lacks: $pattern"
    echo "ok $pattern"
}

# skip REASON: ends a test that this host cannot run, which GDASHMEM_REQUIRE_ALL forbids.
skip() {
    echo "SKIPPED: $*"
    ! grep -Eiq '^GDASHMEM_REQUIRE_ALL:\w+=(1|on|yes|true|y)$' "$build/CMakeCache.txt" ||
        fail "GDASHMEM_REQUIRE_ALL is set"
    exit 77
}

# enter_namespaces UNSHARE_OPTION...: runs the script again from its start, as root in new ones.
enter_namespaces() {
    local why status=0

    [[ ! ${INSIDE_NAMESPACES:-} ]] || return 0
    why=$(unshare --map-root-user "$@" true 2>&1) ||
        skip "it needs user namespaces, which a chroot, a container or AppArmor may forbid ($why)"
    INSIDE_NAMESPACES=1 TMPDIR=$(dirname "$scratch") \
        unshare --map-root-user "$@" "$0" "$build" "$device" || status=$?
    exit "$status"
}
