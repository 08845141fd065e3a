/*
 * The bits of a team's handle, and the team's slot: the symmetric memory that its barriers and
 * collectives use. Each side has its own slots.
 */
#ifndef GDASHMEM_INTERNAL_BASE_TEAM_LAYOUT_H
#define GDASHMEM_INTERNAL_BASE_TEAM_LAYOUT_H

#include <gdashmem/internal/base/state.h>

/*
 * A handle points nowhere. Its bits describe the team, so it means the same on the host and in any
 * kernel, and numbering its members takes no load.
 */
typedef uint64_t *gda_team;

#define GDA_TEAM_INVALID ((gda_team)0)
#define GDA_TEAM_WORLD GDA_SMALL_POINTER(gda_team, 1)
#define GDA_TEAM_SHARED GDA_SMALL_POINTER(gda_team, 2)

enum {
    GDA_SLOT_WORLD,
    GDA_SLOT_SHARED,
    GDA_FIRST_FREE_SLOT,
};

enum {
    GDA_MAX_TEAM_PES = 0xffff, /* in a job that makes teams of its own */
};

struct gda_team_shape {
    int start, stride, size; /* in the world's numbers */
    unsigned slot;
    bool mapped; /* every member maps every other's memory */
};

GDA_SHARED_FN gda_team gda_team_pack(struct gda_team_shape shape)
{
    return (gda_team)(uintptr_t)((uint64_t)(int64_t)shape.stride << 47 |
                                 (uint64_t)shape.size << 31 | (uint64_t)shape.start << 15 |
                                 (uint64_t)shape.mapped << 14 | shape.slot);
}

/* Not for the three constants. */
GDA_SHARED_FN struct gda_team_shape gda_team_unpack(const uint64_t *team)
{
    uint64_t bits = (uintptr_t)team;
    struct gda_team_shape shape = {(int)(bits >> 15 & 0xffff), (int)((int64_t)bits >> 47),
                                   (int)(bits >> 31 & 0xffff), (unsigned)(bits & 0x3fff),
                                   (bits >> 14 & 1) != 0};

    return shape;
}

/* -1 if there is no such member. */
GDA_SHARED_FN int gda_pe_of_rank(struct gda_team_shape shape, int rank)
{
    return (unsigned)rank < (unsigned)shape.size ? shape.start + rank * shape.stride : -1;
}

/* -1 if the PE is no member. */
GDA_SHARED_FN int gda_rank_of_pe(struct gda_team_shape shape, int pe)
{
    int rank =
        shape.stride == 1 || !shape.stride ? pe - shape.start : (pe - shape.start) / shape.stride;

    return pe >= 0 && gda_pe_of_rank(shape, rank) == pe ? rank : -1;
}

enum {
    GDA_MAX_LOCALS = 64,
};

/*
 * A team as a grid. The `locals` members of one host map each other's memory, and the members with
 * the same local index on all `hosts` talk through their QPs. A member's rank is
 * host * host_step + local * local_step.
 */
struct gda_levels {
    unsigned hosts, host_step, host;
    unsigned locals, local_step, local;
};

/* How the members of a team reach each other, on one side. It is the same on all of them. */
enum gda_team_route {
    GDA_ROUTE_DIRECT,
    GDA_ROUTE_RAILS, /* within each host, and between members with the same local index */
    GDA_ROUTE_NONE,
};

struct gda_team_routing {
    uint32_t route;
    int32_t stride; /* the team's */
    struct gda_levels levels;
};

/*
 * The start of a team's slot. Two inboxes follow, which collectives use alternately, and then two
 * words for each PE, for alltoallv. A member waits for all that is sent to it, so once its call has
 * returned, no write of that call is still on its way to the slot.
 */
struct gda_team_slot {
    uint64_t team;                   /* the handle of a split team, until it is destroyed */
    uint64_t syncs, exchanges;       /* how many this PE has made */
    uint64_t has_failed;             /* zero outside gda_scope_has_failed */
    struct gda_team_routing routing; /* only where the context is `partial` */
    GDA_ALIGNED(128) uint64_t flags[2][GDA_BARRIER_ROUNDS][GDA_BARRIER_RADIX];
};

GDA_SHARED_FN size_t gda_inbox_bytes(int n_pes)
{
    return (size_t)(n_pes < 1024 ? 1024 : n_pes + n_pes % 2) * 64;
}

GDA_SHARED_FN size_t gda_team_slot_bytes(int n_pes)
{
    return sizeof(struct gda_team_slot) + 2 * gda_inbox_bytes(n_pes) +
           (size_t)(n_pes + 7) / 8 * 128;
}

#endif
