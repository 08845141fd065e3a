/*
 * PE 0 alone runs a kernel, for flush.sh to watch. In each of three rounds it reads twice from PE 1
 * and quiets, and then writes, polls and quiets without fetching anything.
 */
#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BYTES = 64,
};

struct fetch {
    gda_ctx *ctx;
    char *block;
    uint64_t *failures;
};

GDA_KERNEL(fetch_and_quiet, struct fetch, args)
{
    struct gda_send_wr wr = GDA_ZERO;
    unsigned failures = 0;
    uint64_t index = 0;
    gda_qp *qp;

    wr.opcode = GDA_WR_WRITE;
    wr.remote = wr.local = args.block;
    wr.bytes = BYTES;
    failures += gda_get_qp(args.ctx, 1, 0, &qp) != GDA_OK;
    for (int round = 0; round < 3 && !failures; round++) {
        for (int i = 0; i < 2; i++)
            failures += gda_read(qp, args.block, args.block, BYTES, GDA_THREAD) != GDA_OK;
        failures += gda_quiet(args.ctx) != GDA_OK;
        failures += gda_post_send(qp, &wr, &index) != GDA_OK;
        failures += gda_poll_cq(qp, index) != GDA_OK;
        failures += gda_quiet(args.ctx) != GDA_OK;
    }
    *args.failures = failures;
}

int main(void)
{
    uint64_t failures = 0;
    struct fetch args = {.failures = &failures};
    gda_world *world;

    if (gda_init(NULL, &world) || gda_malloc(world, BYTES, (void **)&args.block)) {
        fprintf(stderr, "%s\n", gda_last_error());
        return EXIT_FAILURE;
    }
    args.ctx = gda_world_ctx(world);
    if (gda_my_pe(args.ctx) == 0 &&
        (gda_launch(&fetch_and_quiet, gda_grid(1, 1), &args) || gda_device_synchronize()))
        return EXIT_FAILURE;
    return gda_finalize(world) || failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
