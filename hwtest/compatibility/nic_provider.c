/* What a provider for a NIC could use of providers/common in 0.1.0. It only has to compile. */
#include "common/doorbells.h"
#include "common/nic.h"

const struct {
    gda_status (*open)(struct gda_nic *, const struct gda_nic_vendor *,
                       const struct gda_provider_env *);
    void (*close)(struct gda_nic *);
    void (*describe)(const struct gda_nic *, char *, size_t);
    const char *(*name)(const struct gda_nic *);
    gda_status (*route)(const struct gda_nic *, int, const struct gda_nic_address *,
                        struct ibv_ah_attr *, enum ibv_mtu *);
    gda_status (*pin)(const struct gda_nic *, const struct gda_memory *, const char *,
                      void *(*)(void *, const struct gda_memory *, const struct gda_dmabuf *),
                      void *, void **);
    const char *(*remedy)(const struct gda_device *);
    void (*note)(const struct gda_nic *, enum gda_note_level, const char *, ...);
    const char *(*explain)(enum ibv_wc_status);
} nic_calls = {gda_nic_open,           gda_nic_close, gda_nic_describe,
               gda_nic_name,           gda_nic_route, gda_nic_pin,
               gda_nic_pinning_remedy, gda_nic_note,  gda_nic_explain};

const struct {
    gda_status (*open)(const struct gda_nic *, const struct gda_device *, unsigned,
                       struct gda_doorbells **);
    gda_status (*add)(struct gda_doorbells *, void *, uint64_t **);
    uint32_t (*caps)(const struct gda_doorbells *);
    void (*close)(struct gda_doorbells *);
} doorbell_calls = {gda_doorbells_open, gda_doorbells_add, gda_doorbells_caps, gda_doorbells_close};

static gda_status connect_all(void *self, const struct gda_card *addresses)
{
    const struct gda_nic *nic = self;
    const struct gda_nic_address *own = (const void *)&addresses[nic->env->my_pe];
    struct ibv_ah_attr route;
    enum ibv_mtu mtu;

    gda_nic_note(nic, GDA_NOTE_INFO, "port %u, GID %u, MTU %u, %d QPs, %u bytes, %u reads, %p, %p",
                 nic->port_number, nic->gid_index, nic->address.mtu, nic->device.max_qp,
                 nic->port.max_msg_sz, own->max_reads, (void *)nic->context, (void *)nic->pd);
    return gda_nic_route(nic, nic->env->my_pe, own, &route, &mtu);
}

GDA_PLUGIN_EXPORT const struct gda_provider_ops gda_provider = {
    .abi = GDA_DEVICE_ABI,
    .connect = connect_all,
    .register_memory = gda_nic_register_memory,
    .attach_memory = gda_nic_attach_memory,
    .deregister_memory = gda_nic_deregister_memory,
};
