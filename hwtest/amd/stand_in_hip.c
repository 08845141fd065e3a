#include "stand_in.h"

#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    LEAD_IN = 3 * PAGE, /* of an allocation's file */
    MAX_ENTRIES = 256,
};

static struct block {
    char *base, *backing; /* the GPU's address, and the stand-in's own */
    size_t bytes;
    int fd;
    bool is_coherent;
} blocks[MAX_ENTRIES];

static struct mapping {
    char *pages, *mapped;
    size_t bytes;
    enum mapper mapper;
} mappings[MAX_ENTRIES];

void stand_in_fail(const char *function, const char *condition)
{
    fprintf(stderr, "stand-in: %s needs %s\n", function, condition);
    _exit(3);
}

bool stand_in_has(const char *feature)
{
    const char *features = getenv("STAND_IN_HAS");

    return features && strstr(features, feature);
}

static struct block *block_of(const void *address)
{
    for (struct block *block = blocks; block < blocks + MAX_ENTRIES; block++)
        if ((uintptr_t)address - (uintptr_t)block->base < block->bytes)
            return block;
    return NULL;
}

static char *reach(const void *address, size_t bytes)
{
    const struct block *block = block_of(address);

    if (!block)
        return (char *)address;
    INSIST(bytes <= block->bytes - (size_t)((const char *)address - block->base));
    return block->backing + ((const char *)address - block->base);
}

static hipError_t allocate(void **base, size_t bytes, bool is_coherent)
{
    const int open = PROT_READ | PROT_WRITE;
    struct block *block = blocks;

    while (block->bytes)
        INSIST(++block < blocks + MAX_ENTRIES);
    *block =
        (struct block){.bytes = bytes, .fd = memfd_create("gpu", 0), .is_coherent = is_coherent};
    INSIST(bytes && ftruncate(block->fd, (off_t)(2 * (LEAD_IN + bytes))) == 0);
    block->backing = mmap(NULL, bytes, open, MAP_SHARED, block->fd, LEAD_IN);
    *base = block->base = mmap(NULL, bytes, stand_in_has("peer-memory") ? open : PROT_NONE,
                               MAP_SHARED, block->fd, LEAD_IN);
    memset(block->backing, 0xa5, bytes);
    return hipSuccess;
}

void stand_in_open_memory(void)
{
    for (const struct block *block = blocks; block < blocks + MAX_ENTRIES; block++)
        mprotect(block->base, block->bytes, PROT_READ | PROT_WRITE);
}

int stand_in_export(const void *address, size_t bytes, uint64_t *offset)
{
    const struct block *block = block_of(address);

    INSIST(block && block->is_coherent && bytes);
    *offset = LEAD_IN + (uint64_t)(reach(address, bytes) - block->backing);
    return dup(block->fd);
}

static struct mapping *mapping_of(const void *pages)
{
    for (struct mapping *mapping = mappings; mapping < mappings + MAX_ENTRIES; mapping++)
        if (mapping->pages == pages)
            return mapping;
    return NULL;
}

/* Null for private pages. The simulator's doorbell pages are the only shared ones. */
static void *alias(void *pages, size_t bytes)
{
    void *second = mremap(pages, 0, bytes, MREMAP_MAYMOVE);

    return second == MAP_FAILED ? NULL : second;
}

void *stand_in_map(void *pages, size_t bytes, enum mapper mapper)
{
    struct mapping *mapping = mapping_of(NULL);
    void *second = alias(pages, bytes);

    INSIST(mapping && !mapping_of(pages) && (uintptr_t)pages % PAGE == 0 && bytes % PAGE == 0);
    *mapping = (struct mapping){pages, second ? second : pages, bytes, mapper};
    return mapping->mapped;
}

void stand_in_unmap(void *pages, enum mapper mapper)
{
    struct mapping *mapping = mapping_of(pages);

    INSIST(mapping && mapping->mapper == mapper);
    INSIST(msync(pages, mapping->bytes, MS_ASYNC) == 0); /* it has not been freed yet */
    if (mapping->mapped != pages)
        munmap(mapping->mapped, mapping->bytes);
    *mapping = (struct mapping){0};
}

bool stand_in_is_mapped_for_gpu(const void *address)
{
    for (const struct mapping *mapping = mappings; mapping < mappings + MAX_ENTRIES; mapping++)
        if ((uintptr_t)address - (uintptr_t)mapping->mapped < mapping->bytes)
            return true;
    return false;
}

void stand_in_check_clean(void)
{
    for (unsigned i = 0; i < MAX_ENTRIES; i++)
        INSIST(!blocks[i].bytes && !mappings[i].pages);
}

