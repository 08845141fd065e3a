/*
 * The tables in which inline code finds a region by its handle: one for each side, laid out as in
 * <gdashmem/internal/base/mr_layout.h>. The caller holds the table's lock.
 */
#ifndef CORE_WORLD_MR_TABLE_H
#define CORE_WORLD_MR_TABLE_H

#include "world.h"

#include <gdashmem/internal/base/mr_layout.h>

/* What one transport keeps for a region. */
struct gda_mr_binding {
    void *handle; /* the provider's registration or import; null if there is none */
    struct gda_addr_key start;
    bool host_only; /* kernels cannot use `start` */
    bool has_blob;
    struct gda_exchange_blob blob;
};

/* The host's own record of a region that the program registered or imported. */
struct gda_mr_entry {
    gda_mr_handle handle;
    struct gda_memory memory; /* `base` is the owner's address */
    int pe;                   /* the owner */
    unsigned access;
    bool imported, exported;
    uint32_t slot, generation;        /* the owner's, with remote access; see mr_slots.h */
    struct gda_mr_binding bindings[]; /* by transport */
};

/* Numbers that were given back. The oldest is taken first. */
struct gda_free_list {
    uint32_t *next;
    uint32_t first, last, count;
};

void gda_free_list_put(struct gda_free_list *list, uint32_t number);
uint32_t gda_free_list_take(struct gda_free_list *list);

enum {
    GDA_MR_TABLE_SIZES = 4,
};

struct gda_mr_table {
    pthread_mutex_t lock;
    uint32_t capacity, used; /* indices from `used` on were never given out */
    struct gda_mr_entry **entries;
    struct gda_free_list vacant;

    /* A table that was outgrown stays, since a running kernel may still read it. */
    unsigned sizes;
    struct gda_mr_row *blocks[GDA_MR_TABLE_SIZES][GDA_SIDES]; /* each is [transport][row] */

    /* For the host's lists that a kernel copies. Made at first use, under a lock of their own. */
    pthread_mutex_t copy_lock;
    gda_stream copy_stream;
    void *copy_pieces;
};

/* Gives the entry its handle, and shows it to both sides. Kernels may be running. */
gda_status gda_mr_table_add(gda_world *world, struct gda_mr_entry *entry);
gda_status gda_mr_table_remove(gda_world *world, const struct gda_mr_entry *entry);
void gda_mr_table_destroy(gda_world *world);

/* Null after gda_fail. */
struct gda_mr_entry *gda_mr_table_find(const gda_world *world, gda_mr_handle handle);

#endif
