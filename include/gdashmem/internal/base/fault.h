/* Recording errors where the host can read them, and waiting with a deadline. */
#ifndef GDASHMEM_INTERNAL_BASE_FAULT_H
#define GDASHMEM_INTERNAL_BASE_FAULT_H

#include <gdashmem/internal/base/state.h>
#include <gdashmem/internal/base/trace.h>

GDA_FN struct gda_fault gda_fault_of(gda_status status, gda_operation operation, int peer)
{
    struct gda_fault fault = {(uint32_t)status, (uint32_t)operation, peer, -1, -1, 0, 0, 0, 0};

    return fault;
}

GDA_FN struct gda_fault gda_fault_on(const gda_qp *qp, gda_status status, gda_operation operation)
{
    struct gda_fault fault = gda_fault_of(status, operation, qp->pe);

    fault.provider = (int32_t)qp->provider;
    fault.queue = (int32_t)qp->index;
    return fault;
}

GDA_FN bool gda_is_interrupt(unsigned status)
{
    return !GDA_GPU_PASS && status == GDA_ERR_INTERRUPTED;
}

/*
 * Writes a fault to the mailbox. A refusal is a bad argument, after which the QP works on; a
 * failure breaks it. They are kept apart, so that a refusal which the caller handled cannot hide a
 * failure. A refusal replaces the one before it. If two threads race, only one is recorded.
 */
GDA_FN gda_status gda_record(struct gda_device_state *state, struct gda_fault fault)
{
    gda_status status = (gda_status)fault.status;
    bool refusal = gda_status_is_refusal(status);
    struct gda_fault *record = refusal ? &state->mailbox->refusal : &state->mailbox->failure;
    uint64_t *lock = refusal ? &state->refusal_lock : &state->failure_lock;

    /* An interrupt that broke no QP is not a fault. */
    if (gda_is_interrupt(status) && fault.provider < 0 && !state->errors_are_fatal)
        return status;
    if (gda_swap(lock, 1))
        return status;
    record->operation = fault.operation;
    record->peer = fault.peer;
    record->provider = fault.provider;
    record->queue = fault.queue;
    record->code = fault.code;
    record->address = fault.address;
    record->seen = fault.seen;
    record->wanted = fault.wanted;
    gda_release_system();
    gda_store_system(&record->status, sizeof(record->status), status);
    if (refusal) {
        /* So a kernel's refusal, if there is one, is later than the host's. */
        if (!GDA_GPU_PASS && state->kernels_mailbox)
            gda_store_system(&state->kernels_mailbox->refusal.status, sizeof(uint32_t), GDA_OK);
        gda_release_device();
        gda_store(lock, 0);
    }
    return status;
}

/*
 * A peer that is not connected has placeholders for QPs. They know no heap and no regions, so every
 * address is refused, and the posting path needs no test for them.
 */
GDA_FN bool gda_is_placeholder(const gda_qp *qp)
{
    return qp->caps & GDA_CAP_UNCONNECTED;
}

GDA_COLD gda_status gda_refuse(const gda_qp *qp, gda_status status, gda_operation operation,
                               const void *address, uint64_t bytes)
{
    struct gda_fault fault = gda_fault_on(qp, status, operation);

    fault.address = (uintptr_t)address;
    fault.wanted = bytes;
    return gda_record(qp->state, fault);
}

/*
 * For a pointer argument. Only the host and the cpu device check: on a GPU it would cost every call
 * a branch, and the runtime reports the access as an error.
 */
GDA_FN bool gda_is_null(const void *pointer)
{
    return !GDA_GPU_PASS && GDA_UNLIKELY(!pointer);
}

GDA_FN gda_status gda_refuse_null(struct gda_device_state *state, gda_operation operation)
{
    return gda_record(state, gda_fault_of(GDA_ERR_BAD_LOCAL_ADDRESS, operation, -1));
}

/* Records a failure, and puts the QP into its error state for good. */
GDA_COLD gda_status gda_fail_queue(gda_qp *qp, gda_status status, gda_operation operation,
                                   uint32_t code, uint64_t wanted)
{
    struct gda_fault fault = gda_fault_on(qp, status, operation);

    fault.code = code;
    fault.seen = gda_load(&qp->completed);
    fault.wanted = wanted;
    gda_record(qp->state, fault);
    gda_compare_swap(&qp->failure, GDA_OK, status);
    return status;
}

/* Fails the QP if a coarse operation, or an access to local data, has failed. */
GDA_FN gda_status gda_checked(gda_qp *qp, gda_status status, gda_operation operation)
{
    return GDA_LIKELY(status == GDA_OK) ? GDA_OK : gda_fail_queue(qp, status, operation, 0, 0);
}

/* The state of one wait loop: see gda_keep_waiting. Initialise it with GDA_ZERO. */
struct gda_backoff {
    uint64_t deadline;
    unsigned spins;
    bool for_program; /* the wait is the program's own, not the engine's */
    bool needs_everyone;
#if !GDA_GPU_PASS
    uint64_t end_of_grace; /* after an interrupt */
#endif
};

/* Only host threads have an interrupt flag. The second call gives GDA_OK if the wait may go on. */
#if GDA_GPU_PASS
#define gda_is_interrupted() false
#define gda_interrupt_wait(state, backoff) GDA_ERR_INTERRUPTED
#else
bool gda_is_interrupted(void);
gda_status gda_interrupt_wait(const struct gda_device_state *state, struct gda_backoff *backoff);
#endif

/* Bits of gda_mailbox.abort. A wait on a queue watches the queue's own `failure` instead. */
enum {
    GDA_ABORT_WAITS = 1,    /* a PE has failed, and the program has not asked which */
    GDA_ABORT_BARRIERS = 2, /* a PE has failed */
};

enum {
    /*
     * How often a wait reads the clock and the abort word. For a GPU that word is across the bus.
     * On a busy host each spin gives up a time slice.
     */
    GDA_SPINS_PER_CHECK = GDA_GPU_PASS ? 1024 : 64,
};

/* Call after each failed poll. It backs off, and gives an error once the wait must end. */
GDA_FN gda_status gda_keep_waiting(const struct gda_device_state *state,
                                   struct gda_backoff *backoff)
{
    /* A short wait takes one branch: more would add to a GPU's latency. */
    if (GDA_GPU_PASS && GDA_LIKELY(backoff->spins < GDA_BUSY_SPINS)) {
        backoff->spins++;
        return GDA_OK;
    }
    if (backoff->for_program)
        gda_relax(backoff->spins);
    else
        gda_stall(backoff->spins);
    if (GDA_LIKELY(++backoff->spins % GDA_SPINS_PER_CHECK))
        return GDA_OK;
    if (state->timeout_ns && !backoff->deadline)
        backoff->deadline = gda_clock_ns() + state->timeout_ns;
    if (state->timeout_ns && gda_clock_ns() > backoff->deadline)
        return GDA_ERR_TIMEOUT;
    if (backoff->for_program)
        gda_store_system(&state->mailbox->waiting[backoff->needs_everyone], sizeof(uint32_t), 1);
    if (backoff->for_program &&
        gda_load_system(&state->mailbox->abort, sizeof(state->mailbox->abort)) &
            (backoff->needs_everyone ? GDA_ABORT_BARRIERS : GDA_ABORT_WAITS))
        return GDA_ERR_PEER;
    if (gda_is_interrupted())
        return gda_interrupt_wait(state, backoff);
    return GDA_OK;
}

#endif
