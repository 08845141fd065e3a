/* Kernels with one collective each, for registers.sh. */
#include <rocshmem/rocshmem.h>

struct buffers {
    float *to, *from;
    size_t *tables;
    rocshmem_team_t team;
    int count;
};

GDA_KERNEL(collective_sum, struct buffers, args)
{
    rocshmem_ctx_float_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, args.team, args.to, args.from,
                                     args.count);
}

/* A loop keeps values of its own in registers across the call. */
GDA_KERNEL(collective_loop, struct buffers, args)
{
    uint64_t start = gda_clock_ns();

    for (int i = 0; i < args.count; i++)
        rocshmem_float_broadcast_wg(args.team, args.to + i, args.from + i, args.count, 0);
    args.tables[gda_global_id()] = gda_clock_ns() - start;
}

GDA_KERNEL(collective_ragged, struct buffers, args)
{
    rocshmem_float_alltoallv_wg(args.team, args.to, args.tables, args.tables + 8, args.from,
                                args.tables + 16, args.tables + 24);
}

const struct gda_kernel *probes[] = {&collective_sum, &collective_loop, &collective_ragged};
