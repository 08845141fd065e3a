/*
 * The symbols that PyTorch's rocSHMEM binding for Triton links against. They use the module's copy
 * of the default context, which PyTorch fills through rocshmem_hipmodule_init.
 *
 * The header has inline functions and macros of the same names, so the symbols come from labels.
 */
#define GDA_MODULE

#include "export.h"

#include <rocshmem/rocshmem.h>

/* Starts the definition of the symbol rocshmem_NAME. */
#define DEFINE(result, name, parameters)                                                           \
    EXPORT_OUT_OF_LINE result exported_##name parameters __asm__("rocshmem_" #name);               \
    EXPORT_OUT_OF_LINE result exported_##name parameters

// clang-format off
__device__ rocshmem_ctx_t exported_ctx __asm__("ROCSHMEM_CTX_DEFAULT") = {GDA_DEFAULT_CTX, NULL};
__constant__ rocshmem_team_t exported_team __asm__("ROCSHMEM_TEAM_WORLD") = GDA_TEAM_WORLD;

DEFINE(int, my_pe, (void)) { return rocshmem_my_pe(); }
DEFINE(int, n_pes, (void)) { return rocshmem_n_pes(); }
DEFINE(int, fence, (void)) { rocshmem_fence(); return 0; }
DEFINE(int, quiet, (void)) { rocshmem_quiet(); return 0; }
DEFINE(int, barrier_all_wg, (void)) { rocshmem_barrier_all_wg(); return 0; }
DEFINE(int, sync_all_wg, (void)) { rocshmem_sync_all_wg(); return 0; }
// clang-format on

DEFINE(int, putmem_wg, (uint64_t to, uint64_t from, size_t bytes, int pe))
{
    rocshmem_putmem_wg((void *)to, (const void *)from, bytes, pe);
    return 0;
}

DEFINE(int, getmem_wg, (uint64_t to, uint64_t from, size_t bytes, int pe))
{
    rocshmem_getmem_wg((void *)to, (const void *)from, bytes, pe);
    return 0;
}

DEFINE(int, getmem_nbi_wg, (uint64_t to, uint64_t from, size_t bytes, int pe))
{
    rocshmem_getmem_nbi_wg((void *)to, (const void *)from, bytes, pe);
    return 0;
}

DEFINE(int, putmem_signal_wg,
       (uint64_t to, uint64_t from, size_t bytes, uint64_t signal, uint64_t value, int op, int pe))
{
    rocshmem_putmem_signal_wg((void *)to, (const void *)from, bytes, (uint64_t *)signal, value, op,
                              pe);
    return 0;
}

DEFINE(int, int_wait_until, (uint64_t word, int compare, int value))
{
    rocshmem_int_wait_until((int *)word, compare, value);
    return 0;
}

DEFINE(int, uint64_wait_until, (uint64_t word, int compare, uint64_t value))
{
    rocshmem_uint64_wait_until((uint64_t *)word, compare, value);
    return 0;
}

/* PyTorch calls these two from LLVM IR, with a context split into its two pointers. */

DEFINE(void, ctx_alltoallmem_wg,
       (void *ctx, void *ctx_team, rocshmem_team_t team, void *to, const void *from, int bytes))
{
    rocshmem_ctx_alltoallmem_wg({ctx, ctx_team}, team, to, from, bytes);
}

DEFINE(void, ctx_broadcastmem_wg,
       (void *ctx, void *ctx_team, rocshmem_team_t team, void *to, const void *from, int bytes,
        int root))
{
    rocshmem_ctx_broadcastmem_wg({ctx, ctx_team}, team, to, from, bytes, root);
}

/* One copy for all types. PyTorch knows only team 0, the world. */
GDA_COLD int reduce(int team, uint64_t to, uint64_t from, int count, gda_reduce_op op,
                    gda_word_type type, unsigned bytes)
{
    struct gda_reduction how = {op, type, bytes, NULL};

    if (team != 0)
        return -1;
    return gda_shmem_reduce(ROCSHMEM_CTX_DEFAULT, GDA_TEAM_WORLD, (void *)to, (const void *)from,
                            (size_t)count, how, false, GDA_GROUP);
}

#define DEFINE_REDUCE(name, op, type, kind)                                                        \
    EXPORT int exported_##name(int, uint64_t, uint64_t,                                            \
                               int) __asm__("rocshmem_" #name "_reduce_wg");                       \
    EXPORT int exported_##name(int team, uint64_t to, uint64_t from, int count)                    \
    {                                                                                              \
        return reduce(team, to, from, count, op, kind, sizeof(type));                              \
    }

// clang-format off
DEFINE_REDUCE(short_sum, GDA_REDUCE_SUM, short, GDA_SIGNED)
DEFINE_REDUCE(short_max, GDA_REDUCE_MAX, short, GDA_SIGNED)
DEFINE_REDUCE(short_min, GDA_REDUCE_MIN, short, GDA_SIGNED)
DEFINE_REDUCE(short_prod, GDA_REDUCE_PROD, short, GDA_SIGNED)
DEFINE_REDUCE(int_sum, GDA_REDUCE_SUM, int, GDA_SIGNED)
DEFINE_REDUCE(int_max, GDA_REDUCE_MAX, int, GDA_SIGNED)
DEFINE_REDUCE(int_min, GDA_REDUCE_MIN, int, GDA_SIGNED)
DEFINE_REDUCE(int_prod, GDA_REDUCE_PROD, int, GDA_SIGNED)
DEFINE_REDUCE(long_sum, GDA_REDUCE_SUM, long, GDA_SIGNED)
DEFINE_REDUCE(long_max, GDA_REDUCE_MAX, long, GDA_SIGNED)
DEFINE_REDUCE(long_min, GDA_REDUCE_MIN, long, GDA_SIGNED)
DEFINE_REDUCE(long_prod, GDA_REDUCE_PROD, long, GDA_SIGNED)
DEFINE_REDUCE(float_sum, GDA_REDUCE_SUM, float, GDA_FLOATING)
DEFINE_REDUCE(float_max, GDA_REDUCE_MAX, float, GDA_FLOATING)
DEFINE_REDUCE(float_min, GDA_REDUCE_MIN, float, GDA_FLOATING)
DEFINE_REDUCE(float_prod, GDA_REDUCE_PROD, float, GDA_FLOATING)
DEFINE_REDUCE(double_sum, GDA_REDUCE_SUM, double, GDA_FLOATING)
DEFINE_REDUCE(double_max, GDA_REDUCE_MAX, double, GDA_FLOATING)
DEFINE_REDUCE(double_min, GDA_REDUCE_MIN, double, GDA_FLOATING)
DEFINE_REDUCE(double_prod, GDA_REDUCE_PROD, double, GDA_FLOATING)
// clang-format on
