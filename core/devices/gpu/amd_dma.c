/*
 * DMA queues on an AMD GPU.
 *
 * HIP runs a small copy as a kernel, on one of a few hardware queues that all streams share. It
 * could therefore wait behind a kernel that is itself waiting for the copy. HSA gives every copy
 * between a CPU and a GPU to a DMA engine (SDMA), which needs neither such a queue nor room on the
 * GPU.
 *
 * HSA does not order copies, and uses another engine for each direction. So each copy here has a
 * signal, which drops from 1 to 0 when it is done, and waits for the signal of the copy before it.
 */
#include "calls.h"
#include "hsa.h"
#include "vendor.h"

#include <sched.h>
#include <stdlib.h>

enum {
    SIGNALS = 64,
    /* A signal can be reused only when the next copy, which waits for it, is done too. */
    MAX_UNFINISHED = SIGNALS - 1,
};

struct gda_dma {
    hsa_agent_t cpu, gpu;
    uint64_t started, finished; /* copy n has signals[n % SIGNALS] */
    unsigned signal_count;
    hsa_signal_t signals[SIGNALS];

    /* Looked up once, since every copy calls them. */
    __typeof__(&hsa_amd_pointer_info) pointer_info;
    __typeof__(&hsa_amd_memory_async_copy) async_copy;
    __typeof__(&hsa_signal_store_relaxed) store_signal;
    __typeof__(&hsa_signal_load_scacquire) load_signal;
};

gda_status gda_gpu_dma_open(const struct gda_device *device, gda_stream spare,
                            struct gda_dma **opened)
{
    struct gda_dma *dma = calloc(1, sizeof(*dma));
    gda_status status;

    (void)spare;
    if (!dma)
        return gda_out_of_memory();
    dma->pointer_info = FIND(hsa_amd_pointer_info);
    dma->async_copy = FIND(hsa_amd_memory_async_copy);
    dma->store_signal = FIND(hsa_signal_store_relaxed);
    dma->load_signal = FIND(hsa_signal_load_scacquire);
    status = gda_hsa_find_agent(NULL, &dma->cpu);
    if (status == GDA_OK)
        status = gda_hsa_find_agent(device->pci_address, &dma->gpu);
    while (status == GDA_OK && dma->signal_count < SIGNALS) {
        if (FIND(hsa_signal_create)(0, 0, NULL, &dma->signals[dma->signal_count]) ==
            HSA_STATUS_SUCCESS)
            dma->signal_count++;
        else
            status = gda_out_of_memory();
    }
    if (status == GDA_OK)
        *opened = dma;
    else
        gda_gpu_dma_close(dma);
    return status;
}

/* GDA_AGAIN while more than `allowed` copies are unfinished. A failed copy never finishes. */
static gda_status retire(struct gda_dma *dma, uint64_t allowed)
{
    hsa_signal_value_t value = 0;

    if (!gda_gpu_begin_call())
        return gda_gpu_check(gda_gpu_end_call(GPU(ErrorUnknown)), "MemcpyAsync");
    while (dma->started - dma->finished > allowed &&
           (value = dma->load_signal(dma->signals[dma->finished % SIGNALS])) == 0)
        dma->finished++;
    (void)gda_gpu_end_call(GPU(Success));
    if (value < 0)
        return gda_fail(
            GDA_ERR_DEVICE,
            "a DMA copy to or from the GPU failed. Look for amdgpu's messages in `dmesg`");
    return value ? GDA_AGAIN : GDA_OK;
}

static gda_status await(struct gda_dma *dma, uint64_t allowed)
{
    gda_status status;

    while ((status = retire(dma, allowed)) == GDA_AGAIN)
        sched_yield();
    return status;
}

/* Memory of another GPU in this process is copied by its owner, as this GPU may not have it mapped.
 */
static hsa_agent_t agent_for(const struct gda_dma *dma, const void *address)
{
    hsa_amd_pointer_info_t info = {.size = sizeof(info)};

    if (dma->pointer_info((void *)address, &info, NULL, NULL, NULL) == HSA_STATUS_SUCCESS &&
        info.type == HSA_EXT_POINTER_TYPE_HSA)
        return info.agentOwner;
    return dma->gpu;
}

static hsa_status_t start(struct gda_dma *dma, void *to, const void *from, size_t bytes,
                          bool to_gpu)
{
    hsa_agent_t gpu = agent_for(dma, to_gpu ? to : from);
    hsa_signal_t done = dma->signals[dma->started % SIGNALS];
    const hsa_signal_t *previous =
        dma->started > dma->finished ? &dma->signals[(dma->started - 1) % SIGNALS] : NULL;

    dma->store_signal(done, 1);
    return dma->async_copy(to, to_gpu ? gpu : dma->cpu, from, to_gpu ? dma->cpu : gpu, bytes,
                           previous != NULL, previous, done);
}

gda_status gda_gpu_dma_copy(struct gda_dma *dma, void *to, const void *from, size_t bytes,
                            bool to_gpu)
{
    gda_status status = await(dma, MAX_UNFINISHED - 1);
    hsa_status_t error;

    /* HSA would accept an empty copy, and never set its signal. */
    if (status != GDA_OK || !bytes)
        return status;
    error = gda_gpu_begin_call() ? start(dma, to, from, bytes, to_gpu)
                                 : HSA_STATUS_ERROR_NOT_INITIALIZED;
    (void)gda_gpu_end_call(GPU(Success));
    if (error != HSA_STATUS_SUCCESS)
        return gda_fail(
            GDA_ERR_DEVICE,
            "hsa_amd_memory_async_copy failed (%#x). Check that the memory is still allocated",
            error);
    dma->started++;
    return GDA_OK;
}

gda_status gda_gpu_dma_poll(struct gda_dma *dma, bool waits)
{
    return waits ? await(dma, 0) : retire(dma, 0);
}

/* After a failure an engine may still be reading the signals, so they are kept. */
void gda_gpu_dma_close(struct gda_dma *dma)
{
    if (await(dma, 0) == GDA_OK)
        while (dma->signal_count)
            FIND(hsa_signal_destroy)(dma->signals[--dma->signal_count]);
    free(dma);
}
