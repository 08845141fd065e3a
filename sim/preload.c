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

static const char prefix[] = "/dev/infiniband/uverbs";

/* rdma-core opens a netlink socket, asks, and closes it again, all in one thread. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct netlink {
    int fd;
    size_t reply_bytes;
    _Alignas(struct nlmsghdr) char reply[SIM_NETLINK_BYTES];
} *netlink;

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

static bool is_netlink(int fd)
{
    return netlink && netlink->fd == fd;
}

/* Discovery tries netlink first, and reads sysfs when that fails. Only netlink gives a driver id.
 */
INTERCEPT int socket(int domain, int type, int protocol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int fd;

    if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
        return NEXT(socket)(domain, type, protocol);
    pthread_once(&once, appear);
    if (!sim_settings.vendor->driver_id || netlink) {
        errno = EPROTONOSUPPORT;
        return -1;
    }
    fd = NEXT(socket)(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        netlink = sim_allocate(sizeof(*netlink));
        netlink->fd = fd;
    }
    return fd;
}

static void name_netlink_port(void *address, socklen_t *bytes, uint32_t port)
{
    struct sockaddr_nl name = {.nl_family = AF_NETLINK, .nl_pid = port};

    if (address)
        memcpy(address, &name, *bytes < sizeof(name) ? *bytes : sizeof(name));
    *bytes = sizeof(name);
}

INTERCEPT int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t bytes)
{
    return is_netlink(fd) ? 0 : NEXT(bind)(fd, address, bytes);
}

INTERCEPT int getsockname(int fd, __SOCKADDR_ARG address, socklen_t *bytes)
{
    if (!is_netlink(fd))
        return NEXT(getsockname)(fd, address, bytes);
    name_netlink_port(address.__sockaddr__, bytes, (uint32_t)getpid());
    return 0;
}

/* libnl passes one buffer each way. */
INTERCEPT ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (!is_netlink(fd))
        return NEXT(sendmsg)(fd, message, flags);
    netlink->reply_bytes = sim_answer_netlink(message->msg_iov->iov_base, netlink->reply);
    return (ssize_t)message->msg_iov->iov_len;
}

INTERCEPT ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    size_t bytes;

    if (!is_netlink(fd))
        return NEXT(recvmsg)(fd, message, flags);
    bytes = netlink->reply_bytes;
    if (!bytes || bytes > message->msg_iov->iov_len) {
        errno = bytes ? ENOBUFS : EAGAIN;
        return -1;
    }
    memcpy(message->msg_iov->iov_base, netlink->reply, bytes);
    name_netlink_port(message->msg_name, &message->msg_namelen, 0);
    message->msg_controllen = 0;
    message->msg_flags = 0;
    if (!(flags & MSG_PEEK))
        netlink->reply_bytes = 0;
    return (ssize_t)bytes;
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
    if (fd >= 0)
        sim_context_open(fd, (unsigned)index);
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
    if (is_netlink(fd)) {
        free(netlink);
        netlink = NULL;
    }
    return NEXT(close)(fd);
}