STAND_IN hipError_t hipMalloc(void **base, size_t bytes)
{
    return allocate(base, bytes, false);
}

STAND_IN hipError_t hipExtMallocWithFlags(void **base, size_t bytes, unsigned flags)
{
    INSIST(flags & hipDeviceMallocFinegrained); /* uncached has this bit too */
    return allocate(base, bytes, true);
}

STAND_IN hipError_t hipFree(void *base)
{
    struct block *block = block_of(base);

    INSIST(block && block->base == base);
    munmap(block->base, block->bytes);
    munmap(block->backing, block->bytes);
    close(block->fd);
    *block = (struct block){0};
    return hipSuccess;
}

STAND_IN hipError_t hipHostMalloc(void **base, size_t bytes, unsigned flags)
{
    INSIST(flags & hipHostMallocMapped);
    *base = malloc(bytes);
    return hipSuccess;
}

STAND_IN hipError_t hipHostRegister(void *pages, size_t bytes, unsigned flags)
{
    INSIST(flags == (hipHostRegisterPortable | hipHostRegisterMapped));
    if (stand_in_map(pages, bytes, BY_HIP) == pages || stand_in_has("hip-doorbell"))
        return hipSuccess;
    stand_in_unmap(pages, BY_HIP);
    return hipErrorInvalidValue;
}

STAND_IN hipError_t hipHostGetDevicePointer(void **mapped, void *pages, unsigned flags)
{
    const struct mapping *mapping = mapping_of(pages);

    INSIST(mapping && mapping->mapper == BY_HIP && !flags);
    *mapped = mapping->mapped;
    return hipSuccess;
}

STAND_IN hipError_t hipHostUnregister(void *pages)
{
    stand_in_unmap(pages, BY_HIP);
    return hipSuccess;
}

STAND_IN hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *address)
{
#if HIP_VERSION_MAJOR >= 6
    attributes->type = hipMemoryTypeDevice;
#else
    attributes->memoryType = hipMemoryTypeDevice;
#endif
    return block_of(address) ? hipSuccess : hipErrorInvalidValue;
}

/* The default stream would wait for the program's kernels. */
STAND_IN hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind,
                                   hipStream_t stream)
{
    INSIST(stream && kind == hipMemcpyDefault);
    memcpy(reach(to, bytes), reach(from, bytes), bytes);
    return hipSuccess;
}

STAND_IN hipError_t hipMemsetAsync(void *to, int byte, size_t bytes, hipStream_t stream)
{
    INSIST(stream && block_of(to));
    memset(reach(to, bytes), byte, bytes);
    return hipSuccess;
}

STAND_IN hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    INSIST(flags == hipStreamNonBlocking);
    *stream = (hipStream_t)blocks;
    return hipSuccess;
}

STAND_IN hipError_t hipStreamSynchronize(hipStream_t stream)
{
    INSIST(!stream || stream == (hipStream_t)blocks);
    return hipSuccess;
}

STAND_IN hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    static _Thread_local hipStreamCaptureMode current = hipStreamCaptureModeGlobal;
    hipStreamCaptureMode previous = current;

    current = *mode;
    *mode = previous;
    INSIST(current != previous);
    return hipSuccess;
}

STAND_IN hipError_t hipGetDeviceCount(int *count)
{
    *count = 1;
    return hipSuccess;
}

STAND_IN hipError_t hipGetDevice(int *index)
{
    *index = 0;
    return hipSuccess;
}

STAND_IN hipError_t hipSetDevice(int index)
{
    INSIST(index == 0);
    return hipSuccess;
}

STAND_IN hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int index)
{
    *properties = (hipDeviceProp_t){.name = "stand-in"};
    return hipSetDevice(index);
}

STAND_IN hipError_t hipDeviceGetPCIBusId(char *address, int size, int index)
{
    const char *given = getenv("STAND_IN_GPU");

    snprintf(address, (size_t)size, "%s", given ? given : "0000:ff:00.0");
    return hipSetDevice(index);
}

STAND_IN hipError_t hipGetLastError(void)
{
    return hipSuccess;
}

STAND_IN const char *hipGetErrorString(hipError_t error)
{
    return error == hipErrorInvalidValue ? "invalid argument" : "another error";
}

/* A launch starts here, and ends here too. */
STAND_IN hipError_t __hipPushCallConfiguration(dim3 grid, dim3 group, size_t shared_bytes,
                                               hipStream_t stream)
{
    INSIST(grid.x && group.x && !shared_bytes && stream);
    return hipErrorNotSupported;
}
