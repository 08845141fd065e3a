/*
 * Each PE writes every word of the next PE twice over one mlx5 QP, and then says whether a first
 * write landed last. With the argument "unfenced" it drops the WQEs' fence mode beforehand.
 */
#include <gdashmem/providers/mlx5/device.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 500,
};

struct block {
    uint64_t values[2], words[WORDS];
};

int main(int argc, char **argv)
{
    gda_status status;
    struct block *block;
    gda_world *world;
    unsigned stale = 0;
    gda_ctx *ctx;
    gda_qp *qp;

    if (gda_init(NULL, &world) || gda_malloc(world, sizeof(*block), (void **)&block)) {
        fprintf(stderr, "%s\n", gda_last_error());
        return 2;
    }
    ctx = gda_world_ctx(world);
    status = gda_get_qp(ctx, (gda_my_pe(ctx) + 1) % gda_n_pes(ctx), 0, &qp);
    if (status == GDA_OK && argc > 1 && strcmp(argv[1], "unfenced") == 0)
        ((struct gda_mlx5_queue *)qp->hardware)->fence_mode = 0;
    block->values[0] = 1;
    block->values[1] = 2;
    for (unsigned i = 0; i < 2 * WORDS && status == GDA_OK; i++)
        status = gda_write(qp, &block->words[i / 2], &block->values[i % 2], 8, GDA_THREAD);
    if (status != GDA_OK || gda_barrier(ctx, GDA_THREAD) != GDA_OK)
        return 2;
    for (unsigned i = 0; i < WORDS; i++)
        stale += block->words[i] != 2;
    printf("%u words are stale\n", stale);
    return gda_finalize(world) != GDA_OK ? 2 : stale ? EXIT_FAILURE : EXIT_SUCCESS;
}
