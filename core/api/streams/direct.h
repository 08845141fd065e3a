/*
 * Collectives within one host, on symmetric buffers. A member's local index is its rank. A step
 * before says that its buffers are ready, and a step after that it has finished with the others'.
 */
#ifndef CORE_API_STREAMS_DIRECT_H
#define CORE_API_STREAMS_DIRECT_H

#include "staged.h"

enum {
    RELAY_BYTES = 64 << 10, /* of a broadcast, for each member in each round */
};

/* The destinations of the members from rank `first` on, around the team. */
GDA_FN struct blocks targets_from(const struct channel *c, unsigned first, size_t at)
{
    return blocks_at((char *)c->call.to + at, 0, 0, c->to_shifts + first);
}

GDA_FN struct blocks sources_at(const struct channel *c, size_t at)
{
    return blocks_at((const char *)c->call.from + at, 0, 0, c->from_shifts);
}

/*
 * The root deals shares to the others, which pass them on while it deals the next round. So no
 * member sends much more than the buffer's size.
 */
GDA_COLD void relay_broadcast(struct channel *c, size_t begin, size_t end)
{
    unsigned root = (unsigned)c->call.pe, me = levels_of(c)->local,
             others = levels_of(c)->locals - 1;
    size_t share = gda_least(RELAY_BYTES, round_up_to((end - begin + others - 1) / others, 128));
    size_t mine = (me > root ? me - root - 1 : me + others - root) * share;

    GDA_ROLLED
    for (size_t at = begin; at < end; at += others * share) {
        struct blocks to = targets_from(c, root + 1, at);
        struct blocks from =
            blocks_at((const char *)((uintptr_t)c->call.from + at), share, 0, NULL);

        to.local_step = share;
        from.limit = end - at;
        if (me == root)
            copy(c, to, from, others, 1, share);
        local_step(c);
        if (me == root)
            copy(c, one_block(to.base), from, 1, 1, others * share);
        else
            replicate(c, targets_from(c, root + 1, at + mine), others, to.base + mine,
                      clip(share, at + mine, end));
    }
}

GDA_COLD void push(struct channel *c, size_t begin, size_t end)
{
    const struct gda_stream_call *call = &c->call;
    unsigned me = levels_of(c)->local, members = levels_of(c)->locals;
    size_t bytes = end - begin, place = me * call->bytes + begin;
    size_t share = round_up_to((bytes + members - 1) / members, 128), mine = begin + me * share;
    const char *from = (const char *)((uintptr_t)call->from + begin);
    bool in_place = (uintptr_t)call->from - (uintptr_t)call->to < members * call->bytes;

    switch (call->plan.pattern) {
    case GDA_BROADCAST:
        entry_step(c);
        if (!call->plan.one_shot)
            relay_broadcast(c, begin, end);
        else if (me == (unsigned)call->pe)
            replicate(c, targets_from(c, me + 1, begin), members - (call->from == call->to), from,
                      bytes);
        break;
    case GDA_FCOLLECT:
        /* A source in another member's block must be saved before that member may write. */
        if (in_place) {
            copy(c, one_block((char *)call->to + place), one_block(from), 1, 1, bytes);
            from = (char *)call->to + place;
        }
        meet_locals(c, in_place);
        replicate(c, targets_from(c, me + 1, place), members - in_place, from, bytes);
        break;
    case GDA_ALLTOALL:
        entry_step(c);
        copy(c, targets_from(c, 0, place), by_rank(c, from, call->bytes), members, 1, bytes);
        break;
    default:
        entry_step(c);
        reduce(c, targets_from(c, me + 1, mine), members, sources_at(c, mine), members,
               clip(share, mine, end), call->how, false);
    }
    local_step(c);
}

GDA_COLD void pull(struct channel *c, size_t begin, size_t end)
{
    const struct gda_stream_call *call = &c->call;
    gda_pattern pattern = call->plan.pattern;
    struct blocks from =
        sources_at(c, begin + (gda_scatters(pattern) ? levels_of(c)->local * call->bytes : 0));
    char *to = (char *)call->to + begin;

    entry_step(c);
    if (gda_gathers(pattern))
        copy(c, by_rank(c, to, call->bytes), from, levels_of(c)->locals, 1, end - begin);
    else
        reduce(c, one_block(to), 1, from, levels_of(c)->locals, end - begin, call->how, false);
    local_step(c);
}

#endif
