/* Inside the mesh: messages between two PEs. Each direction has its own connection. */
#ifndef CORE_BOOTSTRAP_LINKS_H
#define CORE_BOOTSTRAP_LINKS_H

#include "mesh.h"
#include "util/log.h"

#include <pthread.h>

enum gda_frame_type {
    GDA_FRAME_DATA,
    GDA_FRAME_NOTICE,
    GDA_FRAME_GOODBYE,
    GDA_FRAME_TYPES,
};

struct gda_frame_header {
    uint32_t type, bytes;
};

enum gda_notice_kind {
    GDA_NOTICE_FAILURE, /* followed by its message */
    GDA_NOTICE_EXIT,
    GDA_NOTICE_DEATH,
    GDA_NOTICE_LEAVING,
    GDA_NOTICE_POSITION,
    GDA_NOTICE_REPORTED,  /* it has printed the failure */
    GDA_NOTICE_EXPULSION, /* a death that a PE has declared */
    GDA_NOTICE_KINDS,
};

/* An event that concerns one PE. Every PE forwards it once: see notices.c. */
struct gda_notice {
    uint32_t kind;
    int32_t pe;
    uint64_t value; /* an exit status, the number of a query for positions, or the PE that expels */
    struct gda_position position;
};

struct gda_message;

struct gda_peer {
    union gda_endpoint listener;
    int out;     /* opened by the first send */
    size_t told; /* how many of the notices it has been sent */

    STAILQ_HEAD(, gda_message) inbox;
    bool said_goodbye, is_dead, is_leaving;
    _Atomic bool is_expelled;
    uint64_t query; /* the last that it answered */
    struct gda_position position;
};

struct gda_mesh {
    int my_pe, n_pes;
    uint64_t timeout_ns;
    _Atomic bool is_up; /* start-up is over */
    struct gda_hello hello;
    struct gda_peer *peers;
    pthread_mutex_t send_lock; /* each peer's `out` and `told`; taken before `lock` */

    /* A thread reads all the time, so that no send can wait for another. */
    struct gda_listener listener;
    pthread_t reader;
    bool is_listening;
    _Atomic bool reading, out_of_step;

    pthread_mutex_t lock; /* the rest of each peer, and all below */
    pthread_cond_t changed;
    struct gda_notice *notices; /* in the order heard, so a cause travels before its effects */
    size_t notice_count;
    char failure[GDA_MESSAGE_BYTES];
    bool is_reported;
    int exit_status;
    unsigned deaths;
    uint64_t query;
};

/* links.c */
gda_status gda_links_start(struct gda_mesh *mesh);
void gda_links_stop(struct gda_mesh *mesh);
gda_status gda_link_send(struct gda_mesh *mesh, int pe, const void *data, size_t bytes);
gda_status gda_link_receive(struct gda_mesh *mesh, int pe, void *data, size_t bytes);

/* With send_lock held. False with errno set. */
bool gda_link_send_frame(struct gda_mesh *mesh, int pe, enum gda_frame_type type, const void *data,
                         size_t bytes, uint64_t deadline);

/* notices.c. Receiving gives false for a damaged notice. */
bool gda_notice_receive(struct gda_mesh *mesh, const void *frame, size_t bytes);
void gda_notice_add(struct gda_mesh *mesh, enum gda_notice_kind kind, int pe);

/* Waits for a busy sender only if `patient`. True if it should be called again soon. */
bool gda_notices_forward(struct gda_mesh *mesh, bool patient);

#endif
