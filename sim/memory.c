#include "memory.h"

#include "posted.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    BOUNCE_BYTES = 1 << 20,
    BUCKETS = 4096,

    CU_POINTER_CONTEXT = 1,
    CU_POINTER_MEMORY_TYPE = 2,
    CU_MEMORY_DEVICE = 2,
    CU_STREAM_NON_BLOCKING = 1,
    CU_HOST_ALLOC_PORTABLE = 1,
    CU_CAPTURE_RELAXED = 2,
};

/*
 * The CUDA driver's calls. Copies on a separate stream proceed even while a kernel fills the GPU.
 */
static struct {
    int (*pointer_attribute)(void *value, int attribute, uint64_t pointer);
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*create_stream)(void **stream, unsigned flags);
    int (*allocate_host)(void **block, size_t bytes, unsigned flags);
    int (*copy)(uint64_t to, uint64_t from, size_t bytes, void *stream);
    int (*synchronize)(void *stream);
    int (*exchange_capture_mode)(int *mode);
    void *context, *stream, *bounce;
} cuda;

static LIST_HEAD(, sim_region) regions[BUCKETS]; /* by key, without its low byte */

/* Only a program that has loaded the driver can have GPU memory. */
static bool find_cuda(void)
{
    void *driver = cuda.copy ? NULL : dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);

    if (driver) {
        *(void **)&cuda.pointer_attribute = dlsym(driver, "cuPointerGetAttribute");
        *(void **)&cuda.get_context = dlsym(driver, "cuCtxGetCurrent");
        *(void **)&cuda.set_context = dlsym(driver, "cuCtxSetCurrent");
        *(void **)&cuda.push_context = dlsym(driver, "cuCtxPushCurrent_v2");
        *(void **)&cuda.pop_context = dlsym(driver, "cuCtxPopCurrent_v2");
        *(void **)&cuda.create_stream = dlsym(driver, "cuStreamCreate");
        *(void **)&cuda.allocate_host = dlsym(driver, "cuMemHostAlloc");
        *(void **)&cuda.synchronize = dlsym(driver, "cuStreamSynchronize");
        *(void **)&cuda.exchange_capture_mode = dlsym(driver, "cuThreadExchangeStreamCaptureMode");
        *(void **)&cuda.copy = dlsym(driver, "cuMemcpyAsync");
    }
    return cuda.copy;
}

/* Done at registration, because allocating pinned memory later could wait for running kernels. */
static int prepare_copies(void *context)
{
    void *popped;

    if (cuda.context)
        return cuda.context == context ? 0 : EOPNOTSUPP;
    if (cuda.push_context(context) || cuda.create_stream(&cuda.stream, CU_STREAM_NON_BLOCKING) ||
        cuda.allocate_host(&cuda.bounce, BOUNCE_BYTES, CU_HOST_ALLOC_PORTABLE) ||
        cuda.pop_context(&popped))
        sim_die("cannot set up copies to the GPU");
    cuda.context = context;
    return 0;
}

