/* HIP's memory. A GPU allocation is an anonymous file, which the CPU cannot touch at its address.
 */
#include "stand_in.h"

#include <fcntl.h>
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
    bool is_coherent, is_imported;
} blocks[MAX_ENTRIES];

static struct mapping {
    char *pages, *mapped;
    size_t bytes;
    enum mapper mapper;
} mappings[MAX_ENTRIES];

/* What an IPC handle holds. */
struct shared_file {
    int pid, fd;
    size_t bytes;
};

static struct {
    char *base;
    size_t bytes;
} host_block; /* from hipHostMalloc */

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

char *stand_in_reach(const void *address, size_t bytes)
{
    const struct block *block = block_of(address);

    if (!block)
        return (char *)address;
    INSIST(bytes <= block->bytes - (size_t)((const char *)address - block->base));
    return block->backing + ((const char *)address - block->base);
}

enum origin stand_in_origin(const void *address)
{
    const struct block *block = block_of(address);

    return !block ? IN_HOST : block->is_imported ? FROM_A_PEER : IN_THIS_GPU;
}

const char *stand_in_gpu_address(void)
{
    const char *given = getenv("STAND_IN_GPU");

    return given ? given : "0000:ff:00.0";
}

static struct block *map_file(int fd, size_t bytes)
{
    const int open = PROT_READ | PROT_WRITE;
    struct block *block = blocks;

    while (block->bytes)
        INSIST(++block < blocks + MAX_ENTRIES);
    *block = (struct block){.bytes = bytes, .fd = fd};
    block->backing = mmap(NULL, bytes, open, MAP_SHARED, fd, LEAD_IN);
    block->base =
        mmap(NULL, bytes, stand_in_has("peer-memory") ? open : PROT_NONE, MAP_SHARED, fd, LEAD_IN);
    INSIST(block->backing != MAP_FAILED && block->base != MAP_FAILED);
    return block;
}

static hipError_t allocate(void **base, size_t bytes, bool is_coherent)
{
    int fd = memfd_create("gpu", 0);
    struct block *block;

    INSIST(bytes && ftruncate(fd, (off_t)(2 * (LEAD_IN + bytes))) == 0);
    block = map_file(fd, bytes);
    block->is_coherent = is_coherent;
    memset(block->backing, 0xa5, bytes);
    *base = block->base;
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
    *offset = LEAD_IN + (uint64_t)(stand_in_reach(address, bytes) - block->backing);
    return dup(block->fd);
}

static struct mapping *mapping_of(const void *pages)
{
    for (struct mapping *mapping = mappings; mapping < mappings + MAX_ENTRIES; mapping++)
        if (mapping->pages == pages)
            return mapping;
    return NULL;
}

/* Null unless it is a doorbell page. The simulator's are the only single pages that are shared. */
static void *alias(void *pages, size_t bytes)
{
    void *second = bytes == PAGE ? mremap(pages, 0, bytes, MREMAP_MAYMOVE) : MAP_FAILED;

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

bool stand_in_is_pinned(const void *address)
{
    return stand_in_is_mapped_for_gpu(address) ||
           (uintptr_t)address - (uintptr_t)host_block.base < host_block.bytes;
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

static hipError_t release(void *base, bool is_imported)
{
    struct block *block = block_of(base);

    INSIST(block && block->base == base && block->is_imported == is_imported);
    munmap(block->base, block->bytes);
    munmap(block->backing, block->bytes);
    close(block->fd);
    *block = (struct block){0};
    return hipSuccess;
}

STAND_IN hipError_t hipFree(void *base)
{
    return release(base, false);
}

STAND_IN hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *bytes,
                                          hipDeviceptr_t address)
{
    const struct block *block = block_of(address);

    INSIST(block);
    *base = block->base;
    *bytes = block->bytes;
    return hipSuccess;
}

STAND_IN hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *base)
{
    const struct block *block = block_of(base);

    INSIST(block && block->base == base && !block->is_imported);
    memcpy(handle, &(struct shared_file){getpid(), block->fd, block->bytes},
           sizeof(struct shared_file));
    return hipSuccess;
}

STAND_IN hipError_t hipIpcOpenMemHandle(void **base, hipIpcMemHandle_t handle, unsigned flags)
{
    struct shared_file file;
    struct block *block;
    char path[64];

    memcpy(&file, &handle, sizeof(file));
    INSIST(flags == hipIpcMemLazyEnablePeerAccess && file.pid != getpid());
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", file.pid, file.fd);
    block = map_file(open(path, O_RDWR), file.bytes);
    block->is_imported = true;
    *base = block->base;
    return hipSuccess;
}

STAND_IN hipError_t hipIpcCloseMemHandle(void *base)
{
    return release(base, true);
}

STAND_IN hipError_t hipHostMalloc(void **base, size_t bytes, unsigned flags)
{
    INSIST(flags & hipHostMallocMapped && !host_block.base);
    *base = host_block.base = malloc(bytes);
    host_block.bytes = bytes;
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
