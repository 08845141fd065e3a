# shellcheck shell=bash disable=SC2034
# Commands that start a job on this host with each MPI, and keep its traffic there.

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm
export OMPI_MCA_mpi_yield_when_idle=1
export UCX_TLS=self,sm UCX_NET_DEVICES=lo FI_PROVIDER=tcp FI_TCP_IFACE=lo
export FI_OFI_RXM_MSG_RX_SIZE=16 # libfabric otherwise clears 50 MiB of buffers at each init

openmpi=("$(command -v mpirun.openmpi || echo mpirun)" --oversubscribe --bind-to none)
mpich=(mpiexec.hydra -launcher fork -hosts 127.0.0.1 -iface lo)
