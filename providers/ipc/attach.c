/*
 * Cross-memory attach: process_vm_readv and process_vm_writev, for host memory that cannot be
 * mapped without moving its pages. An atomic is a read and a write under the owner's lock, which
 * lies in a shared page and survives the death of its holder.
 */
#include "attach.h"

#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <gdashmem/util.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MAX_PEERS = 4096,
    BOUNCE_BYTES = 64 << 10,
};

/* A process as one world sees it. Its key is its index plus 1. */
static struct peer {
    const struct gda_provider_env *env;
    struct gda_ipc_process process;
    pthread_mutex_t *atomics;
    size_t imports; /* 0 while the entry is vacant */
} peers[MAX_PEERS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gda_ipc_process own;

static pthread_mutex_t *map_lock(int fd)
{
    void *page = mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    return page == MAP_FAILED ? NULL : page;
}

static gda_status create_lock(void)
{
    int fd = memfd_create("gdashmem-atomics", MFD_CLOEXEC);
    pthread_mutexattr_t attributes;
    pthread_mutex_t *atomics;
    struct stat identity;

    if (fd < 0 || fchmod(fd, 0600) != 0 || ftruncate(fd, sizeof(pthread_mutex_t)) != 0 ||
        fstat(fd, &identity) != 0 || !(atomics = map_lock(fd))) {
        gda_fail(GDA_ERR_SYSTEM, "cannot create a shared page: %s. Raise `ulimit -n`",
                 strerror(errno));
        if (fd >= 0)
            close(fd);
        return GDA_ERR_SYSTEM;
    }
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(atomics, &attributes);
    munmap(atomics, sizeof(pthread_mutex_t));
    own = (struct gda_ipc_process){getpid(), fd, identity.st_ino};

    /* Yama admits only ancestors unless told otherwise. Without Yama this fails, harmlessly. */
    if (getppid() > 1)
        prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0UL, 0UL, 0UL);
    return GDA_OK;
}

gda_status gda_ipc_allow_attach(struct gda_ipc_process *process)
{
    gda_status status;

    pthread_mutex_lock(&lock);
    status = own.pid == getpid() ? GDA_OK : create_lock();
    *process = own;
    pthread_mutex_unlock(&lock);
    return status;
}

/* The kernel moves at most 2 GiB in a call, and stops short at a fault. */
static gda_status move(pid_t pid, uint64_t remote, void *local, size_t bytes, bool writes)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {(char *)local + done, bytes - done};
        struct iovec there = {(void *)(uintptr_t)(remote + done), bytes - done};
        ssize_t moved =
            (writes ? process_vm_writev : process_vm_readv)(pid, &here, 1, &there, 1, 0);

        if (moved <= 0 && errno == ESRCH)
            return gda_fail(GDA_ERR_PEER, "process %d has ended", pid);
        if (moved <= 0)
            return gda_fail(GDA_ERR_SYSTEM, "cannot %s the memory of process %d (%s). %s",
                            writes ? "write" : "read", pid, strerror(errno),
                            errno == EFAULT
                                ? "Keep both buffers allocated, with the access that they were "
                                  "registered for, until they are released"
                                : "Start both PEs from one parent, allow ptrace between them, or "
                                  "give the world a network provider alone, such as ro");
        done += (size_t)moved;
    }
    return GDA_OK;
}

