#include "drain.h"

#include "registry.h"

#include <gdashmem/internal/ops/ordering.h>
#include <stdlib.h>

struct gda_drain {
    pthread_mutex_t lock;
    bool left_deferred;   /* the last drain found WQEs that no kernel has rung */
    uint64_t completed[]; /* for each of the kernels' QPs, as far as the host has seen */
};

gda_status gda_drain_create(gda_world *world)
{
    size_t queues = world->sides[GDA_SIDE_KERNELS].queue_count;

    world->drain = calloc(1, sizeof(*world->drain) + queues * sizeof(uint64_t));
    if (!world->drain)
        return gda_out_of_memory();
    pthread_mutex_init(&world->drain->lock, NULL);
    return GDA_OK;
}

void gda_drain_destroy(gda_world *world)
{
    if (world->drain && world->drain->left_deferred)
        gda_log(GDA_LOG_WARN, "a kernel's deferred writes were never sent. Call gda_flush_sq or a "
                              "quiet before the kernel ends");
    free(world->drain);
}

static gda_status poll_a_copy(const struct gda_device *device, gda_qp *copy, void *cq,
                              struct gda_progress *progress)
{
    void *original = copy->cq;
    gda_status status = device->copy(device, cq, original, copy->cq_bytes);

    *progress = (struct gda_progress){copy->completed, copy->cq_cursor, 0};
    copy->cq = cq;
    /* The cursor and the counter belong together only while no kernel moves them. */
    if (status == GDA_OK && !copy->polling && !copy->failure)
        gda_provider_call(copy->provider, poll_cq, copy, progress);
    copy->cq = original;
    return status;
}

/*
 * A copy can pair a CQE's old contents with its new phase bit. A CQE that was new in one copy is
 * whole in the next, so a poll counts only if a second copy shows no further CQE.
 */
gda_status gda_peek_at_queue(const struct gda_device *device, const gda_qp *original, gda_qp *copy,
                             void *cq, struct gda_progress *progress)
{
    gda_status status = device->copy(device, copy, original, sizeof(*copy));
    struct gda_progress first;

    if (status == GDA_OK)
        status = poll_a_copy(device, copy, cq, progress);
    if (status != GDA_OK || (progress->cursor == copy->cq_cursor && !progress->error))
        return status;
    first = *progress;
    status = poll_a_copy(device, copy, cq, progress);
    if (progress->cursor != first.cursor || !progress->error != !first.error)
        *progress = (struct gda_progress){copy->completed, copy->cq_cursor, 0};
    return status;
}

/* Only a kernel can ring its deferred WQEs, so they do not count as posted yet. */
static uint64_t without_deferred(gda_world *world, const gda_qp *copy, uint64_t target)
{
    uint64_t rung = gda_ringers_rung(copy->ringers, target);

    if (!gda_ringers_are_idle(copy->ringers) || copy->deferred <= rung || target <= rung)
        return target;
    world->drain->left_deferred = true;
    return rung;
}

static gda_status wait_for_queue(gda_world *world, unsigned position, gda_qp *copy)
{
    const struct gda_side *kernels = &world->sides[GDA_SIDE_KERNELS];
    struct gda_device_state *state = world->sides[GDA_SIDE_HOST].ctx.state;
    uint64_t target = copy->reserved;
    struct gda_backoff backoff = {0};
    struct gda_progress progress = {0};
    void *cq = aligned_alloc(64, gda_round_up(copy->cq_bytes, 64));
    gda_status status = cq ? GDA_OK : GDA_ERR_SYSTEM;
    struct gda_fault fault;

    while (status == GDA_OK) {
        status =
            gda_peek_at_queue(kernels->device, &kernels->ctx.queues[position], copy, cq, &progress);
        if (status == GDA_OK)
            target = without_deferred(world, copy, target);
        if (status != GDA_OK || progress.completed >= target)
            break;
        if (copy->failure)
            status = (gda_status)copy->failure;
        else
            status = progress.error ? GDA_ERR_COMPLETION : gda_keep_waiting(state, &backoff);
    }
    free(cq);
    if (status == GDA_OK) {
        world->drain->completed[position] = target;
        return GDA_OK;
    }
    if (copy->failure)
        return status; /* a kernel has recorded it */
    if (status == GDA_ERR_INTERRUPTED)
        return gda_record(state, gda_fault_of(status, GDA_OP_QUIET, copy->pe));
    fault = gda_fault_on(copy, status, GDA_OP_QUIET);
    fault.code = progress.error;
    fault.seen = progress.completed;
    fault.wanted = target;
    /* An error CQE stays for all to see. A timeout must be kept, or each later quiet repeats it. */
    if (status == GDA_ERR_TIMEOUT)
        kernels->device->copy(kernels->device, &kernels->ctx.queues[position].failure,
                              &(uint64_t){status}, sizeof(uint64_t));
    return gda_record(state, fault);
}

