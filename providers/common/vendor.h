/* For providers that open a device with plain verbs, and look up the vendor's calls at run time. */
#ifndef PROVIDERS_COMMON_VENDOR_H
#define PROVIDERS_COMMON_VENDOR_H

#include "nic.h"

enum {
    GDA_NIC_FIRST_PSN = 0,
};

/* A device's name does not tell its vendor, because udev may have renamed it. */
bool gda_nic_has_pci_vendor(const struct ibv_device *device, unsigned id);

/* Returns null after gda_fail(). `library` names the vendor's, for that message. */
struct ibv_context *gda_nic_open_device(struct ibv_device *device, const char *library);

/*
 * The vendor's library, for dlsym and then dlclose; or null. Its functions read the private part of
 * an ibv_context, so this is the copy that opened the device, unless the program has linked one
 * that defines `symbol`. `path` is set if there is one.
 */
void *gda_nic_vendor_library(const struct gda_nic *nic, const char *symbol, const char **path);

/* As ibv_modify_qp, but the error may have either sign. */
typedef int gda_modify_qp_fn(const struct gda_nic *nic, struct ibv_qp *qp,
                             struct ibv_qp_attr *attributes, int mask);

/* The other end of an RC QP. */
struct gda_nic_peer {
    int pe;
    const struct gda_exchange_blob *address; /* holds a struct gda_nic_address */
    uint32_t qp_number;
};

/* Takes an RC QP from RESET to RTS, and sets `mtu` to the path's. */
gda_status gda_nic_connect_qp(const struct gda_nic *nic, struct ibv_qp *qp,
                              struct gda_nic_peer peer, gda_modify_qp_fn *modify,
                              enum ibv_mtu *mtu);

#endif
