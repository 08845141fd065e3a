/* What the programs in this folder share. They open their own worlds. */
#ifndef HWTEST_WORLDS_CHECKS_H
#define HWTEST_WORLDS_CHECKS_H

#include "../suite/harness.h"

#define MILLISECOND UINT64_C(1000000)

#define REQUIRE_SAID(message, words) require(strstr(message, words) != NULL, true, words, __LINE__)

static inline gda_world *open_world(struct gda_world_options options)
{
    gda_world *world;

    REQUIRE_OK(gda_init_with_options(NULL, &options, sizeof(options), &world));
    job.me = gda_my_pe(gda_world_ctx(world));
    job.n_pes = gda_n_pes(gda_world_ctx(world));
    job.left = (job.me + job.n_pes - 1) % job.n_pes;
    job.right = (job.me + 1) % job.n_pes;
    return world;
}

static inline gda_qp *queue_to(gda_world *world, int pe)
{
    gda_qp *qp;

    REQUIRE_OK(gda_get_qp(gda_world_ctx(world), pe, 0, &qp));
    return qp;
}

static inline uint64_t *allocate_words(gda_world *world, size_t count)
{
    void *block;

    REQUIRE_OK(gda_malloc(world, count * sizeof(uint64_t), &block));
    return (uint64_t *)block;
}

#endif
