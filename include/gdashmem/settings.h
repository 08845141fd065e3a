/* Every setting, once: this table drives parsing, gdashmem-info and the manual. */
#ifndef GDASHMEM_SETTINGS_H
#define GDASHMEM_SETTINGS_H

#include <gdashmem/types.h>

/*
 * X(field, name after ROCSHMEM_, kind, default, range or choices, meaning)
 *
 * SIZE and COUNT have a range "min..max", which a "^" before it limits to powers of two. A CHOICE
 * is stored as its position in "a|b|c".
 */
#define GDA_SETTINGS(X)                                                                            \
    X(provider, PROVIDER, TEXT, "", "",                                                            \
      "auto, or providers in order of preference; gda stands for the NIC providers")               \
    X(backend, BACKEND, TEXT, "", "", "ipc, gda or ro; read when PROVIDER is unset")               \
    X(gda_provider, GDA_PROVIDER, TEXT, "", "",                                                    \
      "the one NIC provider to try; read when PROVIDER is unset")                                  \
    X(disable_mixed_ipc, DISABLE_MIXED_IPC, FLAG, "off", "", "use BACKEND within a host too")      \
    X(device, DEVICE, CHOICE, "auto", "cpu|hip|cuda|auto", "where kernels run and the heap lives") \
    X(heap_size, HEAP_SIZE, SIZE, "1G", "4K..64T", "symmetric heap for each PE")                   \
    X(heap_memory, HEAP_MEMORY, CHOICE, "device", "device|host",                                   \
      "host puts the heap in pinned host memory")                                                  \
    X(max_teams, MAX_NUM_TEAMS, COUNT, "40", "1..4096",                                            \
      "teams that splits can make, beside the world")                                              \
    X(stream_groups, STREAM_GROUPS, COUNT, "0", "0..256",                                          \
      "most work-groups of a collective on a stream; 0 for one on each compute unit")              \
    X(stream_buffer_size, STREAM_BUFFER_SIZE, SIZE, "0", "0..1G",                                  \
      "a team's buffer for collectives on streams; 0 for a 64th of the heap, up to 32M")           \
    X(timeout, TIMEOUT, SECONDS, "600", "", "limit on every wait; 0 for none")                     \
    X(on_error, ON_ERROR, CHOICE, "exit", "exit|return", "what a SHMEM call does after an error")  \
    X(relaxed_ordering, RELAXED_ORDERING, FLAG, "off", "",                                         \
      "puts on the default context need a fence to stay in order, as in OpenSHMEM")                \
    X(debug_level, DEBUG_LEVEL, CHOICE, "warn", "none|error|warn|env|version|info|api|trace",      \
      "how much to print; api logs the host's calls, and trace their steps")                       \
    X(stats, STATS, FLAG, "off", "",                                                               \
      "count operations, bytes, doorbells, waits for room and staging, by peer")                   \
    X(max_contexts, MAX_NUM_CONTEXTS, COUNT, "1024", "1..1048576",                                 \
      "contexts that kernels can create")                                                          \
    X(max_host_contexts, MAX_NUM_HOST_CONTEXTS, COUNT, "64", "1..65536",                           \
      "contexts that the host can create")                                                         \
    X(wave_buffers, MAX_WF_BUFFERS, COUNT, "1024", "1..65536",                                     \
      "4 KiB buffers in which waves fetch results and stage data")                                 \
    X(qps_per_pe, GDA_NUM_QPS_PER_PE, COUNT, "4", "1..1024", "kernels' queues to each peer")       \
    X(peers, PEERS, TEXT, "all", "",                                                               \
      "the PEs that get network queues: all, rail, host, none, or such as 0,4-7,+1,-1")            \
    X(host_queues, HOST_QUEUES, FLAG, "on", "",                                                    \
      "give the host network queues of its own, beside the kernels'")                              \
    X(local_atomics, LOCAL_ATOMICS, CHOICE, "nic", "nic|device",                                   \
      "in a job with a network, what does the atomics on mapped peers")                            \
    X(sq_size, GDA_SQ_SIZE, COUNT, "1024", "^64..16384", "slots in a send queue")                  \
    X(counter_base, GDA_COUNTER_BASE, COUNT, "0", "0..0x1000000000000",                            \
      "where queue counters start, rounded down to a multiple of 65536; for testing wraps")        \
    X(hca, USE_IB_HCA, TEXT, "", "", "the NIC to use")                                             \
    X(hca_list, HCA_LIST, TEXT, "", "", "the NICs to choose from, or after ^ those to avoid")      \
    X(nics_per_pe, GDA_NUM_NICS_PER_PE, COUNT, "0", "0..8",                                        \
      "NICs for each PE, nearest first; 0 for one, or for those that the next settings choose")    \
    X(merge_nics, GDA_MERGE_NICS, FLAG, "off", "", "use every NIC within GDA_NET_MERGE_LEVEL")     \
    X(merge_level, GDA_NET_MERGE_LEVEL, CHOICE, "pix", "pix|pxb|phb|sys",                          \
      "the farthest NIC to merge: past one PCIe switch, several, one socket, or any")              \
    X(force_merge, GDA_NET_FORCE_MERGE, TEXT, "", "",                                              \
      "a PE's NICs, in order; PEs take the groups between semicolons in turn")                     \
    X(gid_index, GDA_GID_INDEX, TEXT, "", "", "the entry of the port's GID table to use")          \
    X(traffic_class, GDA_TRAFFIC_CLASS, COUNT, "0", "0..255", "traffic class of all packets")      \
    X(service_level, GDA_SERVICE_LEVEL, COUNT, "0", "0..15",                                       \
      "service level, or Ethernet priority")                                                       \
    X(max_reads, GDA_MAX_READS, COUNT, "128", "1..128",                                            \
      "an upper limit on the reads and atomics in flight on a QP")                                 \
    X(dmabuf, GDA_ENABLE_DMABUF, FLAG, "on", "", "try dmabuf before peer memory for GPU memory")   \
    X(doorbell, GDA_DOORBELL, CHOICE, "auto", "auto|gpu|cpu", "who rings the kernels' doorbells")  \
    X(doorbell_record, GDA_DOORBELL_RECORD, FLAG, "off", "",                                       \
      "mlx5: write the doorbell record even on a NIC that does not need it")                       \
    X(flush, GDA_FLUSH, CHOICE, "auto", "auto|on|off",                                             \
      "whether kernels flush the NIC's writes before they use them")                               \
    X(ro_carrier, RO_CARRIER, CHOICE, "auto", "auto|mpi|libfabric", "what carries ro's requests")  \
    X(bootstrap_timeout, BOOTSTRAP_TIMEOUT, SECONDS, "120", "",                                    \
      "limit on waiting for PEs at start-up; 0 for none")                                          \
    X(bootstrap_interface, BOOTSTRAP_SOCKET_IFNAME, TEXT, "", "",                                  \
      "the interface on which a unique id listens")                                                \
    X(bootstrap_family, BOOTSTRAP_SOCKET_FAMILY, CHOICE, "unspec",                                 \
      "unspec|inet|inet6|af_unspec|af_inet|af_inet6", "its address family")                        \
    X(host_id, BOOTSTRAP_HOSTID, TEXT, "", "", "PEs with equal values count as one host")          \
    X(cpu_wave_size, CPU_WAVE_SIZE, COUNT, "64", "^32..64", "cpu device: lanes in a wave")         \
    X(cpu_lockstep, CPU_LOCKSTEP, FLAG, "off", "",                                                 \
      "cpu device: a lane that waits on a queue holds up its wave, as on AMD GPUs")                \
    X(cpu_seed, CPU_SEED, COUNT, "0", "0..0xffffffffffffffff",                                     \
      "cpu device: shuffles the schedule unless 0")                                                \
    X(cpu_threads, CPU_THREADS, COUNT, "0", "0..1024",                                             \
      "cpu device: worker threads; 0 for one on each core, from 2 to 8")                           \
    X(cpu_resident_threads, CPU_RESIDENT_THREADS, COUNT, "16384", "1..1048576",                    \
      "cpu device: a worker that holds this many lanes starts no more work-groups")                \
    X(cpu_stack_size, CPU_STACK_SIZE, SIZE, "128K", "16K..64M", "cpu device: stack for each lane")

