/*
 * Intercepts the libc calls through which rdma-core reaches the kernel. Opening a uverbs device
 * really opens /dev/null, and ioctl, mmap and close on that descriptor come here.
 */
#include "uverbs.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define INTERCEPT __attribute__((visibility("default")))

#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #name);                                                        \
        (__typeof__(&name))next;                                                                   \
    })

enum {
    MAX_FDS = 1 << 16,
};

static const char prefix[] = "/dev/infiniband/uverbs";
static uint8_t device_of_fd[MAX_FDS];

static void appear(void)
{
    sim_load_settings();
    sim_create_sysfs();
}

static bool is_device(const char *path)
{
    /* libc declares paths non-null, yet some programs pass null. The volatile keeps the check. */
    const char *volatile checked = path;

    return checked && strncmp(path, prefix, sizeof(prefix) - 1) == 0;
}

/* Discovery tries netlink first, and reads sysfs when that fails. */
INTERCEPT int socket(int domain, int type, int protocol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
        return NEXT(socket)(domain, type, protocol);
    pthread_once(&once, appear);
    errno = EPROTONOSUPPORT;
    return -1;
}

INTERCEPT int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, is_device(path) ? "/dev/null" : path, status, 0);
}

/* What a library built for glibc before 2.33 calls instead. */
INTERCEPT int __xstat(int version, const char *path, struct stat *status);

int __xstat(int version, const char *path, struct stat *status)
{
    (void)version;
    return stat(path, status);
}

const struct sim_device *sim_device_of(const struct sim_call *call)
{
    return &sim_settings.devices[device_of_fd[call->context->fd_plus_one - 1]];
}

static int open_device(const char *path, int flags)
{
    unsigned long index = strtoul(path + sizeof(prefix) - 1, NULL, 10);
    int fd;

    if (index >= sim_settings.device_count || sim_settings.devices[index].kind == SIM_FOREIGN ||
        sim_settings.denied & SIM_DENY_OPEN) {
        errno = EACCES;
        return -1;
    }
    fd = NEXT(open)("/dev/null", flags);
    if (fd >= MAX_FDS)
        sim_die("the program has more than %d files open", MAX_FDS);
    if (fd >= 0) {
        device_of_fd[fd] = (uint8_t)index;
        sim_context_open(fd);
    }
    return fd;
}

INTERCEPT int open(const char *path, int flags, ...)
{
    bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    mode_t mode;

    va_start(arguments, flags);
    mode = has_mode ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (!is_device(path) || !sim_settings.vendor)
        return NEXT(open)(path, flags, mode);
    return open_device(path, flags);
}

INTERCEPT int ioctl(int fd, unsigned long request, ...)
{
    struct sim_context *context = request == RDMA_VERBS_IOCTL ? sim_context_of(fd) : NULL;
    va_list arguments;
    void *argument;
    int error;

    va_start(arguments, request);
    argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!context)
        return NEXT(ioctl)(fd, request, argument);
    error = sim_serve(context, argument);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

INTERCEPT void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    const struct sim_context *context = sim_context_of(fd);

    /* Offset 0 is not a doorbell page: a driver may keep a shared page there. */
    if (context && offset && sim_settings.denied & SIM_DENY_DOORBELL) {
        errno = EPERM;
        return MAP_FAILED;
    }
    return NEXT(mmap)(address, bytes, protection, flags, context ? context->pages : fd, offset);
}

INTERCEPT int close(int fd)
{
    struct sim_context *context = sim_context_of(fd);

    if (context)
        sim_context_close(context);
    return NEXT(close)(fd);
}
