/*
 * A TCP listener that accepts only clients which know the job's secret, and then polls their
 * connections. A connection is pending until its hello has arrived. No client can block the
 * listener.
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

struct gda_connection {
    int fd;
    struct gda_hello hello;
    size_t hello_bytes;
    void *data; /* the owner's */
    TAILQ_ENTRY(gda_connection) link;
};

struct gda_listener {
    int fd, epoll, wakeup;
    uint8_t secret[GDA_SECRET_BYTES];
    TAILQ_HEAD(gda_connections, gda_connection) pending, connections;
    unsigned pending_count;
    int accept_error; /* EMFILE or ENFILE if the last wait could not accept a connection, else 0 */
};

/* Fills in the endpoint's port. */
gda_status gda_listener_open(struct gda_listener *listener, union gda_endpoint *endpoint,
                             const uint8_t *secret);
void gda_listener_close(struct gda_listener *listener);

/*
 * Returns a connection that has just sent its hello, has data, or has closed. Null at the deadline,
 * after gda_listener_wake, or spuriously.
 */
struct gda_connection *gda_listener_wait(struct gda_listener *listener, uint64_t deadline);
void gda_listener_wake(struct gda_listener *listener); /* from any thread */
void gda_listener_drop(struct gda_listener *listener, struct gda_connection *connection);

#endif
