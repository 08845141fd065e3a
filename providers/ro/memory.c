/*
 * The proxy's accesses to registered memory, which take effect in order. It reaches a GPU only
 * through a DMA queue, since a kernel could wait for room behind the kernel that is waiting for the
 * proxy.
 */
#include "proxy.h"

/* `host` lies in proxy->pages, which the GPU may know by another address. */
static void start_copy(struct ro_proxy *proxy, uint64_t gpu, const void *host, size_t bytes,
                       bool to_gpu)
{
    void *mapped = proxy->mapped_pages + ((const char *)host - proxy->pages);

    proxy->copy_failed |=
        proxy->env->device->dma_copy(proxy->dma, to_gpu ? (void *)gpu : mapped,
                                     to_gpu ? mapped : (void *)gpu, bytes, to_gpu) != GDA_OK;
    proxy->is_copying = true;
}

void ro_write_back(struct ro_proxy *proxy)
{
    /* A failed compare-swap must not undo a store that a kernel has made since the load. */
    if (proxy->word.bytes && proxy->word.value != proxy->word.loaded) {
        *proxy->word.spare = proxy->word.value;
        start_copy(proxy, proxy->word.address, proxy->word.spare, proxy->word.bytes, true);
    }
    proxy->word.bytes = 0;
}

void ro_settle(struct ro_proxy *proxy)
{
    ro_write_back(proxy);
    if (!proxy->is_copying)
        return;
    proxy->copy_failed |= proxy->env->device->dma_poll(proxy->dma, true) != GDA_OK;
    proxy->is_copying = false;
    for (struct ro_packet *packet = proxy->packets; packet < proxy->packets + RO_PACKETS;
         packet++) {
        packet->is_copied = false;
        if (packet->state == RO_STAGING)
            packet->state = RO_READY;
    }
}

void ro_prepare_access(struct ro_proxy *proxy, const struct ro_region *region)
{
    const struct gda_device *device = proxy->env->device;
    char unused;

    if (!region->on_gpu) {
        ro_settle(proxy);
        atomic_thread_fence(memory_order_acq_rel);
        return;
    }
    /* A new thread has no current GPU. As a side effect, a first copy selects the right one. */
    if (!proxy->knows_gpu)
        proxy->knows_gpu = device->copy(device, &unused, (void *)region->base, 1) == GDA_OK;
    ro_write_back(proxy);
}

static bool is_word(uint64_t address, size_t bytes)
{
    return bytes && bytes <= 8 && !(bytes & (bytes - 1)) && !(address & (bytes - 1));
}

void ro_load(struct ro_proxy *proxy, const struct ro_region *region, void *to, uint64_t from,
             size_t bytes)
{
    ro_prepare_access(proxy, region);
    if (region->on_gpu)
        start_copy(proxy, from, to, bytes, false);
    else if (is_word(from, bytes))
        *(uint64_t *)to = gda_load_system((void *)from, (unsigned)bytes);
    else
        memcpy(to, (void *)from, bytes);
}

void ro_store(struct ro_proxy *proxy, const struct ro_region *region, uint64_t to, const void *from,
              size_t bytes)
{
    ro_prepare_access(proxy, region);
    if (region->on_gpu)
        start_copy(proxy, to, from, bytes, true);
    else if (is_word(to, bytes))
        gda_store_system((void *)to, (unsigned)bytes, *(const uint64_t *)from);
    else
        memcpy((void *)to, from, bytes);
}

static uint64_t update_on_host(const struct gda_wqe *wqe)
{
    void *word = (void *)wqe->remote;

    for (uint64_t guess = gda_load_system(word, wqe->bytes);;) {
        uint64_t old = gda_update_system(GDA_UPDATE_COMPARE_SWAP, word, wqe->bytes,
                                         gda_atomic_outcome(wqe, guess), guess);

        if (old == guess)
            return old;
        guess = old;
    }
}

/*
 * In GPU memory an atomic is a load and a store. That is safe since every atomic on this PE passes
 * through this thread. The store needs a pinned source, and uses wqe->operand, which lies in a
 * packet.
 */
uint64_t ro_update(struct ro_proxy *proxy, const struct ro_region *region, struct gda_wqe *wqe)
{
    uint64_t *landing = (uint64_t *)(proxy->pages + (size_t)RO_PACKETS * RO_PACKET_BYTES), old;

    if (!region->on_gpu) {
        ro_prepare_access(proxy, region);
        return update_on_host(wqe);
    }
    if (proxy->word.bytes != wqe->bytes || proxy->word.address != wqe->remote) {
        *landing = 0;
        ro_load(proxy, region, landing, wqe->remote, wqe->bytes);
        ro_settle(proxy);
        proxy->word.address = wqe->remote;
        proxy->word.bytes = wqe->bytes;
        proxy->word.value = proxy->word.loaded = *landing;
    }
    old = proxy->word.value;
    proxy->word.value = gda_atomic_outcome(wqe, old);
    proxy->word.spare = &wqe->operand;
    return old;
}
