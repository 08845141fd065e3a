/* Inside the mesh: messages between two PEs. Each direction has its own connection. */
#ifndef CORE_BOOTSTRAP_LINKS_H
#define CORE_BOOTSTRAP_LINKS_H

#include "mesh.h"
#include "report.h"

#include <pthread.h>

struct gda_message;

struct gda_peer {
    union gda_endpoint listener;
    int out; /* opened by the first send */
    bool has_left;
    STAILQ_HEAD(, gda_message) inbox;
};

struct gda_mesh {
    int my_pe, n_pes;
    uint64_t timeout_ns;
    struct gda_hello hello;
    struct gda_peer *peers;
    pthread_mutex_t send_lock;

    /* A thread reads all the time, so that no send can wait for another. */
    struct gda_gate gate;
    pthread_t reader;
    bool has_gate;
    _Atomic bool reading, out_of_step, has_spread;

    _Atomic int exit_code; /* one more than the status */

    pthread_mutex_t lock; /* inboxes, has_left and failure */
    pthread_cond_t news;
    char failure[GDA_MESSAGE_BYTES];
};

gda_status gda_links_start(struct gda_mesh *mesh);
void gda_links_stop(struct gda_mesh *mesh);
gda_status gda_link_send(struct gda_mesh *mesh, int pe, const void *data, size_t bytes);
gda_status gda_link_receive(struct gda_mesh *mesh, int pe, void *data, size_t bytes);

#endif