/* Whether the CPU cannot read the address. Such memory stands for a GPU's without peer memory. */
static bool is_closed(uint64_t address)
{
    char byte;
    struct iovec to = {&byte, 1}, from = {(void *)(uintptr_t)address, 1};

    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

int sim_pin(struct sim_pinned *memory, uint64_t address, uint64_t bytes)
{
    uint64_t skew = address % SIM_PAGE;
    unsigned type = 0;

    *memory = (struct sim_pinned){.address = address, .bytes = bytes};
    if (!bytes)
        return EINVAL;
    if (sim_settings.denied & SIM_DENY_PINNING)
        return ENOMEM;
    if (find_cuda() && cuda.pointer_attribute(&type, CU_POINTER_MEMORY_TYPE, address) == 0 &&
        type == CU_MEMORY_DEVICE) {
        /* Memory from the virtual memory calls belongs to no context. */
        cuda.pointer_attribute(&memory->gpu, CU_POINTER_CONTEXT, address);
        if (!memory->gpu && (cuda.get_context(&memory->gpu) || !memory->gpu))
            return EFAULT;
        return prepare_copies(memory->gpu);
    }
    if (is_closed(address))
        return EFAULT;
    /* This fails exactly if a page is not mapped. */
    return msync((void *)(uintptr_t)(address - skew), bytes + skew, MS_ASYNC) == 0 ? 0 : EFAULT;
}

/* A memfd stands in for a dmabuf. A real GPU's dmabuf is refused, as by an old kernel. */
int sim_pin_dmabuf(struct sim_pinned *memory, int fd, uint64_t offset, uint64_t bytes)
{
    uint64_t skew = offset % (uint64_t)getpagesize();
    struct stat file;
    char *pages;

    if (sim_settings.denied & SIM_DENY_DMABUF || fcntl(fd, F_GET_SEALS) < 0)
        return EOPNOTSUPP;
    if (fstat(fd, &file) != 0 || !bytes || bytes > (uint64_t)file.st_size ||
        offset > (uint64_t)file.st_size - bytes)
        return EINVAL;
    pages =
        mmap(NULL, skew + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(offset - skew));
    if (pages == MAP_FAILED)
        return errno;
    *memory =
        (struct sim_pinned){.address = (uintptr_t)pages + skew, .bytes = bytes, .is_dmabuf = true};
    return 0;
}

void sim_unpin(const struct sim_pinned *memory)
{
    uint64_t skew = memory->address % (uint64_t)getpagesize();

    if (memory->is_dmabuf)
        munmap((void *)(uintptr_t)(memory->address - skew), skew + memory->bytes);
}

static void forget_region(struct sim_object *object)
{
    struct sim_region *region = (struct sim_region *)object;

    sim_push_writes(object->context->device);
    sim_unpin(&region->memory);
    region->pd->users--;
    LIST_REMOVE(region, link);
}

int sim_region_create(const struct sim_call *call, const struct ib_uverbs_reg_mr *command,
                      int dmabuf, const struct sim_region **created)
{
    struct sim_object *pd = sim_object_find(call->context, UVERBS_OBJECT_PD, command->pd_handle);
    bool is_written = command->access_flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    struct sim_region *region;
    struct sim_pinned memory = {0};
    int error;

    if (!pd || (command->start ^ command->hca_va) % SIM_PAGE ||
        (is_written && !(command->access_flags & IBV_ACCESS_LOCAL_WRITE)))
        return EINVAL;
    error = dmabuf < 0 ? sim_pin(&memory, command->start, command->length)
                       : sim_pin_dmabuf(&memory, dmabuf, command->start, command->length);
    if (error)
        return error;
    *created = region = sim_object_create(call, UVERBS_OBJECT_MR, sizeof(*region), forget_region);
    region->memory = memory;
    region->pd = pd;
    region->iova = command->hca_va;
    region->key = region->object.handle << 8 | (command->start >> 21 & 0xff);
    region->access = command->access_flags;
    pd->users++;
    LIST_INSERT_HEAD(&regions[(region->key >> 8) % BUCKETS], region, link);
    return 0;
}

static const struct sim_region *find_region(uint32_t key)
{
    const struct sim_region *region;

    LIST_FOREACH (region, &regions[(key >> 8) % BUCKETS], link)
        if (region->key == key)
            break;
    return region;
}

const char *sim_region_objection(const struct sim_object *pd, uint32_t key, uint64_t iova,
                                 uint64_t bytes, unsigned access)
{
    const struct sim_region *region = find_region(key);

    if (!region)
        return "no MR has that key";
    if (region->pd != pd)
        return "its MR is in another protection domain";
    if ((region->access & access) != access)
        return "its MR lacks the access right";
    if (bytes > region->memory.bytes || iova - region->iova > region->memory.bytes - bytes)
        return "they are outside its MR";
    return NULL;
}

const struct sim_region *sim_region_check(const struct sim_object *pd, uint32_t key, uint64_t iova,
                                          uint64_t bytes, unsigned access)
{
    return sim_region_objection(pd, key, iova, bytes, access) ? NULL : find_region(key);
}

static void copy_with_gpu(uint64_t to, uint64_t from, size_t bytes)
{
    int error = cuda.set_context(cuda.context), mode = CU_CAPTURE_RELAXED;

    /*
     * In any other capture mode, the wait would invalidate a graph that the program is capturing.
     */
    cuda.exchange_capture_mode(&mode);
    error = error ? error : cuda.copy(to, from, bytes, cuda.stream);
    error = error ? error : cuda.synchronize(cuda.stream);
    cuda.exchange_capture_mode(&mode);
    if (error)
        sim_say("a copy of %zu bytes with the GPU failed with CUDA error %d", bytes, error);
}

void sim_dma_read(const struct sim_pinned *memory, uint64_t offset, void *to, size_t bytes)
{
    uint64_t from = memory->address + offset;

    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!memory->gpu)
        memcpy(to, (const void *)(uintptr_t)from, bytes);
    for (size_t done = 0; memory->gpu && done < bytes; done += BOUNCE_BYTES) {
        size_t piece = bytes - done < BOUNCE_BYTES ? bytes - done : BOUNCE_BYTES;

        copy_with_gpu((uintptr_t)cuda.bounce, from + done, piece);
        memcpy((char *)to + done, cuda.bounce, piece);
    }
}

/* A word is stored exactly once. memcpy may store it twice, and so undo a reader's reset of it. */
static void write_host(uint64_t to, const void *from, size_t bytes)
{
    uint64_t word = 0;

    memcpy(&word, from, bytes < sizeof(word) ? bytes : sizeof(word));
    if (bytes == 8 && to % 8 == 0)
        __atomic_store_n((uint64_t *)(uintptr_t)to, word, __ATOMIC_RELAXED);
    else if (bytes == 4 && to % 4 == 0)
        __atomic_store_n((uint32_t *)(uintptr_t)to, (uint32_t)word, __ATOMIC_RELAXED);
    else
        memcpy((void *)(uintptr_t)to, from, bytes);
}

void sim_dma_write(const struct sim_pinned *memory, uint64_t offset, const void *from, size_t bytes)
{
    uint64_t to = memory->address + offset;

    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (!memory->gpu)
        write_host(to, from, bytes);
    for (size_t done = 0; memory->gpu && done < bytes; done += BOUNCE_BYTES) {
        size_t piece = bytes - done < BOUNCE_BYTES ? bytes - done : BOUNCE_BYTES;

        memcpy(cuda.bounce, (const char *)from + done, piece);
        copy_with_gpu(to + done, (uintptr_t)cuda.bounce, piece);
    }
}
