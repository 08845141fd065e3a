/*
 * Moves data between the stand-in's GPUs over a simulated NIC or ro: once from the host, and once
 * through a kernels' queue, for which this thread plays a kernel that fills the GPU.
 */
#include "stand_in.h"

#include <dirent.h>
#include <gdashmem/kernel.h>
#include <gdashmem/provider.h>
#include <gdashmem/verbs.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    WORDS = 3000,
    OVERWRITES = 100, /* more copies than a DMA queue has signals */
};

struct blocks {
    uint64_t source[WORDS], from_host[WORDS], from_kernel[WORDS];
};

/* Its doorbell is among a queue's words, at the address that the GPU was given. */
static bool rings_from_gpu(const gda_qp *qp)
{
    for (size_t i = 0; i < sizeof(qp->hardware) / sizeof(*qp->hardware); i++)
        if (stand_in_is_mapped_for_gpu((const void *)(uintptr_t)qp->hardware[i]))
            return true;
    return false;
}

static void post_as_kernel(gda_world *world, int pe, struct blocks *blocks)
{
    const struct gda_provider_ops *ops;
    const gda_ctx *ctx = gda_world_ctx(world);
    gda_qp *qp = &ctx->queues[(size_t)pe * ctx->stride];
    struct gda_progress progress = {.completed = qp->reserved};
    uint64_t end = qp->reserved;
    struct gda_wqe wqe = {
        .opcode = GDA_WR_WRITE,
        .flags = GDA_WR_SIGNALED,
        .bytes = sizeof(blocks->source),
        .rkey = qp->rkey,
        .lkey = qp->lkey,
        .remote = qp->remote_heap + ((uintptr_t)blocks->from_kernel - qp->heap),
        .local = (uintptr_t)blocks->source,
    };

    INSIST(gda_plugin_load("provider", gda_provider_name(world, pe), "gda_provider",
                           (const void **)&ops) == GDA_OK);
    INSIST(rings_from_gpu(qp));
    /* Only ro promises that writes land in order without a fence. Its last write must win. */
    for (unsigned i = 0; i < OVERWRITES && strcmp(gda_provider_name(world, pe), "ro") == 0; i++) {
        struct gda_wqe early = wqe;

        early.bytes = 8;
        early.local += 8;
        ops->fill_wqe(qp, end++, &early);
    }
    ops->fill_wqe(qp, end, &wqe);
    end += ops->wqe_slots(&wqe);
    ops->ring_sq_db(qp, qp->reserved, end);
    for (; progress.completed < end && !progress.error; sched_yield())
        ops->poll_cq(qp, &progress);
    INSIST(!progress.error);
}

/* The stand-in has closed its own, so any that is left was exported. */
static void check_no_dmabuf_is_open(void)
{
    DIR *files = opendir("/proc/self/fd");
    int folder = files ? dirfd(files) : -1;

    INSIST(folder >= 0);
    for (const struct dirent *file; (file = readdir(files));) {
        char target[64] = "";

        (void)!readlinkat(folder, file->d_name, target, sizeof(target) - 1);
        INSIST(!strstr(target, "memfd:gpu"));
    }
    closedir(files);
}

int main(void)
{
    static struct blocks copy;
    struct blocks *blocks;
    gda_world *world;
    const gda_ctx *ctx;
    gda_qp *qp;
    int me, n_pes;

    if (gda_init(NULL, &world) != GDA_OK) {
        fprintf(stderr, "%s\n", gda_last_error());
        return EXIT_FAILURE;
    }
    ctx = gda_world_ctx(world);
    me = gda_my_pe(ctx);
    n_pes = gda_n_pes(ctx);
    for (unsigned i = 0; i < WORDS; i++)
        copy.source[i] = (uint64_t)(me + 1) << 32 | i;
    INSIST(gda_malloc(world, sizeof(*blocks), (void **)&blocks) == GDA_OK);
    INSIST(gda_memcpy(blocks, &copy, sizeof(copy)) == GDA_OK);
    INSIST(gda_barrier(ctx, GDA_THREAD) == GDA_OK);

    stand_in_fill_gpu(true);
    INSIST(gda_get_qp(ctx, (me + 1) % n_pes, 0, &qp) == GDA_OK);
    INSIST(gda_write(qp, blocks->from_host, blocks->source, sizeof(copy.source), GDA_THREAD) ==
           GDA_OK);
    INSIST(gda_barrier(ctx, GDA_THREAD) == GDA_OK);
    stand_in_open_memory();
    post_as_kernel(world, (me + 1) % n_pes, blocks);
    INSIST(gda_barrier(ctx, GDA_THREAD) == GDA_OK);

    stand_in_fill_gpu(false);
    INSIST(gda_memcpy(&copy, blocks, sizeof(copy)) == GDA_OK);
    for (unsigned i = 0; i < WORDS; i++) {
        uint64_t sent = (uint64_t)((me + n_pes - 1) % n_pes + 1) << 32 | i;

        INSIST(copy.from_host[i] == sent && copy.from_kernel[i] == sent);
    }
    INSIST(gda_finalize(world) == GDA_OK);
    stand_in_check_clean();
    check_no_dmabuf_is_open();
    return EXIT_SUCCESS;
}
