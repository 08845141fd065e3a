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

/* What a peer needs to reach a port. It travels as the provider's address card. */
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

gda_status gda_nic_open(struct gda_nic *nic, const struct gda_nic_vendor *vendor,
                        const struct gda_provider_env *env);
void gda_nic_close(struct gda_nic *nic);
void gda_nic_describe(const struct gda_nic *nic, char *text, size_t size);

static inline const char *gda_nic_name(const struct gda_nic *nic)
{
    return ibv_get_device_name(nic->context->device);
}

/* How to reach a peer, and with what MTU. Fails if the two ports are on different kinds of link. */
gda_status gda_nic_route(const struct gda_nic *nic, int pe, const struct gda_nic_address *peer,
                         struct ibv_ah_attr *route, enum ibv_mtu *mtu);

/* For the provider table. `self` must start with a struct gda_nic. */
gda_status gda_nic_register_memory(void *self, const struct gda_memory *memory, void **registration,
                                   uint32_t *lkey, struct gda_card *card);
gda_status gda_nic_attach_memory(void *self, void *registration, int pe,
                                 const struct gda_card *card, struct gda_span *window);
void gda_nic_deregister_memory(void *self, void *registration);

/* What to do when the kernel will not pin this kind of memory for a NIC. */
const char *gda_nic_pinning_remedy(const struct gda_device *device);

/* The cause and the remedy for a failed work request. */
const char *gda_nic_explain(enum ibv_wc_status status);

#endif
