/* The libfabric netmod: tagged messages on one reliable, connectionless endpoint. */
#include "netmod.h"
#include <gdashmem/util.h>

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>

struct netmod {
    const struct gda_provider_env *env;
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_eq *eq; /* for errors that belong to no transfer */
    struct fid_ep *endpoint;
    struct fid_mr *packets;
    void *descriptor;
    fi_addr_t *peers;
};

struct address {
    char provider[16];
    uint8_t name[64];
};

GDA_STATIC_ASSERT(sizeof(struct address) <= sizeof(struct gda_netmod_address), "it does not fit");
GDA_STATIC_ASSERT(sizeof(struct fi_context2) <= offsetof(struct gda_transfer, owner), "no room");

static gda_status check(int error, const char *call)
{
    if (error >= 0)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM,
                    "fi_%s failed (%s). Set FI_LOG_LEVEL=warn for details, or FI_PROVIDER=tcp for "
                    "plain TCP",
                    call, fi_strerror(-error));
}

#define CALL(name, ...) check(fi_##name(__VA_ARGS__), #name)

static bool is_named(const struct fi_info *info, const char *provider)
{
    const char *name = info->fabric_attr->prov_name;

    return strcspn(name, ";") == strlen(provider) && !strncmp(name, provider, strlen(provider));
}

/* libfabric silently falls back to loopback, where every connection to another host would fail. */
static gda_status check_reach(const struct fi_info *info, const struct gda_provider_env *env)
{
    bool is_ip = info->addr_format == FI_SOCKADDR_IN || info->addr_format == FI_SOCKADDR_IN6;

    if (!is_ip || !info->src_addr || !gda_is_loopback(info->src_addr) ||
        gda_is_loopback(env->bootstrap_address))
        return GDA_OK;
    return gda_fail(GDA_ERR_UNSUPPORTED,
                    "libfabric offers only loopback, but the job spans hosts. Unset FI_TCP_IFACE, "
                    "or name an interface that `ip link` shows in state UP");
}

/*
 * Higher is better, and libfabric's own order breaks ties. TCP takes the interface on which the
 * PEs have met, which is loopback in a job on one host.
 */
static int rate(const struct fi_info *info, const struct gda_provider_env *env)
{
    if (info->ep_attr->max_msg_size < 1 << 20)
        return 0;
    if (is_named(info, "tcp") || is_named(info, "net"))
        return gda_same_address(info->src_addr, env->bootstrap_address) ? 3 : 2;
    return is_named(info, "udp") || is_named(info, "sockets") || is_named(info, "shm") ? 1 : 4;
}

/* The best fabric. If it has several NICs, the PEs of a host are spread over them. */
static struct fi_info *pick(struct fi_info *all, const struct gda_provider_env *env)
{
    struct fi_info *best = all, *nics[32];
    unsigned count = 0;

    for (struct fi_info *info = all; info; info = info->next)
        best = rate(info, env) > rate(best, env) ? info : best;
    if (!best || rate(best, env) < 4)
        return best;
    nics[count++] = best;
    for (struct fi_info *info = best->next; info && count < 32; info = info->next) {
        bool is_new = !strcmp(info->fabric_attr->prov_name, best->fabric_attr->prov_name) &&
                      !strcmp(info->fabric_attr->name, best->fabric_attr->name);

        for (unsigned i = 0; i < count; i++)
            is_new &= strcmp(info->domain_attr->name, nics[i]->domain_attr->name) != 0;
        if (is_new)
            nics[count++] = info;
    }
    return nics[(unsigned)env->local_pe % count];
}

static gda_status find_fabric(const struct gda_provider_env *env, struct fi_info **found)
{
    struct fi_info *hints = fi_allocinfo(), *all = NULL;
    gda_status status;

    if (!hints)
        return gda_out_of_memory();
    hints->caps = FI_TAGGED | FI_LOCAL_COMM | FI_REMOTE_COMM;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR | FI_MR_ENDPOINT;
    status = CALL(getinfo, FI_VERSION(1, 9), NULL, NULL, 0, hints, &all);
    if (status == GDA_OK && !(*found = fi_dupinfo(pick(all, env))))
        status = gda_out_of_memory();
    fi_freeinfo(all);
    fi_freeinfo(hints);
    return status;
}

