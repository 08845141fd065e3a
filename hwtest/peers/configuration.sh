# shellcheck shell=bash disable=SC2016 # each PE's own shell expands it
# For hwtest/run.sh: HOSTS hosts, on a fabric that drops all traffic between rails unless FABRIC is
# full. With ROUND_ROBIN set, consecutive PEs are on different hosts.
export ROCSHMEM_PROVIDER=ipc,${NIC:=mlx5} ROCSHMEM_PEERS=${ROCSHMEM_PEERS-rail}
export GDASHMEM_SIM_SHOW_TRAFFIC=1
[[ $NIC == ro ]] || launch+=(--sim "$NIC")
launch+=(sh -c 'locals=$((GDASHMEM_N_PES / HOSTS))
    host=$((GDASHMEM_PE / locals)) rail=$((GDASHMEM_PE % locals))
    [ -z "$ROUND_ROBIN" ] || host=$((GDASHMEM_PE % HOSTS)) rail=$((GDASHMEM_PE / HOSTS))
    [ "$FABRIC" != full ] || rail=0
    ROCSHMEM_BOOTSTRAP_HOSTID=$host GDASHMEM_SIM_RAIL=$rail exec "$@"' sh)
if [[ $NIC == bnxt ]]; then like_amd; else like_nvidia; fi
hostile_nic
