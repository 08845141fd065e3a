/*
 * How many NICs each PE uses. NIC i of a PE connects to NIC i of each peer, so all PEs use the same
 * number. Each NIC is a transport, from GDA_TRANSPORT_NETWORK on, and carries the queues whose
 * index is i modulo that number.
 */
#ifndef CORE_WORLD_NICS_H
#define CORE_WORLD_NICS_H

#include <gdashmem/provider.h>

struct gda_nics {
    unsigned count; /* 1 also where the network has no NIC of its own, or the job no network */
    int provider;   /* the one that has them, if there are several */

    /* For a warning. */
    unsigned hoped;  /* the most that any PE has, or has asked for by number */
    int shortest_pe; /* the first that has only `count` */
};

/* How many NICs of a loaded provider this PE could use, within its settings. */
unsigned gda_nics_on_offer(const struct gda_provider_env *env, int provider);

/* Collective. Agrees on the number before anything is sized by it. */
gda_status gda_nics_choose(gda_world *world);

/* Call once the transports are up, since another provider may have been taken. */
void gda_nics_confirm(gda_world *world);

/* Appends " (NAME)" for the NIC that carries a provider's queue, if the PE has several. */
void gda_append_nic(const gda_world *world, int provider, unsigned queue, char *text, size_t size);

#endif
