/*
 * HSA's copies and signals. Copies run as late, and as far out of order, as HSA allows: each load
 * of a signal runs one, the newest of those whose dependency is met.
 */
#include "stand_in.h"

#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_COPIES = 1024,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned pending;

static struct copy {
    void *to;
    const void *from;
    size_t bytes;
    hsa_signal_value_t *after, *done;
} copies[MAX_COPIES];

static hsa_signal_value_t *value_of(hsa_signal_t signal)
{
    return (hsa_signal_value_t *)signal.handle;
}

static void insist_on_unused(hsa_signal_t signal)
{
    pthread_mutex_lock(&lock);
    for (const struct copy *copy = copies; copy < copies + pending; copy++)
        INSIST(copy->after != value_of(signal) && copy->done != value_of(signal));
    pthread_mutex_unlock(&lock);
}

static void run_one_copy(void)
{
    for (unsigned i = pending; i-- > 0;) {
        struct copy *copy = &copies[i];

        if (copy->after && *copy->after)
            continue;
        memcpy(copy->to, copy->from, copy->bytes);
        --*copy->done;
        memmove(copy, copy + 1, (--pending - i) * sizeof(*copy));
        return;
    }
}

STAND_IN hsa_status_t hsa_signal_create(hsa_signal_value_t value, uint32_t count,
                                        const hsa_agent_t *consumers, hsa_signal_t *signal)
{
    INSIST(!count == !consumers);
    signal->handle = (uintptr_t)malloc(sizeof(value));
    *value_of(*signal) = value;
    return HSA_STATUS_SUCCESS;
}

STAND_IN hsa_status_t hsa_signal_destroy(hsa_signal_t signal)
{
    insist_on_unused(signal);
    free(value_of(signal));
    return HSA_STATUS_SUCCESS;
}

STAND_IN void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    insist_on_unused(signal);
    *value_of(signal) = value;
}

STAND_IN hsa_signal_value_t hsa_signal_load_scacquire(hsa_signal_t signal)
{
    hsa_signal_value_t value;

    pthread_mutex_lock(&lock);
    run_one_copy();
    value = *value_of(signal);
    pthread_mutex_unlock(&lock);
    return value;
}

/* The owner of a peer's memory is no agent that this process can use. */
STAND_IN hsa_status_t hsa_amd_pointer_info(const void *address, hsa_amd_pointer_info_t *info,
                                           void *(*allocate)(size_t), uint32_t *count,
                                           hsa_agent_t **agents)
{
    enum origin origin = stand_in_origin(address);

    INSIST(info->size == sizeof(*info) && !allocate && !count && !agents && origin != IN_HOST);
    info->type = origin == IN_THIS_GPU ? HSA_EXT_POINTER_TYPE_HSA : HSA_EXT_POINTER_TYPE_IPC;
    info->agentOwner.handle = origin == IN_THIS_GPU ? stand_in_gpu_agent() : 0;
    return HSA_STATUS_SUCCESS;
}

static bool is_agent_of(hsa_agent_t agent, const void *address)
{
    if (stand_in_origin(address) == IN_HOST)
        return agent.handle == CPU_AGENT && stand_in_is_pinned(address);
    return agent.handle == stand_in_gpu_agent();
}

/* A copy that names one agent twice would run as a kernel. */
STAND_IN hsa_status_t hsa_amd_memory_async_copy(void *to, hsa_agent_t to_agent, const void *from,
                                                hsa_agent_t from_agent, size_t bytes,
                                                uint32_t count, const hsa_signal_t *after,
                                                hsa_signal_t done)
{
    INSIST(is_agent_of(to_agent, to) && is_agent_of(from_agent, from));
    INSIST(to_agent.handle != from_agent.handle && count <= 1 && !count == !after);
    pthread_mutex_lock(&lock);
    INSIST(pending < MAX_COPIES);
    if (bytes)
        copies[pending++] = (struct copy){stand_in_reach(to, bytes), stand_in_reach(from, bytes),
                                          bytes, count ? value_of(*after) : NULL, value_of(done)};
    pthread_mutex_unlock(&lock);
    return HSA_STATUS_SUCCESS;
}
