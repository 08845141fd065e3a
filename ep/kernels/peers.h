/* Where things are in the symmetric block, which ranks are masked, and writes through the NIC. */
#ifndef EP_KERNELS_PEERS_H
#define EP_KERNELS_PEERS_H

#include "../call.h"

GDA_FN size_t ep_row_bytes(const struct ep_slot *slot)
{
    return (size_t)slot->hidden * sizeof(uint16_t);
}

/* `base` is a rank's block, here and below. */
GDA_FN char *ep_inbox(const struct ep_slot *slot, char *base, unsigned bay, unsigned token)
{
    return base + slot->at.inbox + ((size_t)bay * slot->max_tokens + token) * ep_row_bytes(slot);
}

GDA_FN uint32_t *ep_choice_words(const struct ep_slot *slot, char *base, unsigned bay)
{
    return (uint32_t *)(base + slot->at.choices + bay * slot->choices_bytes);
}

GDA_FN int64_t *ep_place(const struct ep_slot *slot, char *base, unsigned rank, unsigned token,
                         unsigned k)
{
    return (int64_t *)(base + slot->at.places) +
           ((size_t)rank * slot->max_tokens + token) * slot->max_top_k + k;
}

GDA_FN char *ep_returned(const struct ep_slot *slot, unsigned token, unsigned k)
{
    return slot->base + slot->at.returns +
           ((size_t)token * slot->max_top_k + k) * ep_row_bytes(slot);
}

GDA_FN struct ep_choice *ep_choice_of(const struct ep_call *call, unsigned rank, unsigned token,
                                      unsigned k)
{
    return call->choices + ((size_t)token * call->slot.ranks + rank) * call->top_k + k;
}

GDA_FN unsigned ep_rank_of(const struct ep_slot *slot, int32_t expert)
{
    return (unsigned)expert / slot->local_experts;
}

GDA_FN void ep_record(const struct ep_slot *slot, enum ep_fault_kind kind, uint64_t at,
                      int64_t value)
{
    if (gda_compare_swap(&slot->fault->kind, EP_FAULT_NONE, kind) != EP_FAULT_NONE)
        return;
    slot->fault->at = at;
    slot->fault->value = value;
    if (slot->error_flag)
        gda_store_system(slot->error_flag, sizeof(*slot->error_flag), 1);
}

GDA_FN uint64_t *ep_mask_of(const struct ep_slot *slot, unsigned rank)
{
    return (uint64_t *)(slot->base + slot->at.masks) + rank;
}

/* A rank never skips itself. */
GDA_FN bool ep_is_masked(const struct ep_slot *slot, unsigned rank)
{
    return rank != slot->me && gda_load_system(ep_mask_of(slot, rank), 8) != EP_UNMASKED;
}

GDA_FN void ep_mask(const struct ep_slot *slot, unsigned rank, enum ep_fault_kind why,
                    gda_status status)
{
    gda_store_system(ep_mask_of(slot, rank), 8, EP_MASKED);
    ep_record(slot, why, rank, status);
}

/*
 * Out of line, so that the loops that move rows keep their registers. All of a slot's writes to a
 * rank take one QP, which orders them before its flags. Ranks take different QPs, and so NICs.
 */
GDA_COLD gda_status ep_post(const gda_ctx *ctx, unsigned rank, unsigned queue, void *remote,
                            const void *local, size_t bytes, uint64_t *flag, uint64_t value)
{
    gda_qp *qp;
    gda_status status = gda_get_qp(ctx, (int)rank, queue % gda_qp_count(ctx), &qp);

    if (status != GDA_OK)
        return status;
    if (flag)
        return gda_write_signal(qp, remote, local, bytes, flag, value, GDA_SIGNAL_SET, GDA_THREAD);
    return gda_write(qp, remote, local, bytes, GDA_THREAD);
}

/* Writes to an unmapped rank, and then sets its `flag` unless that is null. */
GDA_FN void ep_write(const struct ep_slot *slot, unsigned rank, void *remote, const void *local,
                     size_t bytes, uint64_t *flag, uint64_t value)
{
    unsigned queue = slot->first_queue + (rank >> slot->queue_shift);
    gda_status status = ep_is_masked(slot, rank)
                            ? GDA_OK
                            : ep_post(slot->ctx, rank, queue, remote, local, bytes, flag, value);

    if (status != GDA_OK)
        ep_mask(slot, rank, EP_FAULT_LOST, status);
}

/* Sets a mapped rank's copy of one of this rank's words. */
GDA_FN void ep_store(const struct ep_slot *slot, unsigned rank, const uint64_t *word,
                     uint64_t value)
{
    gda_store_system(slot->peers[rank].base + ((const char *)word - slot->base), 8, value);
}

#endif
