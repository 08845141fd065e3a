#include "faults.h"

#include "mr_faults.h"
#include "stragglers.h"
#include "unconnected.h"
#include "world/registry.h"

#include <gdashmem/internal/base/team_layout.h>
#include <inttypes.h>

static const char *explain_invalid(gda_operation operation)
{
    switch (operation) {
    case GDA_OP_RESERVE:
        return "the lanes that reserve together name different queues, or no slots. Use "
               "gda_post_send for mixed queues";
    case GDA_OP_POLL:
        return "the index or the request does not come from a post on this queue. Pass what "
               "the post gave";
    case GDA_OP_OWN:
        return "the queue is in that state already. Pair each gda_own_qp with one gda_share_qp";
    case GDA_OP_CONTEXT:
        return "the context is not out, or comes from the other side. Destroy it once, on the "
               "host or in a kernel as it was created";
    case GDA_OP_TEAM:
        return "the team is invalid or destroyed, this PE is not in it, or it has no member with "
               "that number. "
               "Use a team that a split gave this PE, and numbers below its size";
    case GDA_OP_COLLECTIVE:
        return "a count is negative or too large, a buffer is null, the root is no member, or a PE "
               "sends more than its receiver expects. Check the arguments on every PE";
    case GDA_OP_SIGNAL:
        return "the signal operation is unknown. Use SIGNAL_SET or SIGNAL_ADD";
    case GDA_OP_WAIT:
        return "the comparison or the word size is unknown, or there are more words than memory. "
               "Use EQ, NE, GT, GE, LT or LE, on 1, 2, "
               "4 or 8 bytes";
    default:
        return "the opcode is unknown, or an atomic has the wrong size. Atomics take 4 or 8 bytes";
    }
}

static const char *null_argument(gda_operation operation)
{
    switch (operation) {
    case GDA_OP_PUT:
        return "the source";
    case GDA_OP_GET:
        return "the destination";
    case GDA_OP_WAIT:
        return "the word to wait on, or the place for indices,";
    case GDA_OP_QUIET:
        return "the list of PEs";
    case GDA_OP_CONTEXT:
        return "the place for the new context";
    case GDA_OP_GET_QP:
        return "the place for the queue";
    case GDA_OP_RESERVE:
        return "the place for the reservation";
    case GDA_OP_POLL:
        return "the request, or the place for its result,";
    default:
        return "the request, or its local buffer,";
    }
}

static void explain_refusal(const gda_world *world, enum gda_side_id side,
                            const struct gda_fault *fault, char *text, size_t size)
{
    if (gda_explain_mr_refusal(fault, text, size))
        return;
    switch (fault->status) {
    case GDA_ERR_BAD_PE:
        gda_append(text, size, "there is no PE %d. Use 0 to %d", fault->peer, world->env.n_pes - 1);
        break;
    case GDA_ERR_BAD_QUEUE:
        gda_append(text, size,
                   "there is no queue %" PRIu64 ", as each peer has %" PRIu64
                   ". Raise ROCSHMEM_GDA_NUM_QPS_PER_PE",
                   fault->wanted, world->settings.qps_per_pe);
        break;
    case GDA_ERR_BAD_REMOTE_ADDRESS:
        if (fault->wanted > PTRDIFF_MAX) { /* the inline code has clamped it */
            gda_append(text, size,
                       "the count is negative, or its size in bytes wraps. Check it against the "
                       "symmetric object at %#" PRIx64,
                       fault->address);
            break;
        }
        gda_append(text, size,
                   "the %" PRIu64 " bytes at %#" PRIx64 " are not all symmetric memory (the heap "
                   "is %p to %p). Pass this PE's own address of a symmetric object",
                   fault->wanted, fault->address, (void *)world->heap.base,
                   (void *)(world->heap.base + world->heap.allocator.capacity));
        break;
    case GDA_ERR_BAD_LOCAL_ADDRESS:
        if (!fault->address || fault->operation == GDA_OP_WAIT) {
            gda_append(text, size, "%s is a null pointer. Check that its allocation succeeded",
                       null_argument(fault->operation));
            break;
        }
        gda_append(text, size,
                   "the %" PRIu64 " local bytes at %#" PRIx64 " are not registered. Use the "
                   "symmetric heap, or gda_write and gda_read, which stage such memory",
                   fault->wanted, fault->address);
        break;
    case GDA_ERR_MISALIGNED:
        gda_append(text, size,
                   "the word at %#" PRIx64 " is misaligned. Align it to %" PRIu64 " bytes",
                   fault->address, fault->wanted);
        break;
    case GDA_ERR_TOO_LARGE:
        gda_append(text, size, "%s",
                   fault->operation == GDA_OP_RESERVE
                       ? "the slots do not fit in the queue, or the request in its slots. See "
                         "gda_qp_depth and gda_wr_slots"
                       : "the request is longer than the queue or an inline write can carry. Use "
                         "gda_write or gda_read, which split it");
        break;
    case GDA_ERR_NOT_CONNECTED:
        gda_explain_unconnected(world, side, fault->peer, text, size);
        break;
    case GDA_ERR_UNSUPPORTED:
        gda_append(
            text, size,
            "this queue cannot run that atomic itself. Use gda_post_send, which emulates it");
        break;
    default:
        gda_append(text, size, "%s", explain_invalid(fault->operation));
    }
}