static gda_status probe(const struct gda_provider_env *env, char *found, size_t size)
{
    struct fi_info *info;
    gda_status status = find_fabric(env, &info);

    if (status == GDA_OK) {
        snprintf(found, size, "libfabric's %s", info->fabric_attr->prov_name);
        fi_freeinfo(info);
    }
    return status;
}

static bool close_fabric(void *self)
{
    struct netmod *netmod = self;
    /* Each of these starts with its struct fid. */
    void *objects[] = {netmod->endpoint, netmod->packets, netmod->cq,    netmod->eq,
                       netmod->av,       netmod->domain,  netmod->fabric};

    for (size_t i = 0; i < sizeof(objects) / sizeof(*objects); i++)
        if (objects[i])
            fi_close(objects[i]);
    fi_freeinfo(netmod->info);
    free(netmod->peers);
    free(netmod);
    return true;
}

/* EFA aborts the process on an internal error if no EQ is bound. PSM cannot bind one. */
static gda_status bind_eq(struct netmod *netmod)
{
    struct fi_eq_attr attributes = {.size = 16, .wait_obj = FI_WAIT_NONE};
    gda_status status = CALL(eq_open, netmod->fabric, &attributes, &netmod->eq, NULL);
    int error;

    if (status != GDA_OK)
        return status;
    error = fi_ep_bind(netmod->endpoint, &netmod->eq->fid, 0);
    return error == -FI_ENOSYS ? GDA_OK : check(error, "ep_bind");
}

static gda_status open_endpoint(struct netmod *netmod)
{
    struct fi_av_attr av = {.type = FI_AV_TABLE, .count = (size_t)netmod->env->n_pes};
    struct fi_cq_attr cq = {.format = FI_CQ_FORMAT_CONTEXT, .size = 4 * GDA_MAX_TRANSFERS};
    gda_status status = CALL(fabric, netmod->info->fabric_attr, &netmod->fabric, NULL);

    if (status == GDA_OK)
        status = CALL(domain, netmod->fabric, netmod->info, &netmod->domain, NULL);
    if (status == GDA_OK)
        status = CALL(av_open, netmod->domain, &av, &netmod->av, NULL);
    if (status == GDA_OK)
        status = CALL(cq_open, netmod->domain, &cq, &netmod->cq, NULL);
    if (status == GDA_OK)
        status = CALL(endpoint, netmod->domain, netmod->info, &netmod->endpoint, NULL);
    if (status == GDA_OK)
        status = CALL(ep_bind, netmod->endpoint, &netmod->av->fid, 0);
    if (status == GDA_OK)
        status = CALL(ep_bind, netmod->endpoint, &netmod->cq->fid, FI_TRANSMIT | FI_RECV);
    if (status == GDA_OK)
        status = bind_eq(netmod);
    return status == GDA_OK ? CALL(enable, netmod->endpoint) : status;
}

static gda_status register_packets(struct netmod *netmod, void *packets, size_t bytes)
{
    int mode = netmod->info->domain_attr->mr_mode;
    gda_status status;

    if (!(mode & FI_MR_LOCAL))
        return GDA_OK;
    status = CALL(mr_reg, netmod->domain, packets, bytes, FI_SEND | FI_RECV, 0, 0, 0,
                  &netmod->packets, NULL);
    if (status == GDA_OK && mode & FI_MR_ENDPOINT)
        status = CALL(mr_bind, netmod->packets, &netmod->endpoint->fid, 0);
    if (status == GDA_OK && mode & FI_MR_ENDPOINT)
        status = CALL(mr_enable, netmod->packets);
    if (status == GDA_OK)
        netmod->descriptor = fi_mr_desc(netmod->packets);
    return status;
}

static gda_status open_fabric(const struct gda_provider_env *env, void *packets, size_t bytes,
                              void **self, struct gda_netmod_address *blob)
{
    struct netmod *netmod = calloc(1, sizeof(*netmod));
    struct address *address = (struct address *)blob->bytes;
    size_t length = sizeof(address->name);
    gda_status status;

    if (!netmod)
        return gda_out_of_memory();
    netmod->env = env;
    netmod->peers = calloc((size_t)env->n_pes, sizeof(*netmod->peers));
    status = netmod->peers ? find_fabric(env, &netmod->info) : gda_out_of_memory();
    if (status == GDA_OK)
        status = check_reach(netmod->info, env);
    if (status == GDA_OK)
        status = open_endpoint(netmod);
    if (status == GDA_OK)
        status = register_packets(netmod, packets, bytes);
    if (status == GDA_OK)
        status = CALL(getname, &netmod->endpoint->fid, address->name, &length);
    if (status != GDA_OK) {
        close_fabric(netmod);
        return status;
    }
    snprintf(address->provider, sizeof(address->provider), "%s",
             netmod->info->fabric_attr->prov_name);
    *self = netmod;
    return GDA_OK;
}

