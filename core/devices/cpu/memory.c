/*
 * The cpu device's table, and its memory. Coherent memory is an anonymous file, which a peer opens
 * through /proc: only the same user can, and nothing outlives the job.
 */
#include "memory.h"

#include "devices/devices.h"
#include "pages.h"
#include "streams.h"
#include "util/log.h"
#include "util/resources.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

struct allocation {
    void *base;
    size_t bytes;
    int fd;         /* -1 for private memory */
    bool adopted;   /* the program's own pages, moved into a file by gda_cpu_adopt */
    void *snapshot; /* of adopted pages, for a child during fork */
    _Atomic unsigned extra_adopters;
    LIST_ENTRY(allocation) link;
};

struct shared_file {
    int32_t pid, fd;
    uint64_t inode, bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, allocation) allocations;

static size_t whole_pages(size_t bytes)
{
    return gda_round_up(bytes, (size_t)getpagesize());
}

static void remember(struct allocation *allocation)
{
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&allocations, allocation, link);
    pthread_mutex_unlock(&lock);
}

/* GDA_ERR_NO_MEMORY if a smaller size would help. */
static gda_status explain_failure(size_t bytes)
{
    const char *remedy = gda_limit_remedy(errno, NULL);

    return gda_fail(errno == EMFILE || errno == ENFILE ? GDA_ERR_SYSTEM : GDA_ERR_NO_MEMORY,
                    "mapping %zu bytes failed (%s)%s%s", bytes, strerror(errno), remedy ? ". " : "",
                    remedy ? remedy : "");
}

static gda_status allocate(const struct gda_device *device, size_t bytes, gda_memory_use use,
                           void **base)
{
    struct allocation *allocation;
    struct sysinfo host;
    gda_status status;

    (void)device;
    /* Pages come on first touch, so this would otherwise fail late, with a signal. */
    if (sysinfo(&host) == 0 && bytes / host.mem_unit > host.totalram + host.totalswap)
        return gda_fail(GDA_ERR_NO_MEMORY, "this host has only %lu MiB of memory",
                        (host.totalram + host.totalswap) * host.mem_unit >> 20);
    allocation = calloc(1, sizeof(*allocation));
    if (!allocation)
        return gda_out_of_memory();
    allocation->bytes = whole_pages(bytes);
    allocation->fd = use == GDA_MEMORY_COHERENT ? gda_create_memfd(allocation->bytes) : -1;
    if (use == GDA_MEMORY_PRIVATE || allocation->fd >= 0)
        allocation->base = gda_map_pages_by_size(allocation->bytes, allocation->fd);
    if (!allocation->base) {
        status = explain_failure(bytes);
        if (allocation->fd >= 0)
            close(allocation->fd);
        free(allocation);
        return status;
    }
    remember(allocation);
    *base = allocation->base;
    return GDA_OK;
}

/* An adopted range may start at the same address as a private block. The newer entry wins. */
static struct allocation *find(const void *base, bool remove)
{
    struct allocation *allocation;

    pthread_mutex_lock(&lock);
    LIST_FOREACH (allocation, &allocations, link)
        if (allocation->base == base)
            break;
    if (allocation && remove)
        LIST_REMOVE(allocation, link);
    pthread_mutex_unlock(&lock);
    return allocation;
}

static void release(const struct gda_device *device, void *base)
{
    struct allocation *allocation = find(base, false);

    (void)device;
    if (allocation && allocation->adopted) {
        gda_log(GDA_LOG_WARN, "%p is still registered, and was not freed. Unregister it first",
                base);
        return;
    }
    allocation = find(base, true);
    if (!allocation) {
        gda_log(GDA_LOG_WARN, "%p is not a block of device memory, and was not freed", base);
        return;
    }
    munmap(base, allocation->bytes);
    if (allocation->fd >= 0)
        close(allocation->fd);
    free(allocation);
}

/*
 * Skips zeros, so unused pages stay unallocated. The pages may hold ASan's red zones between global
 * variables, so this is neither a memcpy nor instrumented.
 */
__attribute__((no_sanitize_address)) static void
copy_nonzero_words(uint64_t *to, const volatile uint64_t *from, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(*to); i++)
        if (from[i])
            to[i] = from[i];
}

