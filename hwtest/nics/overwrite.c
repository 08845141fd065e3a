/*
 * Each PE writes every word of the next PE twice over one mlx5 QP, and then says whether a first
 * write landed last. It uses gda_write, unless the argument says otherwise:
 *
 *   unfenced                            drops the WQEs' fence mode beforehand
 *   puts, fenced-puts                   SHMEM puts, without or with a fence between the two
 *   ordered-context, relaxed-context    the former, on such a context
 */
#include <gdashmem/providers/mlx5/device.h>
#include <rocshmem/rocshmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORDS = 500,
};

struct block {
    uint64_t values[2][3], words[WORDS][3];
};

static gda_status write_twice(struct block *block, int next, bool unfenced)
{
    gda_qp *qp;
    gda_status status = gda_get_qp(gda_world_ctx(rocshmem_gda_world()), next, 0, &qp);

    if (status == GDA_OK && unfenced)
        ((struct gda_mlx5_queue *)qp->hardware)->fence_mode = 0;
    for (unsigned i = 0; i < 2 * WORDS && status == GDA_OK; i++)
        status = gda_write(qp, block->words[i / 2], block->values[i % 2], 8, GDA_THREAD);
    return status;
}

/* The puts take turns at being inline, plain and signalled. */
static void put_twice(rocshmem_ctx_t ctx, struct block *block, int next, bool fenced)
{
    for (unsigned i = 0; i < 2 * WORDS; i++) {
        uint64_t *to = block->words[i / 2], *from = block->values[i % 2];

        if (fenced && i % 2)
            rocshmem_ctx_fence(ctx);
        if (i % 3 == 0)
            rocshmem_ctx_uint64_p(ctx, to, *from, next);
        else if (i % 3 == 1)
            rocshmem_ctx_uint64_put_nbi(ctx, to, from, 2, next);
        else
            rocshmem_ctx_uint64_put_signal_nbi(ctx, to, from, 2, to + 2, 1, ROCSHMEM_SIGNAL_ADD,
                                               next);
    }
    rocshmem_ctx_quiet(ctx);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
    struct block *block;
    unsigned stale = 0;
    int next;

    rocshmem_init();
    block = rocshmem_calloc(1, sizeof(*block));
    next = (rocshmem_my_pe() + 1) % rocshmem_n_pes();
    if (!block || (strstr(how, "context") &&
                   rocshmem_ctx_create(strstr(how, "relaxed") ? ROCSHMEM_CTX_RELAXED : 0, &ctx)))
        return 2;
    block->values[0][0] = 1;
    block->values[1][0] = 2;
    if (strstr(how, "puts") || strstr(how, "context"))
        put_twice(ctx, block, next, strcmp(how, "fenced-puts") == 0);
    else if (write_twice(block, next, strcmp(how, "unfenced") == 0) != GDA_OK)
        return 2;
    rocshmem_barrier_all();
    for (unsigned i = 0; i < WORDS; i++)
        stale += block->words[i][0] != 2;
    printf("%u words are stale\n", stale);
    fflush(stdout);
    rocshmem_finalize();
    return stale ? EXIT_FAILURE : EXIT_SUCCESS;
}
