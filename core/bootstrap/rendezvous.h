/*
 * The rendezvous is the server that the PEs of a job first connect to: a thread in the launcher, or
 * in the process that made the unique id. It tells each PE where its first partners listen, and
 * after that plays no part.
 */
#ifndef CORE_BOOTSTRAP_RENDEZVOUS_H
#define CORE_BOOTSTRAP_RENDEZVOUS_H

#include "listener.h"

#include <gdashmem/verbs.h>

enum {
    GDA_ID_MAGIC = 0x31616467, /* "gda1" */
    GDA_MAX_ROUNDS = 20,
    GDA_MAX_PES = 1 << GDA_MAX_ROUNDS,
};

/* What a gda_unique_id holds. */
struct gda_job_id {
    uint32_t magic;
    uint8_t secret[GDA_SECRET_BYTES];
    union gda_endpoint rendezvous;
};

GDA_STATIC_ASSERT(sizeof(struct gda_job_id) <= sizeof(gda_unique_id), "the id is too large");

/* The answer to a hello. PEs that gave no port only ask about the hosts, and come again. */
struct gda_rendezvous_reply {
    uint32_t status;
    uint32_t on_one_host; /* all PEs came from one address */
    char message[400];
    union gda_endpoint partners[GDA_MAX_ROUNDS]; /* of the PEs 1, 2, 4 ... before this one */
};

struct gda_rendezvous;

/*
 * With `handle` null it serves one job and then ends by itself. Otherwise it serves each init of
 * the same PEs, until the process ends.
 */
gda_status gda_rendezvous_start(union gda_endpoint endpoint, gda_unique_id *id,
                                struct gda_rendezvous **handle);

/* Fails at once every job that would wait for this PE. */
void gda_rendezvous_report_exit(struct gda_rendezvous *rendezvous, int pe);

#endif