/* X(rocSHMEM's other name, the setting): read when the setting is unset. Of numbers the largest
 * wins. */
#define GDA_SETTING_ALIASES(X)                                                                     \
    X(DISABLE_IPC, DISABLE_MIXED_IPC)                                                              \
    X(RO_DISABLE_IPC, DISABLE_MIXED_IPC)                                                           \
    X(GDA_NUM_QPS_PER_PE_DEFAULT_CTX, GDA_NUM_QPS_PER_PE)                                          \
    X(GDA_NUM_QPS_PER_PE_USR_CTX, GDA_NUM_QPS_PER_PE)                                              \
    X(SQ_SIZE, GDA_SQ_SIZE)

/* rocSHMEM's settings that have nothing to act on here. They draw no warning. */
#define GDA_IGNORED_SETTINGS                                                                       \
    "HEAP_ALLOCATOR_TYPE|UNIQUEID_WITH_MPI|MAX_SYMM_REGIONS|GDA_NUM_USER_BUFFERS|"                 \
    "GDA_ALTERNATE_QP_PORTS|GDA_PCIE_RELAXED_ORDERING|GDA_OVERRIDE_NIC_FIRMWARE_CHECK|"            \
    "GDA_ALLTOALLV_WG_ALGO|GDA_NIC_POLICY|"                                                        \
    "RO_PROGRESS_DELAY|RO_NET_CPU_QUEUE|SDMA_ENABLED|SDMA_THRESHOLD|SDMA_NUM_CHANNELS|"            \
    "SDMA_SPREAD_CHANNELS|LDS_STAGE_PUT_THRESHOLD|LDS_STAGE_GET_THRESHOLD|LDS_STAGE_TILE_BYTES|"   \
    "SLAB_SIZE|NUM_DCIs|NUM_DCT|USE_CQ_GPU_MEM|USE_SQ_GPU_MEM|LIB_DIR"