static bool is_barrier_of_all(const gda_world *world, unsigned side, const struct gda_fault *fault)
{
    return fault->address - (uintptr_t)world->sides[side].ctx.team_slots <
           sizeof(struct gda_team_slot);
}

static void explain_barrier(gda_world *world, unsigned side, const struct gda_fault *fault,
                            char *text, size_t size)
{
    if (is_barrier_of_all(world, side, fault) &&
        gda_name_stragglers(world, side, fault->wanted, text, size))
        return;
    gda_append(text, size, "Nothing came from PE %d. ", fault->peer);
    gda_name_cause(world, fault->peer, "Check that every member makes this call", text, size);
}

static void explain_wait(gda_world *world, const struct gda_fault *fault, char *text, size_t size)
{
    static const char *const comparisons[] = {"==", "!=", ">", ">=", "<", "<="};

    gda_append(text, size,
               "The word at %#" PRIx64 " holds %" PRIu64 ", and the wait is for %s %" PRIu64 ". ",
               fault->address, fault->seen, comparisons[fault->code % 6], fault->wanted);
    gda_name_cause(world, -1, "Check the PE that should write it", text, size);
}

static void explain_timeout(gda_world *world, unsigned side, const struct gda_fault *fault,
                            char *text, size_t size)
{
    gda_append(text, size, "timed out after %g s. ", (double)world->settings.timeout / 1e9);
    if (fault->provider >= 0)
        gda_append(text, size,
                   "The queue completed %" PRIu64 " of %" PRIu64 " slots. Check the link to that "
                   "PE, and that every reservation is rung",
                   fault->seen, fault->wanted);
    else if (fault->operation == GDA_OP_BARRIER || fault->operation == GDA_OP_COLLECTIVE)
        explain_barrier(world, side, fault, text, size);
    else
        explain_wait(world, fault, text, size);
    gda_append(text, size, ", or raise ROCSHMEM_TIMEOUT%s",
               world->for_shmem ? "" : " or options.timeout_ns");
}

static void explain_failure(gda_world *world, unsigned side, const struct gda_fault *fault,
                            char *text, size_t size)
{
    char cause[GDA_MESSAGE_BYTES] = "";

    if (fault->status == GDA_ERR_TIMEOUT)
        explain_timeout(world, side, fault, cause, sizeof(cause));
    else if (fault->status == GDA_ERR_COMPLETION)
        gda_providers[fault->provider]->explain(fault->code, cause, sizeof(cause));
    else if (fault->status == GDA_ERR_INTERRUPTED)
        snprintf(cause, sizeof(cause),
                 "the thread's interrupt flag was set. Finalize, and init again");
    else if (fault->status == GDA_ERR_PEER)
        gda_mesh_failure(world->mesh, cause, sizeof(cause));
    else
        snprintf(cause, sizeof(cause), "%s",
                 *gda_last_error() ? gda_last_error() : gda_status_name(fault->status));
    gda_append(text, size, "%s", cause);
}