static gda_status connect_fabric(void *self, const struct gda_netmod_address *blobs)
{
    struct netmod *netmod = self;
    const struct address *mine = (const struct address *)blobs[netmod->env->my_pe].bytes;

    for (int pe = 0; pe < netmod->env->n_pes; pe++) {
        const struct address *theirs = (const struct address *)blobs[pe].bytes;

        if (strcmp(theirs->provider, mine->provider) != 0)
            return gda_fail(GDA_ERR_UNSUPPORTED,
                            "libfabric uses %s on PE %d but %s on PE %d. Set FI_PROVIDER to one "
                            "value for the whole job",
                            mine->provider, netmod->env->my_pe, theirs->provider, pe);
        if (fi_av_insert(netmod->av, theirs->name, 1, &netmod->peers[pe], 0, NULL) != 1)
            return check(-FI_EADDRNOTAVAIL, "av_insert");
    }
    return GDA_OK;
}

static bool reaches(void *self, gda_device_kind kind)
{
    (void)self, (void)kind;
    return false;
}

static gda_status status_of(ssize_t result)
{
    return result == 0 ? GDA_OK : result == -FI_EAGAIN ? GDA_AGAIN : GDA_ERR_PEER;
}

static gda_status send_fabric(void *self, struct gda_transfer *transfer)
{
    struct netmod *netmod = self;

    return status_of(fi_tsend(netmod->endpoint, transfer->data, transfer->bytes, netmod->descriptor,
                              netmod->peers[transfer->pe], transfer->lane, transfer));
}

static gda_status receive_fabric(void *self, struct gda_transfer *transfer)
{
    struct netmod *netmod = self;

    return status_of(fi_trecv(netmod->endpoint, transfer->data, transfer->bytes, netmod->descriptor,
                              FI_ADDR_UNSPEC, transfer->lane, 0, transfer));
}

static unsigned poll_fabric(void *self, struct gda_transfer *finished[GDA_MAX_TRANSFERS])
{
    struct netmod *netmod = self;
    struct fi_cq_entry entries[GDA_MAX_TRANSFERS];
    ssize_t count = fi_cq_read(netmod->cq, entries, GDA_MAX_TRANSFERS);
    struct fi_cq_err_entry error = {0};

    if (count == -FI_EAVAIL && fi_cq_readerr(netmod->cq, &error, 0) == 1 && error.op_context) {
        finished[0] = error.op_context;
        finished[0]->failed = true;
        return 1;
    }
    for (ssize_t i = 0; i < count; i++) {
        finished[i] = entries[i].op_context;
        finished[i]->failed = false;
    }
    return count > 0 ? (unsigned)count : 0;
}

static gda_status check_endpoint(void *self)
{
    struct netmod *netmod = self;
    struct fi_eq_err_entry error = {0};
    struct fi_eq_entry entry;
    uint32_t event;

    if (fi_eq_read(netmod->eq, &event, &entry, sizeof(entry), 0) != -FI_EAVAIL ||
        fi_eq_readerr(netmod->eq, &error, 0) < 0)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM,
                    "libfabric reported an error on the endpoint (%s; code %d of %s). Set "
                    "FI_LOG_LEVEL=warn for details",
                    fi_strerror(error.err), error.prov_errno, netmod->info->fabric_attr->prov_name);
}

GDA_PLUGIN_EXPORT const struct gda_netmod_ops gda_netmod = {
    .abi = GDA_DEVICE_ABI,
    .probe = probe,
    .open = open_fabric,
    .connect = connect_fabric,
    .close = close_fabric,
    .reaches = reaches,
    .send = send_fabric,
    .receive = receive_fabric,
    .poll = poll_fabric,
    .check = check_endpoint,
};
