/*
 * The libibverbs set-up that NIC providers share. A provider embeds a struct gda_nic, and uses:
 *
 *   ports.c      to find the vendor's usable ports, and open the best ones for this PE
 *   topology.c   through ports.c, to rank ports by PCIe distance
 *   address.c    to choose a GID, and to build the address vector (ibv_ah_attr) for a peer
 *   memory.c     to register host and GPU memory as MRs
 *   rings.c      to allocate and register the memory of the rings
 *   doorbells.c  to let kernels reach a doorbell register, directly or through relay.c
 *   vendor.c     to find a vendor's library at run time, and to connect a QP by verbs
 *   messages.c   to log, and to explain an error CQE
 */
#ifndef PROVIDERS_COMMON_NIC_H
#define PROVIDERS_COMMON_NIC_H

#include <gdashmem/provider.h>
#include <infiniband/verbs.h>

/* How to tell a vendor's RDMA devices from others, and how to open one. */
struct gda_nic_vendor {
    const char *provider;
    bool (*recognises)(struct ibv_device *device);
    /* Returns null after calling gda_fail(). */
    struct ibv_context *(*open)(struct ibv_device *device);
};

/* What a peer needs to reach a port. The provider's `open` sends it in its exchange blob. */
struct gda_nic_address {
    union ibv_gid gid;
    uint16_t lid;
    uint8_t mtu; /* enum ibv_mtu */
    uint8_t is_roce;
    uint8_t max_reads; /* reads and atomics in flight that one QP accepts as responder */
};

/* An open RDMA device, the one port of it that this PE uses, and a protection domain. */
struct gda_nic {
    const struct gda_provider_env *env;
    struct ibv_context *context;
    struct ibv_pd *pd;
    struct ibv_device_attr device;
    struct ibv_port_attr port;
    uint8_t port_number;
    uint8_t gid_index;
    struct gda_nic_address address;
};

/*
 * Among the vendor's ports that work and that the settings allow, a PE uses the best
 * `env->nic_count`. These say how many of those there are, and open number `env->nic`.
 */
unsigned gda_nic_count(const struct gda_nic_vendor *vendor, const struct gda_provider_env *env);
gda_status gda_nic_open(struct gda_nic *nic, const struct gda_nic_vendor *vendor,
                        const struct gda_provider_env *env);
void gda_nic_close(struct gda_nic *nic);
void gda_nic_describe(const struct gda_nic *nic, char *text, size_t size);

static inline const char *gda_nic_name(const struct gda_nic *nic)
{
    return ibv_get_device_name(nic->context->device);
}

/* Fills in `address` and `gid_index` from `port`. gda_nic_open calls it. */
gda_status gda_nic_find_address(struct gda_nic *nic);
bool gda_nic_is_routable(const struct gda_nic *nic);

/* How to reach a peer, and with what MTU. Fails if the two ports are on different kinds of link. */
gda_status gda_nic_route(const struct gda_nic *nic, int pe, const struct gda_nic_address *peer,
                         struct ibv_ah_attr *route, enum ibv_mtu *mtu);

/* For the provider table. `self` must start with a struct gda_nic. */
const char *gda_nic_device_name(const void *self);
gda_status gda_nic_register_memory(void *self, const struct gda_memory *memory, void **registration,
                                   uint32_t *lkey, struct gda_exchange_blob *blob);
gda_status gda_nic_attach_memory(void *self, void *registration, int pe,
                                 const struct gda_exchange_blob *blob, struct gda_addr_key *window);
void gda_nic_deregister_memory(void *self, void *registration);
gda_status gda_nic_register_region(void *self, const struct gda_memory *memory, unsigned access,
                                   void **registration, uint32_t *lkey,
                                   struct gda_exchange_blob *blob);
gda_status gda_nic_import_region(void *self, int pe, const struct gda_memory *memory,
                                 const struct gda_exchange_blob *blob, struct gda_import *import);

/*
 * Makes one attempt to register memory: by `dmabuf`, or by virtual address if that is null. Returns
 * the handle, or null with errno set.
 */
typedef void *gda_pin_fn(void *context, const struct gda_memory *memory,
                         const struct gda_dmabuf *dmabuf);

/* Tries a dmabuf for GPU memory, and then the address. `what` is for messages, as in "rings". */
gda_status gda_nic_pin(const struct gda_nic *nic, const struct gda_memory *memory, const char *what,
                       gda_pin_fn *pin, void *context, void **handle);

/* The same, but its error gives only the cause, for a caller with a fallback or another remedy. */
gda_status gda_nic_try_pin(const struct gda_nic *nic, const struct gda_memory *memory,
                           const char *what, gda_pin_fn *pin, void *context, void **handle);

/* What to do when the kernel will not pin this kind of memory for a NIC. */
const char *gda_nic_pinning_remedy(const struct gda_device *device);

enum gda_note_level {
    GDA_NOTE_WARNING = GDA_LOG_WARN,
    GDA_NOTE_INFO = GDA_LOG_INFO,
};

/* Tells the user how the NIC was set up. */
void gda_nic_note(const struct gda_nic *nic, enum gda_note_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The cause and the remedy for a failed work request. */
const char *gda_nic_explain(enum ibv_wc_status status);

#endif