/* The values of the CHOICE settings, in the order of their words above. */

enum {
    GDA_DEVICE_AUTO = GDA_DEVICE_KINDS, /* the others are those of gda_device_kind */
};

enum gda_heap_memory {
    GDA_HEAP_ON_DEVICE,
    GDA_HEAP_ON_HOST,
};

enum gda_on_error {
    GDA_ON_ERROR_EXIT,
    GDA_ON_ERROR_RETURN,
};

enum gda_log_level {
    GDA_LOG_NONE,
    GDA_LOG_ERROR,
    GDA_LOG_WARN,
    GDA_LOG_ENV,
    GDA_LOG_VERSION,
    GDA_LOG_INFO,
    GDA_LOG_API,   /* every call that the host makes, with its arguments */
    GDA_LOG_TRACE, /* and the library's steps inside them */
};

enum gda_local_atomics {
    GDA_ATOMICS_BY_NIC,
    GDA_ATOMICS_BY_DEVICE,
};

enum gda_pci_distance {
    GDA_PCI_PIX,
    GDA_PCI_PXB,
    GDA_PCI_PHB,
    GDA_PCI_SYS,
};

enum gda_doorbell_choice {
    GDA_DOORBELL_AUTO,
    GDA_DOORBELL_GPU,
    GDA_DOORBELL_CPU,
};

enum gda_flush_choice {
    GDA_FLUSH_AUTO,
    GDA_FLUSH_ON,
    GDA_FLUSH_OFF,
};

enum gda_netmod_choice {
    GDA_NETMOD_AUTO,
    GDA_NETMOD_MPI,
    GDA_NETMOD_LIBFABRIC,
};

typedef char GDA_SETTING_TEXT[256];
typedef uint64_t GDA_SETTING_SIZE;
typedef uint64_t GDA_SETTING_COUNT;
typedef uint64_t GDA_SETTING_SECONDS; /* in nanoseconds */
typedef uint64_t GDA_SETTING_CHOICE;
typedef uint64_t GDA_SETTING_FLAG;

#define GDA_SETTING_FIELD(field, name, kind, ...) GDA_SETTING_##kind field;

struct gda_settings {
    GDA_SETTINGS(GDA_SETTING_FIELD)
};

#endif
