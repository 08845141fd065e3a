# shellcheck shell=bash
# What the failure scripts share. PROVIDERS narrows the providers that they try.
# shellcheck source=hwtest/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

export ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME=lo ROCSHMEM_TIMEOUT=60 ROCSHMEM_MAX_WF_BUFFERS=16

is_nic() { [[ -d $(dirname "${BASH_SOURCE[0]}")/../../sim/$1 ]]; }

# for_each_provider FUNCTION: calls it with `provider` set, and `launch` as the launcher for that.
for_each_provider() {
    local built
    built=$(find "$build"/lib* -name 'provider-*.so' | sed 's/.*provider-\(.*\)\.so/\1/' | sort)
    [[ $built ]] || fail "this build has no provider"
    for provider in ${PROVIDERS:-$built}; do
        launch=(env "ROCSHMEM_PROVIDER=$provider" ROCSHMEM_RO_CARRIER=libfabric FI_PROVIDER=tcp
            FI_TCP_IFACE=lo "$run")
        if is_nic "$provider"; then launch+=(--sim "$provider"); fi
        echo "== $provider"
        "$1"
    done
}

# Hides each PE's exit status from the launcher, which would end the others itself. ON_PE, such as
# "1 NAME=VALUE", sets a variable for one PE.
# shellcheck disable=SC2016,SC2034 # the PEs' own shells expand these
unaided=(sh -c '[ "${ON_PE%% *}" = "$GDASHMEM_PE" ] && export ${ON_PE#* }
                "$@"; echo "PE $GDASHMEM_PE ended with $?"' sh)

# ended PES STATUS_PATTERN: that many PEs ended so.
ended() {
    [[ $(grep -Ec "^PE [0-9]+ ended with ($2)$" "$scratch/out") == "$1" ]] ||
        fail "not $1 PEs ended with $2: $(cat "$scratch/out")"
}

said_once() {
    [[ $(grep -Ec '^gdashmem(-run)?: ' "$scratch/err") == 1 ]] || fail "not one message: $1"
    tr '\n' ' ' <"$scratch/err" | grep -Eq -- "$1" || fail "the message lacks: $1"
}
