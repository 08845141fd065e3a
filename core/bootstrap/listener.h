/*
 * A listener that admits only those who know the job's secret, and then watches their connections.
 * It never waits for any one client.
 */
#ifndef CORE_BOOTSTRAP_LISTENER_H
#define CORE_BOOTSTRAP_LISTENER_H

#include "socket.h"

#include <sys/queue.h>

enum {
    GDA_SECRET_BYTES = 16,
};

/* The first bytes on every connection. */
struct gda_hello {
    uint8_t secret[GDA_SECRET_BYTES];
    uint64_t timeout_ns;
    int32_t pe, n_pes;
    union gda_endpoint listener;
};

struct gda_guest {
    int fd;
    struct gda_hello hello;
    size_t hello_bytes;
    void *data; /* the owner's */
    TAILQ_ENTRY(gda_guest) link;
};

struct gda_gate {
    int listener, epoll, wakeup;
    uint8_t secret[GDA_SECRET_BYTES];
    TAILQ_HEAD(gda_guests, gda_guest) strangers, guests;
    unsigned stranger_count;
};

/* Fills in the endpoint's port. */
gda_status gda_gate_open(struct gda_gate *gate, union gda_endpoint *endpoint,
                         const uint8_t *secret);
void gda_gate_close(struct gda_gate *gate);

/*
 * A guest that was just admitted, or that has sent something, or left. Null at the deadline, after
 * gda_gate_wake, or for no reason.
 */
struct gda_guest *gda_gate_wait(struct gda_gate *gate, uint64_t deadline);
void gda_gate_wake(struct gda_gate *gate); /* from any thread */
void gda_gate_dismiss(struct gda_gate *gate, struct gda_guest *guest);

#endif
