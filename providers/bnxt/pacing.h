/*
 * Doorbell pacing, set-up. device.h describes the protocol, for which a poster reads two pages: the
 * kernel driver's pacing page, and the NIC's page with the FIFO register.
 *
 * The host reads both directly. A GPU reads a copy in host memory, which a thread keeps fresh. It
 * cannot map the driver's page, which is read-only, and its loads may be wider than the register.
 */
#ifndef PROVIDERS_BNXT_PACING_H
#define PROVIDERS_BNXT_PACING_H

#include "../common/nic.h"
#include "device.h"

/* The two pages of an open device. Both are null if the driver does not pace. */
struct bnxt_pacing {
    void *driver_page, *register_page;
    struct gda_bnxt_fifo fifo;
};

/* Without pacing the provider still works, so this only notes a failure. */
void bnxt_open_pacing(const struct gda_nic *nic, struct bnxt_pacing *pacing);
void bnxt_close_pacing(const struct bnxt_pacing *pacing);

struct bnxt_mirror;

/*
 * Sets `fifo` for posters on `device`, and starts the thread if they need it. Pass `mirror` to
 * bnxt_stop_mirror after a failure too.
 */
gda_status bnxt_watch_fifo(const struct bnxt_pacing *pacing, const struct gda_device *device,
                           struct gda_bnxt_fifo *fifo, struct bnxt_mirror **mirror);
void bnxt_stop_mirror(struct bnxt_mirror *mirror); /* takes null */

#endif
