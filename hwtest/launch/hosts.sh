#!/usr/bin/env bash
# Two hosts with two PEs each, made of namespaces. Nothing in them can reach the real network.
set -euo pipefail
# shellcheck source=hwtest/lib.sh
source "$(dirname "$0")/../lib.sh"
enter_namespaces --net --mount --uts
# shellcheck source=hwtest/launch/mpirun.sh
source "$(dirname "$0")/mpirun.sh"

mount -t tmpfs tmpfs /run
ip netns add far
ip link add name wire type veth peer name wire netns far
for host in '1' '2 -netns far'; do
    read -r number where <<<"$host"
    # shellcheck disable=SC2086 # no word, or two
    printf '%s\n' "address add 192.0.2.$number/24 dev wire" 'link set wire up' 'link set lo up' |
        ip $where -batch -
done
hostname near

# libfabric ignores a link until the kernel marks it as running, about a second later.
is_running() { [[ $(ip "$@" -brief link) =~ wire[^\ ]*\ +UP ]]; }
until is_running && is_running -netns far; do
    ((SECONDS < 30)) || fail "the link between the hosts did not come up"
    sleep 0.05
done

# It stands in for ssh.
cat >"$scratch/shell" <<'END'
#!/bin/sh
shift
exec nsenter --net=/run/netns/far unshare --uts sh -c "hostname far; $*"
END
chmod +x "$scratch/shell"

export OMPI_MCA_oob_tcp_if_include=wire OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=wire
unset FI_TCP_IFACE
mpirun=("${openmpi[@]}" --mca plm_rsh_agent "$scratch/shell" --host '192.0.2.1:2,192.0.2.2:2' -n 4)
job=("$build/hwtest/launch/job-cpu" providers all_greet_all all_signal_all one_word)

said_mixed() {
    said out "^PE 0 of 4: ipc ipc $1 $1$"
    said out "^PE 3 of 4: $1 $1 ipc ipc$"
    said out '^ok one_word'
    echo "ok ipc and $1"
}

expect 0 "${mpirun[@]}" "${job[@]}"
said_mixed ro
[[ $(grep -c 'falling back to the ro provider' "$scratch/err") == 1 ]] || fail "not one warning"

# PMIx alone, and so libfabric.
expect 0 "${mpirun[@]}" env -u OMPI_COMM_WORLD_RANK "${job[@]}"
said_mixed ro

expect 1 "${mpirun[@]}" env -u OMPI_COMM_WORLD_RANK FI_TCP_IFACE=lo "${job[@]}"
said err 'ro: .*libfabric offers only loopback, but the job spans hosts.*FI_TCP_IFACE'

# gdashmem-run only sets the simulator up.
for nic in "$(dirname "$0")"/../../sim/*/; do
    nic=$(basename "$nic")
    expect 0 "$run" -n 1 --sim "$nic" env -u GDASHMEM_JOB_ID -u ROCSHMEM_PROVIDER \
        "${mpirun[@]}" "${job[@]}"
    said_mixed "$nic"
done
