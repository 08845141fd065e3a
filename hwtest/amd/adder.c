/* Each PE's host writes to the next PE's GPU. With the argument "add", it also adds to a word
 * there. */
#include "stand_in.h"

#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    bool adds = argc > 1 && strcmp(argv[1], "add") == 0;
    uint64_t *word, value = 40, old = 0;
    gda_world *world;
    const gda_ctx *ctx;
    gda_qp *qp;
    int next;

    if (gda_init(NULL, &world) != GDA_OK) {
        fprintf(stderr, "%s\n", gda_last_error());
        return EXIT_FAILURE;
    }
    ctx = gda_world_ctx(world);
    next = (gda_my_pe(ctx) + 1) % gda_n_pes(ctx);
    printf("data by %s\n", gda_provider_name(world, next));
    INSIST(gda_malloc(world, sizeof(*word), (void **)&word) == GDA_OK);
    INSIST(gda_get_qp(ctx, next, 0, &qp) == GDA_OK);
    INSIST(gda_write(qp, word, &value, sizeof(value), GDA_THREAD) == GDA_OK);
    INSIST(gda_barrier(ctx, GDA_THREAD) == GDA_OK);
    /* Over ipc this would be a kernel, which the stand-in cannot run. */
    if (adds)
        INSIST(gda_atomic_fetch_add(qp, word, 8, 2, &old) == GDA_OK && old == 40);
    INSIST(gda_barrier(ctx, GDA_THREAD) == GDA_OK);
    INSIST(gda_memcpy(&value, word, sizeof(value)) == GDA_OK && value == (adds ? 42 : 40));
    INSIST(gda_finalize(world) == GDA_OK);
    stand_in_check_clean();
    return EXIT_SUCCESS;
}
