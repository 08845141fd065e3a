#include "vendor.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MIN_RNR_TIMER = 12, /* 0.64 ms */
    ACK_TIMEOUT = 20,   /* 4.3 s */
    RETRIES = 7,
};

bool gda_nic_has_pci_vendor(const struct ibv_device *device, unsigned id)
{
    char path[sizeof(device->ibdev_path) + 32], wanted[sizeof("pci:v00000000")];
    char alias[sizeof(wanted)];
    bool found;
    FILE *file;

    snprintf(wanted, sizeof(wanted), "pci:v%08X", id);
    snprintf(path, sizeof(path), "%s/device/modalias", device->ibdev_path);
    file = fopen(path, "re");
    found = file && fgets(alias, sizeof(alias), file) && strcmp(alias, wanted) == 0;
    if (file)
        fclose(file);
    return found;
}

struct ibv_context *gda_nic_open_device(struct ibv_device *device, const char *library)
{
    struct ibv_context *context = ibv_open_device(device);

    if (!context)
        gda_fail(GDA_ERR_UNSUPPORTED,
                 "%s cannot be opened: %s. Check the permissions of /dev/infiniband, and that %s "
                 "and the kernel driver are of one release",
                 ibv_get_device_name(device), strerror(errno), library);
    return context;
}

/* A search by file name could load another copy, so this follows a pointer of the context. */
void *gda_nic_vendor_library(const struct gda_nic *nic, const char *symbol, const char **path)
{
    void *inside = dlsym(RTLD_DEFAULT, symbol);
    Dl_info found;

    if (!inside)
        memcpy(&inside, &nic->context->ops.post_send, sizeof(inside));
    if (!dladdr(inside, &found))
        return NULL;
    *path = found.dli_fname;
    return dlopen(found.dli_fname, RTLD_NOW | RTLD_NOLOAD);
}

gda_status gda_nic_connect_qp(const struct gda_nic *nic, struct ibv_qp *qp,
                              struct gda_nic_peer peer, gda_modify_qp_fn *modify, enum ibv_mtu *mtu)
{
    static const int changes[] = {
        [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
        [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                        IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
        [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                        IBV_QP_MAX_QP_RD_ATOMIC,
    };
    int reads = nic->device.max_qp_init_rd_atom;
    struct ibv_qp_attr attributes = {
        .port_num = nic->port_number,
        .qp_access_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
                           IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
        .dest_qp_num = peer.qp_number,
        .rq_psn = GDA_NIC_FIRST_PSN,
        .sq_psn = GDA_NIC_FIRST_PSN,
        .max_dest_rd_atomic = nic->address.max_reads,
        .min_rnr_timer = MIN_RNR_TIMER,
        .timeout = ACK_TIMEOUT,
        .retry_cnt = RETRIES,
        .rnr_retry = RETRIES,
    };
    struct gda_nic_address address;
    gda_status status;

    memcpy(&address, peer.address, sizeof(address));
    attributes.max_rd_atomic = reads < address.max_reads ? (uint8_t)reads : address.max_reads;
    status = gda_nic_route(nic, peer.pe, &address, &attributes.ah_attr, &attributes.path_mtu);
    for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS && status == GDA_OK; state++) {
        int error;

        attributes.qp_state = (enum ibv_qp_state)state;
        error = modify(nic, qp, &attributes, IBV_QP_STATE | changes[state]);
        if (error)
            status = gda_fail(GDA_ERR_SYSTEM, "%s cannot connect to PE %d: %s. %s",
                              gda_nic_name(nic), peer.pe, strerror(abs(error)),
                              state == IBV_QPS_RTR
                                  ? "Check that its network interface can ping the peer's"
                                  : "See `dmesg`");
    }
    *mtu = attributes.path_mtu;
    return status;
}
