#include "interrupt.h"

#include "log.h"

#include <gdashmem/verbs.h>

enum {
    SLICE_NS = 50 * 1000 * 1000,
};

static _Thread_local const volatile int *flag;

const volatile int *gda_set_interrupt_flag(const volatile int *new_flag)
{
    const volatile int *old = flag;

    flag = new_flag;
    return old;
}

bool gda_is_interrupted(void)
{
    return flag && !gda_cpu_lane && __atomic_load_n(flag, __ATOMIC_RELAXED);
}

uint64_t gda_end_of_slice(uint64_t deadline)
{
    uint64_t end = gda_deadline_in(SLICE_NS);

    return flag && (!deadline || end < deadline) ? end : deadline;
}

gda_status gda_fail_interrupted_collective(int my_pe)
{
    return gda_fail(GDA_ERR_INTERRUPTED,
                    "PE %d was interrupted in a collective call, so the PEs are out of step. "
                    "Finalize, and init again",
                    my_pe);
}
