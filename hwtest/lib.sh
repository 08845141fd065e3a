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