/* Skips the file's holes, since reading one would allocate it. Null if memory is short. */
static void *private_copy(const struct allocation *adopted)
{
    char *copy = gda_map_pages(adopted->bytes, -1);

    for (off_t at = 0, end; copy && (at = lseek(adopted->fd, at, SEEK_DATA)) >= 0; at = end) {
        end = lseek(adopted->fd, at, SEEK_HOLE);
        copy_nonzero_words((void *)(copy + at), (void *)((char *)adopted->base + at),
                           (size_t)(end - at));
    }
    return copy;
}

/*
 * Replaces a file's pages. UCX hooks mremap, and some releases drop its fifth argument. It must
 * still hear that the old pages are gone, so madvise tells it, which leaves the file as it is.
 */
static bool move_pages(void *to, void *from, size_t bytes)
{
    if (!from)
        return false;
    madvise(to, bytes, MADV_DONTNEED);
    return syscall(SYS_mremap, from, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) != -1;
}

/* A child must not share its parent's variables, so it gets them as they were at the fork. */
static void before_fork(void)
{
    struct allocation *allocation;

    pthread_mutex_lock(&lock);
    LIST_FOREACH (allocation, &allocations, link)
        allocation->snapshot = allocation->adopted ? private_copy(allocation) : NULL;
}

