/* The verbs set-up that NIC providers share: choosing a port, addressing it, registering memory. */
#ifndef PROVIDERS_COMMON_NIC_H
#define PROVIDERS_COMMON_NIC_H

#include <gdashmem/provider.h>
#include <infiniband/verbs.h>

struct gda_nic_vendor {
    const char *provider;
    bool (*recognises)(struct ibv_device *device);
    /* Null after gda_fail(). */
    struct ibv_context *(*open)(struct ibv_device *device);
};

/* What a peer needs to reach a port. It travels as the provider's address blob. */
struct gda_nic_address {
    union ibv_gid gid;
    uint16_t lid;
    uint8_t mtu; /* enum ibv_mtu */
    uint8_t is_roce;
    uint8_t max_reads; /* reads and atomics that it can answer at once, on one queue */
};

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

/* Opens the vendor's best port for this PE, among those that work and that the settings allow. */
gda_status gda_nic_open(struct gda_nic *nic, const struct gda_nic_vendor *vendor,
                        const struct gda_provider_env *env);
void gda_nic_close(struct gda_nic *nic);
void gda_nic_describe(const struct gda_nic *nic, char *text, size_t size);

static inline const char *gda_nic_name(const struct gda_nic *nic)
{
    return ibv_get_device_name(nic->context->device);
}

/* Fills in `address` and `gid_index` from `port`. Opening does so. */
gda_status gda_nic_find_address(struct gda_nic *nic);
bool gda_nic_is_routable(const struct gda_nic *nic);

/* How to reach a peer, and with what MTU. Fails if the two ports are on different kinds of link. */
gda_status gda_nic_route(const struct gda_nic *nic, int pe, const struct gda_nic_address *peer,
                         struct ibv_ah_attr *route, enum ibv_mtu *mtu);

/* For the provider table. `self` must start with a struct gda_nic. */
gda_status gda_nic_register_memory(void *self, const struct gda_memory *memory, void **registration,
                                   uint32_t *lkey, struct gda_exchange_blob *blob);
gda_status gda_nic_attach_memory(void *self, void *registration, int pe,
                                 const struct gda_exchange_blob *blob, struct gda_addr_key *window);
void gda_nic_deregister_memory(void *self, void *registration);

/* One attempt to register memory: by dmabuf, or by address if that is null. Null sets errno. */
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

/* Positions among the choices of ROCSHMEM_DEBUG_LEVEL. */
enum gda_note_level {
    GDA_NOTE_WARNING = 2,
    GDA_NOTE_INFO = 5,
};

/* Tells the user how the NIC was set up. */
void gda_nic_note(const struct gda_nic *nic, enum gda_note_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The cause and the remedy for a failed work request. */
const char *gda_nic_explain(enum ibv_wc_status status);

#endif
