/*
 * The provider contract. A provider is a folder with a device.h, which holds its data path, and a
 * plug-in that exports a struct gda_provider_ops as `gda_provider`.
 *
 * The core brings a provider up on all PEs in steps, and carries the blobs that each step fills in
 * to the peers. If a step fails on any PE, every PE undoes its own. A call that fails has called
 * gda_fail() with the cause and the remedy, and holds on to nothing.
 */
#ifndef GDASHMEM_PROVIDER_H
#define GDASHMEM_PROVIDER_H

#include <gdashmem/device.h>
#include <gdashmem/queue.h>
#include <gdashmem/region_types.h>
#include <gdashmem/settings.h>

/* A provider's CMakeLists.txt names its kind, which gives it its place in `auto`. */
typedef enum gda_provider_kind {
    GDA_PROVIDER_IS_LOCAL,    /* maps the memory of PEs on this host */
    GDA_PROVIDER_IS_NIC,      /* reaches every PE */
    GDA_PROVIDER_IS_FALLBACK, /* reaches every PE, more slowly */
} gda_provider_kind;

/* What one PE tells its peers, such as a port's address or an MR's rkey, in the provider's format.
 */
struct gda_exchange_blob {
    GDA_ALIGNED(8) uint8_t bytes[96];
};

/* The communicator whose ranks are the PEs. The program may free it once init has returned. */
struct gda_mpi_group {
    const char *abi;        /* names the plug-in; null if the job did not start over MPI */
    uint64_t communicator;  /* the bytes of an MPI_Comm */
    const char *linked_abi; /* names the MPI that the program has loaded, if any */
};

struct sockaddr;

enum {
    GDA_MAX_NICS = 8, /* of one PE */
};

/* Valid from open to close. */
struct gda_provider_env {
    int my_pe, n_pes;
    int local_pe, local_pes; /* among the PEs on this host */
    const struct gda_settings *settings;
    const struct gda_device *device;
    struct gda_mpi_group mpi;

    /* Where the other PEs reach this one. Loopback if that will do for all; null in probe. */
    const struct sockaddr *bootstrap_address;

    /* For a provider with count_nics: which of the PE's best `nic_count` NICs to open, from 0. */
    unsigned nic, nic_count;
};

struct gda_memory {
    const struct gda_device *device; /* the cpu device for host memory */
    void *base;
    size_t bytes;
};

/* How this PE reaches a region of a peer's. The core zeroes it first. */
struct gda_import {
    struct gda_addr_key window; /* how WQEs and coarse operations name its first byte */
    bool host_only;             /* kernels cannot use the window */
    void *handle;               /* for release_import; null if nothing is held */
};

/* Queues are made in sets: one for kernels, one for the host. */
struct gda_queue_set {
    const struct gda_device *device; /* the posters' */
    unsigned count;

    /*
     * Host copies, which the core later moves to the device. It has set pe, index, depth and
     * reserved, the first slot, which is a multiple of 65536. The provider sets caps, max_message,
     * hardware, cq and cq_bytes, by the end of connect_queue, and may lower the depth.
     */
    gda_qp **queues;
    uint32_t *numbers; /* out: what the peer needs to connect to each */
    void *handle;      /* the provider's */
};

#define GDA_DECLARE_POINTER(result, name, parameters, arguments) result(*name) parameters;

struct gda_provider_ops {
    unsigned abi;    /* GDA_DEVICE_ABI */
    bool maps_peers; /* it calls gda_device.share. A LOCAL provider need not say so */

    /* Says what it would use, or fails with the reason. It keeps nothing. */
    gda_status (*probe)(const struct gda_provider_env *env, char *found, size_t size);

    /*
     * Optional, as a pair, for a NIC provider that can be opened once for each of several NICs. The
     * first says how many this PE could use, up to `env->nic_count`, and keeps nothing. Such a
     * provider has no coarse operations, and its read returns only once the earlier writes through
     * the peer's NIC are in memory.
     */
    unsigned (*count_nics)(const struct gda_provider_env *env);
    const char *(*nic_name)(const void *self);

    gda_status (*open)(const struct gda_provider_env *env, void **self,
                       struct gda_exchange_blob *address);
    /* Optional. Every PE has opened the provider, and `addresses` has the blob of each. */
    gda_status (*connect)(void *self, const struct gda_exchange_blob *addresses);
    /* Optional. The PE has died, and the job goes on. It may come from any thread, and twice. */
    void (*lose_peer)(void *self, int pe);
    void (*close)(void *self);

    /* Without a blob the memory is only ever the local side of a request. */
    gda_status (*register_memory)(void *self, const struct gda_memory *memory, void **registration,
                                  uint32_t *lkey, struct gda_exchange_blob *blob);
    /*
     * Called for each PE that the provider reaches, this one included. `window` is the address and
     * rkey by which WQEs name the first byte of that PE's copy. For a LOCAL provider the address
     * must also work for plain loads, stores and atomics, from the host and from kernels, until the
     * memory is deregistered: the SHMEM calls and the collectives use it without the provider.
     */
    gda_status (*attach_memory)(void *self, void *registration, int pe,
                                const struct gda_exchange_blob *blob, struct gda_addr_key *window);
    void (*deregister_memory)(void *self, void *registration);

    /*
     * Optional, for <gdashmem/regions.h>. One PE registers a buffer of the program's, which may
     * have any alignment and overlap others, with GDA_ACCESS_ flags. Without remote access there is
     * no blob. deregister_memory undoes it. Any thread may make these calls, at any time.
     *
     * The core checks rights and bounds before each post. A provider that is not LOCAL must also
     * refuse a peer's request once the region is deregistered. If a LOCAL one cannot share a buffer
     * (GDA_ERR_UNSUPPORTED) or import it, the network carries that region. `memory` in an import is
     * the owner's address and length, and this PE's device for such memory.
     */
    gda_status (*register_region)(void *self, const struct gda_memory *memory, unsigned access,
                                  void **registration, uint32_t *lkey,
                                  struct gda_exchange_blob *blob);
    gda_status (*import_region)(void *self, int pe, const struct gda_memory *memory,
                                const struct gda_exchange_blob *blob, struct gda_import *import);
    void (*release_import)(void *self, void *handle);

    gda_status (*create_queues)(void *self, struct gda_queue_set *set);
    /* Optional. `number` is that of the peer's queue with the same index. */
    gda_status (*connect_queue)(void *self, struct gda_queue_set *set, unsigned queue,
                                const struct gda_exchange_blob *address, uint32_t number);
    void (*destroy_queues)(void *self, struct gda_queue_set *set);

    /* The cause and the remedy for a gda_progress.error. */
    void (*explain)(uint32_t error, char *text, size_t size);

    /* GDA_DATA_PATH_OF_name fills in the rest, from the provider's gdashmem_add_provider. */
    GDA_DATA_PATH(GDA_DECLARE_POINTER)
    bool single_poller; /* one wave at a time polls a CQ; ring_cq_db implies it */
};

/* Loads a provider's plug-in, by its id. Only code that builds queues without a world needs to. */
GDA_EXPORT gda_status gda_provider_load(int id);

/*
 * Loads gdashmem/KIND-NAME.so from beside the library, for good, and finds a table in it. A table
 * starts with its GDA_DEVICE_ABI.
 */
GDA_EXPORT gda_status gda_plugin_load(const char *kind, const char *name, const char *symbol,
                                      const void **table);

#endif
