/* Kernels with one collective each, for registers.sh. */
#include <rocshmem/rocshmem.h>

struct buffers {
    float *to, *from;
    size_t *tables;
    rocshmem_team_t team;
    int count;
};

/* Two scopes and two types, so that the shared code is not specialised for one call. */
GDA_KERNEL(collective_sum, struct buffers, args)
{
    for (int i = 0; i < args.count; i++)
        rocshmem_ctx_float_sum_reduce_wg(ROCSHMEM_CTX_DEFAULT, args.team, args.to, args.from,
                                         args.count);
}

GDA_KERNEL(collective_scatter, struct buffers, args)
{
    for (int i = 0; i < args.count; i++)
        rocshmem_ctx_int_max_reduce_scatter_wave(ROCSHMEM_CTX_DEFAULT, args.team, (int *)args.to,
                                                 (int *)args.from, args.count);
}

GDA_KERNEL(collective_copy, struct buffers, args)
{
    for (int i = 0; i < args.count; i++)
        rocshmem_float_alltoall_wave(args.team, args.to, args.from, args.count);
}

GDA_KERNEL(collective_ragged, struct buffers, args)
{
    rocshmem_float_alltoallv_wg(args.team, args.to, args.tables, args.tables + 8, args.from,
                                args.tables + 16, args.tables + 24);
}

const struct gda_kernel *probes[] = {&collective_sum, &collective_scatter, &collective_copy,
                                     &collective_ragged};
