/* Waits, tests, fence and quiet. */
#include "layer.h"

#include <gdashmem/internal/base/type_lists.h>
#include <sched.h>

GDA_STATIC_ASSERT(SHMEM_CMP_EQ == GDA_EQ && SHMEM_CMP_NE == GDA_NE && SHMEM_CMP_GT == GDA_GT &&
                      SHMEM_CMP_GE == GDA_GE && SHMEM_CMP_LT == GDA_LT && SHMEM_CMP_LE == GDA_LE &&
                      SHMEM_SIGNAL_SET == GDA_SIGNAL_SET && SHMEM_SIGNAL_ADD == GDA_SIGNAL_ADD,
                  "the constants are passed on as they are");

enum {
    MISSES_PER_YIELD = 128,
};

/* Yields after repeated misses, because the PE or thread being waited for may need this core. */
bool osh_polled(bool found)
{
    static _Thread_local unsigned misses;

    if (!found && ++misses % MISSES_PER_YIELD == 0)
        sched_yield();
    return found;
}

static size_t look(struct gda_word_set set, struct gda_condition condition, gda_quorum quorum,
                   bool once)
{
    size_t result = gda_shmem_wait_many(OSH_QUEUES, set, condition, quorum, once);

    osh_polled(result != (quorum == GDA_ANY ? SIZE_MAX : 0));
    return result;
}

#define CONDITION(name, type, cmp, value)                                                          \
    ((struct gda_condition){gda_##name##_bits(value), (gda_compare)(cmp), OSH_WORD_TYPE(type),     \
                            sizeof(type)})

#define LOOK(name, type, quorum, once, indices, value, values)                                     \
    look((struct gda_word_set){ivars, nelems, status, values, indices},                            \
         CONDITION(name, type, cmp, value), quorum, once)

/* One of `value` and `values` is `wanted`, the last parameter. */
#define DEFINE_SETS(name, type, form, wanted_type, value, values)                                  \
    OSH_DEFINE(void, shmem_##name##_wait_until_all##form, type *ivars, size_t nelems,              \
               const int *status, int cmp, wanted_type wanted)                                     \
    {                                                                                              \
        LOOK(name, type, GDA_ALL, false, NULL, value, values);                                     \
    }                                                                                              \
    OSH_DEFINE(int, shmem_##name##_test_all##form, type *ivars, size_t nelems, const int *status,  \
               int cmp, wanted_type wanted)                                                        \
    {                                                                                              \
        return (int)LOOK(name, type, GDA_ALL, true, NULL, value, values);                          \
    }                                                                                              \
    OSH_DEFINE(size_t, shmem_##name##_wait_until_any##form, type *ivars, size_t nelems,            \
               const int *status, int cmp, wanted_type wanted)                                     \
    {                                                                                              \
        return LOOK(name, type, GDA_ANY, false, NULL, value, values);                              \
    }                                                                                              \
    OSH_DEFINE(size_t, shmem_##name##_test_any##form, type *ivars, size_t nelems,                  \
               const int *status, int cmp, wanted_type wanted)                                     \
    {                                                                                              \
        return LOOK(name, type, GDA_ANY, true, NULL, value, values);                               \
    }                                                                                              \
    OSH_DEFINE(size_t, shmem_##name##_wait_until_some##form, type *ivars, size_t nelems,           \
               size_t *indices, const int *status, int cmp, wanted_type wanted)                    \
    {                                                                                              \
        return LOOK(name, type, GDA_SOME, false, indices, value, values);                          \
    }                                                                                              \
    OSH_DEFINE(size_t, shmem_##name##_test_some##form, type *ivars, size_t nelems,                 \
               size_t *indices, const int *status, int cmp, wanted_type wanted)                    \
    {                                                                                              \
        return LOOK(name, type, GDA_SOME, true, indices, value, values);                           \
    }

#define DEFINE_WAITS(name, type, unused)                                                           \
    DEFINE_SETS(name, type, , type, wanted, NULL)                                                  \
    DEFINE_SETS(name, type, _vector, type *, 0, wanted)                                            \
    OSH_DEFINE(void, shmem_##name##_wait_until, type *ivar, int cmp, type cmp_value)               \
    {                                                                                              \
        gda_shmem_wait(OSH_QUEUES, ivar, CONDITION(name, type, cmp, cmp_value));                   \
    }                                                                                              \
    OSH_DEFINE(int, shmem_##name##_test, type *ivar, int cmp, type cmp_value)                      \
    {                                                                                              \
        return osh_polled(                                                                         \
            gda_shmem_test(OSH_QUEUES, ivar, CONDITION(name, type, cmp, cmp_value)));              \
    }                                                                                              \
    OSH_DEFINE(void, shmem_##name##_wait, type *ivar, type cmp_value)                              \
    {                                                                                              \
        pshmem_##name##_wait_until(ivar, SHMEM_CMP_NE, cmp_value);                                 \
    }

GDA_OSH_WAIT_TYPES(DEFINE_WAITS, )

OSH_DEFINE(void, shmem_wait, long *ivar, long cmp_value)
{
    pshmem_long_wait(ivar, cmp_value);
}

OSH_DEFINE(void, shmem_wait_until, long *ivar, int cmp, long cmp_value)
{
    pshmem_long_wait_until(ivar, cmp, cmp_value);
}

OSH_DEFINE(uint64_t, shmem_signal_fetch, const uint64_t *sig_addr)
{
    osh_polled(false);
    return gda_shmem_peek(OSH_QUEUES, sig_addr);
}

OSH_DEFINE(uint64_t, shmem_signal_wait_until, uint64_t *sig_addr, int cmp, uint64_t cmp_value)
{
    return gda_shmem_wait(OSH_QUEUES, sig_addr, CONDITION(uint64, uint64_t, cmp, cmp_value));
}

OSH_DEFINE(void, shmem_fence, void)
{
    if (osh_shortcut.n_pes)
        gda_release_system();
    else
        gda_shmem_fence(OSH_QUEUES);
}

/* Over ipc a put is a store, so a quiet also needs a fence that keeps later loads behind it. */
OSH_DEFINE(void, shmem_quiet, void)
{
    if (!osh_shortcut.n_pes)
        gda_shmem_quiet(OSH_QUEUES);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

OSH_DEFINE(void, shmem_ctx_fence, shmem_ctx_t ctx)
{
    if (ctx != SHMEM_CTX_INVALID && osh_world_pe(ctx, 0) >= 0)
        pshmem_fence();
}

OSH_DEFINE(void, shmem_ctx_quiet, shmem_ctx_t ctx)
{
    if (ctx != SHMEM_CTX_INVALID && osh_world_pe(ctx, 0) >= 0)
        pshmem_quiet();
}
