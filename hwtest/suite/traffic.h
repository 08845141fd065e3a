/* Buffers for the verbs tests. Each word sent holds stamp(sender, index), so it can be checked. */
#ifndef HWTEST_SUITE_TRAFFIC_H
#define HWTEST_SUITE_TRAFFIC_H

#include "harness.h"

enum {
    GROUPS = 4,
    GROUP_SIZE = 128,
    THREADS = GROUPS * GROUP_SIZE,
    ROUNDS = 3,
    WORDS = THREADS * ROUNDS,
};

struct traffic {
    struct job job;
    uint64_t *from; /* stamp(me, i) */
    uint64_t *to;   /* zeroed */
    uint64_t *flags;
    uint64_t amount;
};

static inline struct traffic begin(void)
{
    static uint64_t stamps[WORDS];
    struct traffic args = {job, (uint64_t *)allocate(sizeof(stamps)),
                           (uint64_t *)allocate(sizeof(stamps)),
                           (uint64_t *)allocate(8 * (size_t)THREADS), 0};

    for (unsigned i = 0; i < WORDS; i++)
        stamps[i] = stamp(job.me, i);
    REQUIRE_OK(gda_memcpy(args.from, stamps, sizeof(stamps)));
    return args;
}

/* `sender` gives the PE whose stamp a word must hold, or -1 for a word that stays zero. */
static inline void end(struct traffic args, int (*sender)(unsigned word))
{
    static uint64_t words[WORDS];

    REQUIRE_OK(gda_memcpy(words, args.to, sizeof(words)));
    for (unsigned i = 0; i < WORDS; i++)
        REQUIRE(words[i], sender(i) < 0 ? 0 : stamp(sender(i), i));
    rocshmem_free(args.flags);
    rocshmem_free(args.to);
    rocshmem_free(args.from);
}

static inline int left_pe(unsigned word)
{
    (void)word;
    return job.left;
}

GDA_FN gda_qp *queue_to(struct traffic args, int pe, unsigned index)
{
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, pe, index % gda_qp_count(args.job.ctx), &qp));
    return qp;
}

GDA_FN struct gda_send_wr request(gda_opcode opcode, void *remote, void *local, size_t bytes)
{
    struct gda_send_wr wr = GDA_ZERO;

    wr.opcode = opcode;
    wr.remote = remote;
    wr.local = local;
    wr.bytes = bytes;
    return wr;
}

/* Sets a zeroed word. On mlx5 this is the WQE that takes several slots. */
GDA_FN struct gda_send_wr masked_set(uint64_t *remote, uint64_t value)
{
    struct gda_send_wr wr = request(GDA_WR_MASKED_COMPARE_SWAP, remote, NULL, 8);

    wr.operand = value;
    wr.mask = wr.compare_mask = ~(uint64_t)0;
    return wr;
}

#endif
