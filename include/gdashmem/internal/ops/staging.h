/*
 * The slow path: transfers that one plain WQE cannot carry. A tiny write goes inline. A transfer
 * above the largest message goes in chunks. Unregistered local memory is staged, a chunk at a time,
 * through a registered buffer.
 */
#ifndef GDASHMEM_INTERNAL_OPS_STAGING_H
#define GDASHMEM_INTERNAL_OPS_STAGING_H

#include <gdashmem/internal/base/pools.h>
#include <gdashmem/internal/ops/post.h>

GDA_FN gda_operation gda_operation_of(gda_opcode opcode)
{
    return opcode == GDA_WR_READ ? GDA_OP_GET : GDA_OP_PUT;
}

/* What remains of a chunked transfer. `buffer` is null unless it is staged. */
struct gda_chunks {
    struct gda_addr_key remote;
    char *local, *buffer;
    size_t bytes;
    uint32_t lkey;
    uint32_t next; /* the size of the next chunk */
};

GDA_FN struct gda_wqe gda_next_chunk(const struct gda_chunks *left, bool reads)
{
    struct gda_addr_key addr = {(uintptr_t)(left->buffer ? left->buffer : left->local), left->lkey};

    return gda_make_wqe(reads ? GDA_WR_READ : GDA_WR_WRITE, left->remote, addr, left->next);
}

/* Each chunk is a reservation of its own, so a transfer may need more slots than the QP has. */
GDA_FN gda_outcome gda_post_chunk(unsigned provider, gda_qp *qp, const struct gda_chunks *left,
                                  bool reads, uint64_t *index)
{
    struct gda_wqe wqe = gda_next_chunk(left, reads);
    unsigned slots = gda_provider_call(provider, wqe_slots, &wqe);
    struct gda_reservation reservation;
    gda_outcome outcome =
        gda_engine_reserve(qp, provider, GDA_SINGLE_LANE, 0, slots, slots, &reservation);

    *index = reservation.first + slots;
    if (outcome != GDA_OK)
        return outcome;
    /* Build the WQE again, so that it is not held in registers during a wait for room. */
    gda_engine_fill(&reservation, qp, provider, gda_next_chunk(left, reads));
    return gda_engine_publish(&reservation, qp, provider, gda_wqe_traits(provider, &wqe));
}

GDA_FN gda_outcome gda_post_chunks(unsigned provider, gda_qp *qp, struct gda_chunks *left,
                                   bool reads, bool blocking)
{
    gda_outcome outcome = GDA_OK;

    while (left->bytes && outcome == GDA_OK) {
        uint32_t limit = left->buffer && qp->state->buffer_bytes < qp->max_message
                             ? qp->state->buffer_bytes
                             : qp->max_message;
        uint64_t index;

        left->next = left->bytes < limit ? (uint32_t)left->bytes : limit;
        left->bytes -= left->next;
        if (left->buffer && !reads)
            outcome = gda_data_copy_alone(left->buffer, left->local, left->next);
        if (outcome == GDA_OK)
            outcome = gda_post_chunk(provider, qp, left, reads, &index);
        if (outcome == GDA_OK && (left->buffer || (blocking && !left->bytes)))
            outcome = gda_await_and_acquire(qp, provider, index);
        if (outcome == GDA_OK && left->buffer && reads)
            outcome = gda_data_copy_alone(left->local, left->buffer, left->next);
        left->remote.address += left->next;
        left->local += left->next;
    }
    return outcome;
}

/* Each lane may need a buffer of its own, so each is a lane group. */
GDA_FN gda_outcome gda_post_or_stage(unsigned provider, gda_qp *qp, struct gda_chunks *left,
                                     bool reads, bool blocking)
{
    gda_outcome outcome = (gda_outcome)gda_load(&qp->failure);
    struct gda_turns turns;

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, read));
    for (turns = gda_group_lanes(gda_lane_id()); gda_next_turn(&turns);) {
        if (turns.mine && outcome == GDA_OK) {
            bool on_host = false;
            struct gda_addr_key registered =
                gda_lookup_local(qp, left->local, left->bytes, &on_host);

            if (on_host)
                gda_release_system();
            if (!registered.address) {
                gda_count(qp, qp->caps, GDA_COUNT_STAGED);
                outcome = gda_take_buffer(qp->state, &left->buffer);
            }
            left->lkey = left->buffer ? qp->buffer_key : registered.key;
            if (outcome == GDA_OK)
                outcome = gda_post_chunks(provider, qp, left, reads, blocking);
            if (left->buffer)
                gda_return_buffer(qp->state, left->buffer);
        }
    }
    return outcome;
}

GDA_COLD gda_outcome gda_post_from_stack(gda_qp *qp, struct gda_chunks *left, bool reads,
                                         bool blocking)
{
    GDA_RETURN_FOR_PROVIDER(gda_post_or_stage, qp, left, reads, blocking);
}

/*
 * Any put may come here, so every kernel pays for this path's registers. The second call keeps the
 * transfer's state on the stack, in one frame for all of a kernel's puts.
 */
GDA_COLD gda_outcome gda_post_chunked(gda_qp *qp, gda_opcode opcode, uint64_t remote, uint32_t rkey,
                                      void *local, size_t bytes, bool blocking)
{
    struct gda_chunks left = {{remote, rkey}, (char *)local, NULL, bytes, 0, 0};

    return gda_post_from_stack(qp, &left, opcode == GDA_WR_READ, blocking);
}

GDA_FN gda_outcome gda_post_inline_to(unsigned provider, gda_qp *qp, struct gda_wqe wqe)
{
    uint64_t index;

    GDA_ASSUME(!gda_provider_has(provider, write) || !gda_provider_has(provider, write_value));
    return gda_post_wqes(qp, provider, &wqe, NULL, false, &index);
}

GDA_COLD gda_outcome gda_post_inline(gda_qp *qp, uint64_t address, uint32_t rkey, unsigned bytes,
                                     uint64_t low, uint64_t high, bool deferred, bool relaxed)
{
    struct gda_addr_key remote = {address, rkey};
    struct gda_wqe wqe = gda_make_inline_wqe(remote, bytes, low, high);

    wqe.flags = (uint16_t)gda_wr_flags(deferred, relaxed);
    GDA_RETURN_FOR_PROVIDER(gda_post_inline_to, qp, wqe);
}

GDA_FN gda_status gda_post_slow(gda_qp *qp, gda_opcode opcode, struct gda_addr_key remote,
                                void *local, size_t bytes, gda_post_mode mode)
{
    gda_outcome outcome;
    uint64_t low, high;

    if (opcode != GDA_WR_WRITE || bytes > GDA_MAX_INLINE)
        outcome = gda_post_chunked(qp, opcode, remote.address, remote.key, local, bytes,
                                   mode & GDA_POST_BLOCKING);
    else if ((outcome = gda_data_gather(local, (unsigned)bytes, &low, &high)) == GDA_OK)
        outcome = gda_post_inline(qp, remote.address, remote.key, (unsigned)bytes, low, high,
                                  mode & GDA_POST_DEFERRED, mode & GDA_POST_RELAXED);
    return gda_record_outcome(qp, outcome, gda_operation_of(opcode));
}

#endif