static gda_status open_lock(const struct gda_ipc_process *process, pthread_mutex_t **atomics)
{
    struct stat identity;
    char path[64];
    int fd = -1;

    snprintf(path, sizeof(path), "/proc/%d/fd/%d", process->pid, process->fd);
    errno = ESTALE;
    if (stat(path, &identity) == 0 && identity.st_ino == process->inode)
        fd = open(path, O_RDWR | O_CLOEXEC);
    *atomics = fd >= 0 ? map_lock(fd) : NULL;
    if (!*atomics)
        gda_fail(GDA_ERR_SYSTEM, "cannot map %s: %s. The PE must be alive, and run as this user",
                 path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return *atomics ? GDA_OK : GDA_ERR_SYSTEM;
}

/* The entry for this process and world, or else a vacant one. Null if there is neither. */
static struct peer *find_peer(const struct gda_provider_env *env,
                              const struct gda_ipc_process *process)
{
    struct peer *vacant = NULL;

    for (struct peer *peer = peers; peer < peers + MAX_PEERS; peer++) {
        if (peer->imports && peer->env == env && peer->process.inode == process->inode)
            return peer;
        if (!peer->imports && !vacant)
            vacant = peer;
    }
    return vacant;
}

gda_status gda_ipc_attach(const struct gda_provider_env *env, const struct gda_ipc_process *process,
                          uint64_t address, uint32_t *key)
{
    gda_status status = GDA_OK;
    struct peer *peer;
    char byte;

    pthread_mutex_lock(&lock);
    peer = find_peer(env, process);
    if (peer && !peer->imports) {
        *peer = (struct peer){.env = env, .process = *process};
        status = open_lock(process, &peer->atomics);
    }
    if (peer && status == GDA_OK)
        peer->imports++;
    pthread_mutex_unlock(&lock);
    if (!peer)
        return gda_fail(GDA_ERR_NO_MEMORY, "it is attached to %d PEs. Release some regions",
                        MAX_PEERS);
    *key = (uint32_t)(peer - peers) + 1;
    if (status == GDA_OK && (status = move(process->pid, address, &byte, 1, false)) != GDA_OK)
        gda_ipc_detach(*key);
    return status;
}

void gda_ipc_detach(uint32_t key)
{
    struct peer *peer = &peers[key - 1];

    pthread_mutex_lock(&lock);
    if (!--peer->imports)
        munmap(peer->atomics, sizeof(pthread_mutex_t));
    pthread_mutex_unlock(&lock);
}

/* The kernel cannot touch GPU memory. Not inlined, since lanes of the cpu device have small stacks.
 */
static __attribute__((noinline)) gda_status move_through_host(const struct peer *peer,
                                                              uint64_t remote, char *local,
                                                              size_t bytes, bool writes)
{
    const struct gda_device *gpu = peer->env->device;
    gda_status status = GDA_OK;
    char bounce[BOUNCE_BYTES];

    for (size_t done = 0; done < bytes && status == GDA_OK; done += BOUNCE_BYTES) {
        size_t piece = bytes - done < BOUNCE_BYTES ? bytes - done : BOUNCE_BYTES;

        if (writes)
            status = gpu->copy(gpu, bounce, local + done, piece);
        if (status == GDA_OK)
            status = move(peer->process.pid, remote + done, bounce, piece, writes);
        if (status == GDA_OK && !writes)
            status = gpu->copy(gpu, local + done, bounce, piece);
    }
    return status;
}

gda_status gda_ipc_attached_copy(struct gda_addr_key remote, void *local, size_t bytes, bool writes)
{
    const struct peer *peer = &peers[remote.key - 1];
    const struct gda_device *device = peer->env->device;

    if (bytes && device->owns(device, local))
        return move_through_host(peer, remote.address, local, bytes, writes);
    return move(peer->process.pid, remote.address, local, bytes, writes);
}

/* A stopped process may hold the lock, so the wait has the world's timeout. */
static gda_status lock_atomics(const struct peer *peer)
{
    uint64_t timeout = peer->env->settings->timeout;
    struct timespec until;
    int error;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += (time_t)(timeout / 1000000000) + 1;
    error = timeout ? pthread_mutex_timedlock(peer->atomics, &until)
                    : pthread_mutex_lock(peer->atomics);
    if (error == EOWNERDEAD)
        error = pthread_mutex_consistent(peer->atomics);
    return error ? GDA_ERR_TIMEOUT : GDA_OK;
}

gda_status gda_ipc_attached_atomic(const struct gda_wqe *wqe, uint64_t *old)
{
    const struct peer *peer = &peers[wqe->rkey - 1];
    gda_status status = lock_atomics(peer);
    uint64_t value;

    *old = 0;
    if (status != GDA_OK)
        return status;
    status = move(peer->process.pid, wqe->remote, old, wqe->bytes, false);
    value = gda_atomic_outcome(wqe, *old);
    if (status == GDA_OK && value != *old)
        status = move(peer->process.pid, wqe->remote, &value, wqe->bytes, true);
    pthread_mutex_unlock(peer->atomics);
    return status;
}