/* Another refusal may replace the record meanwhile, so it is read until two copies agree. */
static bool read_record(const gda_world *world, unsigned side, bool refusal, struct gda_fault *copy)
{
    const struct gda_mailbox *mailbox = world->sides[side].mailbox;
    const struct gda_fault *record = refusal ? &mailbox->refusal : &mailbox->failure;
    int tries = 100;

    if (!__atomic_load_n(&record->status, __ATOMIC_ACQUIRE))
        return false;
    do {
        *copy = *record;
        gda_acquire_system();
    } while (memcmp(copy, record, sizeof(*copy)) != 0 && --tries);
    return copy->status != GDA_OK;
}

void gda_format_fault(gda_world *world, enum gda_side_id side, const struct gda_fault *fault,
                      char *message, size_t size)
{
    snprintf(message, size, "PE %d: %s %s", world->env.my_pe, gda_operation_name(fault->operation),
             side == GDA_SIDE_HOST ? "on the host" : "in a kernel");
    if (fault->provider >= 0 && fault->operation != GDA_OP_GET_QP &&
        fault->status != GDA_ERR_NOT_CONNECTED) {
        gda_append(message, size, ", to PE %d over %s queue %d", fault->peer,
                   gda_provider_names[fault->provider], fault->queue);
        gda_append_nic(world, fault->provider, (unsigned)fault->queue, message, size);
    }
    gda_append(message, size, ": ");
    if (gda_status_is_refusal((gda_status)fault->status))
        explain_refusal(world, side, fault, message, size);
    else
        explain_failure(world, side, fault, message, size);
}

static gda_status describe(gda_world *world, unsigned first_side, bool refusal, char *message,
                           size_t size)
{
    struct gda_fault fault;

    for (unsigned i = 0; i < GDA_SIDES; i++) {
        unsigned side = (first_side + i) % GDA_SIDES;

        if (read_record(world, side, refusal, &fault)) {
            gda_format_fault(world, side, &fault, message, size);
            return (gda_status)fault.status;
        }
    }
    /* A queue that the monitor closed leaves no record. */
    return !refusal && gda_mesh_failure(world->mesh, message, size) ? GDA_ERR_PEER : GDA_OK;
}

bool gda_describe_fault(gda_world *world, enum gda_side_id side, gda_status status, char *message,
                        size_t size)
{
    return describe(world, side, gda_status_is_refusal(status), message, size) != GDA_OK;
}

/* Guards the `last_refusal` of all worlds. */
static pthread_mutex_t refusal_lock = PTHREAD_MUTEX_INITIALIZER;

void gda_record_last_error(gda_world *world, gda_status status)
{
    pthread_mutex_lock(&refusal_lock);
    world->last_refusal.status = status;
    snprintf(world->last_refusal.message, sizeof(world->last_refusal.message), "%s",
             gda_last_error());
    /* So a refusal in a mailbox, if there is one, is later than this one. */
    for (unsigned side = 0; side < GDA_SIDES; side++)
        __atomic_store_n(&world->sides[side].mailbox->refusal.status, GDA_OK, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&refusal_lock);
}

static gda_status describe_last_refusal(const gda_world *world, char *message, size_t size)
{
    gda_status status;

    pthread_mutex_lock(&refusal_lock);
    status = world->last_refusal.status;
    snprintf(message, size, "%s", world->last_refusal.message);
    pthread_mutex_unlock(&refusal_lock);
    return status;
}

gda_status gda_world_error(gda_world *world, char *message, size_t size)
{
    char text[GDA_MESSAGE_BYTES] = "";
    gda_status status;

    if (!gda_world_exists(world)) {
        status = gda_refuse_world(world, "gda_world_error");
        if (message)
            snprintf(message, size, "%s", gda_last_error());
        return status;
    }
    status = describe(world, GDA_SIDE_KERNELS, false, text, sizeof(text));
    if (status == GDA_OK)
        status = describe(world, GDA_SIDE_KERNELS, true, text, sizeof(text));
    if (status == GDA_OK)
        status = describe_last_refusal(world, text, sizeof(text));
    if (message)
        snprintf(message, size, "%s", text);
    return status;
}