/*
 * The host cannot post on a kernel's QP, so it reads back on its own to the same NIC of that peer.
 * Without one it can only take the CQE's word.
 */
static gda_status read_back_for(const gda_world *world, const gda_qp *copy)
{
    gda_qp *home = gda_home_qp(&world->sides[GDA_SIDE_HOST].ctx, copy->pe);
    gda_qp *qp = copy->pe == world->env.my_pe ? home->loopback_qp : gda_qp_for_atomics(home);
    gda_outcome outcome;

    qp += copy->transport - GDA_TRANSPORT_NETWORK;
    if (!gda_reads_back(qp) || gda_load(&qp->failure))
        return GDA_OK;
    outcome = gda_read_back(qp, true);
    if (outcome != GDA_OK)
        return gda_record_outcome(qp, outcome, GDA_OP_POST);
    return gda_engine_drain(qp, GDA_OP_QUIET);
}

static gda_status complete_queue(gda_world *world, unsigned position, gda_qp *copy)
{
    uint64_t *known = &world->drain->completed[position], before = *known;
    bool lacks_read_back = gda_reads_back(copy) && copy->reserved > copy->read_back;
    gda_status status = GDA_OK;

    if (copy->reserved > copy->completed)
        status = wait_for_queue(world, position, copy);
    else
        *known = copy->reserved;
    if (status == GDA_OK && lacks_read_back && (status = read_back_for(world, copy)) != GDA_OK)
        *known = before;
    return status;
}

static gda_status drain(gda_world *world)
{
    const struct gda_side *kernels = &world->sides[GDA_SIDE_KERNELS];
    const gda_qp *queues = kernels->ctx.queues;
    size_t bytes = kernels->queue_count * sizeof(*queues);
    gda_status status = GDA_OK;
    gda_qp *copies = NULL;

    if (kernels->device->owns(kernels->device, queues)) {
        queues = copies = aligned_alloc(_Alignof(gda_qp), bytes);
        if (!copies ||
            kernels->device->copy(kernels->device, copies, kernels->ctx.queues, bytes) != GDA_OK) {
            free(copies);
            return gda_record(world->sides[GDA_SIDE_HOST].ctx.state,
                              gda_fault_of(GDA_ERR_DEVICE, GDA_OP_QUIET, -1));
        }
    }
    world->drain->left_deferred = false;
    for (unsigned i = 0; i < kernels->queue_count && status != GDA_ERR_INTERRUPTED; i++) {
        uint64_t reserved = gda_load(&queues[i].reserved);

        if (reserved > world->drain->completed[i] &&
            (reserved > gda_load(&queues[i].completed) || gda_reads_back(&queues[i]))) {
            gda_qp copy = queues[i];
            gda_status result = complete_queue(world, i, &copy);

            status = status == GDA_OK ? result : status;
            if (result == GDA_ERR_TIMEOUT && world->errors_are_fatal)
                break;
        }
    }
    free(copies);
    return status;
}

gda_status gda_complete_kernel_posts(const gda_ctx *ctx)
{
    gda_world *world;
    gda_status status;

    if (gda_cpu_lane)
        return GDA_OK;
    world = gda_world_of(ctx->state);
    pthread_mutex_lock(&world->drain->lock);
    status = drain(world);
    pthread_mutex_unlock(&world->drain->lock);
    return status;
}
