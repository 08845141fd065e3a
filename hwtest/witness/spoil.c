/*
 * spoil PART [WRITES]: corrupts one part of a queue's state and then writes through it, to show
 * that the simulator's checks can fail. The parts are psn, mtu and cq_doorbell on bnxt; ring and
 * cq_doorbell on ionic; and nothing.
 */
#include <gdashmem/provider_ids.h>
#include <gdashmem/providers/bnxt/device.h>
#include <gdashmem/providers/ionic/device.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES = 10000,
    DEFAULT_WRITES = 2000,
};

static void spoil(gda_qp *qp, const char *part)
{
    struct gda_bnxt_queue *bnxt = (struct gda_bnxt_queue *)qp->hardware;
    struct gda_ionic_queue *ionic = (struct gda_ionic_queue *)qp->hardware;
    static uint64_t nowhere;

    if (strcmp(part, "psn") == 0)
        bnxt->state->psn_offset++;
    else if (strcmp(part, "mtu") == 0)
        bnxt->log_mtu--;
    else if (strcmp(part, "ring") == 0)
        ionic->ring += GDA_IONIC_WQE_BYTES;
    else if (strcmp(part, "cq_doorbell") == 0)
        *(qp->provider == GDA_PROVIDER_bnxt ? &bnxt->cq_doorbell : &ionic->cq.address) = &nowhere;
}

int main(int argc, char **argv)
{
    long writes = argc > 2 ? strtol(argv[2], NULL, 10) : DEFAULT_WRITES;
    gda_status status = GDA_OK;
    char message[512] = "";
    gda_world *world;
    void *block;
    gda_qp *qp;

    if (argc < 2 || gda_init(NULL, &world) || gda_malloc(world, 2 * BYTES, &block) ||
        gda_get_qp(gda_world_ctx(world), 0, 0, &qp)) {
        fprintf(stderr, "no queue to spoil: %s\n", gda_last_error());
        return 2;
    }
    spoil(qp, argv[1]);
    for (long i = 0; i < writes && status == GDA_OK; i++) {
        status = gda_write(qp, block, (char *)block + BYTES, BYTES, GDA_THREAD);
        status = status == GDA_OK ? gda_quiet_qp(qp) : status;
    }
    gda_world_error(world, message, sizeof(message));
    puts(message);
    gda_finalize(world);
    return status == GDA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
