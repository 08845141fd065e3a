/* Spoils what the provider knows of a bnxt queue, so that the simulator has something to catch. */
#include <gdashmem/providers/bnxt/device.h>
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTES = 10000,
    WRITES = 2000,
};

static void spoil(gda_qp *qp, const char *part)
{
    struct gda_bnxt_queue *queue = (struct gda_bnxt_queue *)qp->hardware;
    static uint64_t nowhere;

    if (strcmp(part, "psn") == 0)
        queue->numbering->skew++;
    else if (strcmp(part, "mtu") == 0)
        queue->log_mtu--;
    else if (strcmp(part, "cq_doorbell") == 0)
        queue->cq_doorbell = &nowhere;
}

int main(int argc, char **argv)
{
    gda_status status = GDA_OK;
    char message[512] = "";
    gda_world *world;
    void *block;
    gda_qp *qp;

    if (argc != 2 || gda_init(NULL, &world) || gda_malloc(world, 2 * BYTES, &block) ||
        gda_get_qp(gda_world_ctx(world), 0, 0, &qp)) {
        fprintf(stderr, "no queue to spoil: %s\n", gda_last_error());
        return 2;
    }
    spoil(qp, argv[1]);
    for (int i = 0; i < WRITES && status == GDA_OK; i++) {
        status = gda_write(qp, block, (char *)block + BYTES, BYTES, GDA_THREAD);
        status = status == GDA_OK ? gda_quiet_qp(qp) : status;
    }
    gda_world_error(world, message, sizeof(message));
    puts(message);
    gda_finalize(world);
    return status == GDA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