static void after_fork_in_parent(void)
{
    struct allocation *allocation;

    LIST_FOREACH (allocation, &allocations, link)
        if (allocation->snapshot)
            munmap(allocation->snapshot, allocation->bytes);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    struct allocation *allocation;

    LIST_FOREACH (allocation, &allocations, link) {
        if (allocation->adopted &&
            !move_pages(allocation->base, allocation->snapshot, allocation->bytes))
            _exit(EXIT_FAILURE);
        if (allocation->adopted) {
            close(allocation->fd);
            allocation->fd = -1;
        }
        allocation->adopted = false;
    }
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

gda_status gda_cpu_adopt(void *base, size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct allocation *block = find(base, false), *adopted;
    void *copy;

    if (block && gda_cpu_is_shareable(base, bytes)) {
        block->extra_adopters++;
        return GDA_OK;
    }
    if (block && bytes <= block->bytes)
        bytes = whole_pages(bytes);
    if (((uintptr_t)base | bytes) % (size_t)getpagesize())
        return gda_fail(GDA_ERR_MISALIGNED,
                        "the %zu bytes of host memory at %p are not whole pages. Align both the "
                        "address and the length to %d",
                        bytes, base, getpagesize());
    if (msync(base, bytes, MS_ASYNC) != 0)
        return gda_fail(GDA_ERR_INVALID,
                        "the %zu bytes at %p are not all mapped. Check the address and the length",
                        bytes, base);
    adopted = malloc(sizeof(*adopted));
    if (!adopted)
        return gda_out_of_memory();
    pthread_once(&once, watch_forks);
    *adopted = (struct allocation){
        .base = base, .bytes = bytes, .fd = gda_create_memfd(bytes), .adopted = true};
    copy = adopted->fd >= 0 ? gda_map_pages(bytes, adopted->fd) : NULL;
    if (copy)
        copy_nonzero_words(copy, base, bytes);
    if (copy &&
        mmap(base, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, adopted->fd, 0) == base) {
        munmap(copy, bytes);
        remember(adopted);
        return GDA_OK;
    }
    gda_fail(GDA_ERR_NO_MEMORY, "%zu bytes cannot be made shareable (%s). %s", bytes,
             strerror(errno), gda_limit_remedy(errno, "Free some memory"));
    if (copy)
        munmap(copy, bytes);
    if (adopted->fd >= 0)
        close(adopted->fd);
    free(adopted);
    return GDA_ERR_NO_MEMORY;
}

void gda_cpu_disown(void *base)
{
    struct allocation *adopted = find(base, false);

    if (adopted->extra_adopters) {
        adopted->extra_adopters--;
        return;
    }
    find(base, true);
    /* If either step fails, the pages stay in the file, where they work as well. */
    if (msync(base, adopted->bytes, MS_ASYNC) == 0)
        move_pages(base, private_copy(adopted), adopted->bytes);
    close(adopted->fd);
    free(adopted);
}

bool gda_cpu_is_shareable(const void *base, size_t bytes)
{
    const struct allocation *block = find(base, false);

    return block && block->fd >= 0 && whole_pages(bytes) == block->bytes;
}

size_t gda_cpu_shared_bytes(const struct gda_share *share)
{
    struct shared_file file;

    memcpy(&file, share, sizeof(file));
    return file.bytes;
}

/* Adopted pages do not count, since they may leave their file at any time. */
static bool find_allocation(const struct gda_device *device, void *address, void **base,
                            size_t *bytes)
{
    const struct allocation *block;

    (void)device;
    pthread_mutex_lock(&lock);
    LIST_FOREACH (block, &allocations, link) {
        if (block->fd >= 0 && !block->adopted &&
            (uintptr_t)address - (uintptr_t)block->base < block->bytes) {
            *base = block->base;
            *bytes = block->bytes;
            break;
        }
    }
    pthread_mutex_unlock(&lock);
    return block;
}

static bool reaches(const struct gda_device *device, const void *base, size_t bytes)
{
    (void)device, (void)base, (void)bytes;
    return true;
}

static gda_status share(const struct gda_device *device, void *base, struct gda_share *share)
{
    const struct allocation *allocation = find(base, false);
    struct shared_file file;
    struct stat identity;

    (void)device;
    if (!allocation || allocation->fd < 0 || fstat(allocation->fd, &identity) != 0)
        return gda_fail(GDA_ERR_INVALID, "the memory at %p cannot be shared. Use the heap", base);
    file = (struct shared_file){getpid(), allocation->fd, identity.st_ino, allocation->bytes};
    memcpy(share, &file, sizeof(file));
    return GDA_OK;
}

static gda_status map_shared(const struct gda_device *device, const struct gda_share *share,
                             void **base)
{
    struct shared_file file;
    struct stat identity;
    char path[64];
    int fd;

    (void)device;
    memcpy(&file, share, sizeof(file));
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", file.pid, file.fd);
    errno = ESTALE;
    fd = stat(path, &identity) == 0 && identity.st_ino == file.inode
             ? open(path, O_RDWR | O_CLOEXEC)
             : -1;
    *base = fd >= 0 ? gda_map_pages(file.bytes, fd) : NULL;
    if (!*base)
        gda_fail(GDA_ERR_SYSTEM, "cannot map %s: %s. %s", path, strerror(errno),
                 gda_limit_remedy(
                     errno, "PEs on a host must run as one user and see each other in /proc"));
    if (fd >= 0)
        close(fd);
    return *base ? GDA_OK : GDA_ERR_SYSTEM;
}

static void unmap_shared(const struct gda_device *device, void *base, size_t bytes)
{
    (void)device;
    munmap(base, whole_pages(bytes));
}

static gda_status copy(const struct gda_device *device, void *to, const void *from, size_t bytes)
{
    (void)device;
    memmove(to, from, bytes);
    return GDA_OK;
}

static gda_status clear(const struct gda_device *device, void *block, size_t bytes)
{
    (void)device;
    memset(block, 0, bytes);
    return GDA_OK;
}

static bool owns(const struct gda_device *device, const void *address)
{
    (void)device, (void)address;
    return false;
}

static gda_status map_host(const struct gda_device *device, void *pages, size_t bytes, bool io,
                           void **mapped)
{
    (void)device, (void)bytes, (void)io;
    *mapped = pages;
    return GDA_OK;
}

static void unmap_host(const struct gda_device *device, void *pages)
{
    (void)device, (void)pages;
}

const struct gda_device gda_cpu_device = {
    .kind = GDA_DEVICE_CPU,
    .name = "cpu",
    .description = "kernels run as fibers on the host's cores",
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .clear = clear,
    .owns = owns,
    .reaches = reaches,
    .find_allocation = find_allocation,
    .share = share,
    .map_shared = map_shared,
    .unmap_shared = unmap_shared,
    .map_host = map_host,
    .unmap_host = unmap_host,
    .synchronize = gda_cpu_synchronize,
    .stream_create = gda_cpu_stream_create,
    .stream_destroy = gda_cpu_stream_destroy,
    .stream_synchronize = gda_cpu_stream_synchronize,
    .stream_query = gda_cpu_stream_query,
    .stream_is_capturing = gda_cpu_stream_is_capturing,
    .stream_wait_event = gda_cpu_stream_wait_event,
    .memcpy_async = gda_cpu_memcpy_async,
    .memset_async = gda_cpu_memset_async,
    .launch = gda_cpu_launch,
    .event_create = gda_cpu_event_create,
    .event_destroy = gda_cpu_event_destroy,
    .event_record = gda_cpu_event_record,
    .event_synchronize = gda_cpu_event_synchronize,
    .event_query = gda_cpu_event_query,
    .event_elapsed_ms = gda_cpu_event_elapsed_ms,
};
