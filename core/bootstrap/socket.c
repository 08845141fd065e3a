#include "socket.h"

#include "util/interrupt.h"

#include <gdashmem/util.h>

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <gdashmem/device.h>
#include <gdashmem/name_list.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static socklen_t length_of(const union gda_endpoint *endpoint)
{
    return endpoint->any.sa_family == AF_INET ? sizeof(endpoint->v4) : sizeof(endpoint->v6);
}

union gda_endpoint gda_loopback_endpoint(void)
{
    union gda_endpoint endpoint;

    memset(&endpoint, 0, sizeof(endpoint));
    endpoint.v4.sin_family = AF_INET;
    endpoint.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return endpoint;
}

/* 0 if the list rules the interface out, 2 if it has its whole name, and otherwise 1. */
static int rate_name(const char *name, const char *list)
{
    bool has_choices = false;
    int rating = 0;

    for (struct gda_list_entry entry = {.rest = list}; gda_next_list_entry(&entry);) {
        int match = strcmp(name, entry.text) == 0
                        ? 2
                        : !entry.is_exact && strncmp(name, entry.text, strlen(entry.text)) == 0;

        if (match && entry.excludes)
            return 0;
        has_choices |= !entry.excludes;
        rating = match > rating ? match : rating;
    }
    return has_choices ? rating : 1;
}

/* Higher is better, and 0 is unusable. Container bridges exist on many hosts with one address. */
static int rate_interface(const struct ifaddrs *interface, const struct gda_settings *settings)
{
    static const int families[] = {AF_UNSPEC, AF_INET, AF_INET6};
    const union gda_endpoint *address = (const union gda_endpoint *)interface->ifa_addr;
    int wanted = families[settings->bootstrap_family % 3];
    int family = address ? address->any.sa_family : AF_UNSPEC;
    const char *name = interface->ifa_name;
    int named = rate_name(name, settings->bootstrap_interface), rating = 6;

    if ((family != AF_INET && family != AF_INET6) || (wanted != AF_UNSPEC && family != wanted) ||
        !(interface->ifa_flags & IFF_UP) ||
        (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr)) || !named)
        return 0;
    if (interface->ifa_flags & IFF_LOOPBACK)
        rating = 2;
    else if (strncmp(name, "docker", 6) == 0 || strncmp(name, "virbr", 5) == 0)
        rating = 4;
    return rating + (family == AF_INET) + 8 * (named - 1);
}

gda_status gda_find_own_endpoint(const struct gda_settings *settings, union gda_endpoint *endpoint)
{
    struct ifaddrs *interfaces;
    int best = 0;

    if (getifaddrs(&interfaces) != 0)
        return gda_fail(GDA_ERR_SYSTEM, "cannot list the network interfaces: %s", strerror(errno));
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        int rating = rate_interface(interface, settings);

        if (rating > best) {
            best = rating;
            memset(endpoint, 0, sizeof(*endpoint));
            memcpy(endpoint, interface->ifa_addr,
                   length_of((const union gda_endpoint *)interface->ifa_addr));
        }
    }
    freeifaddrs(interfaces);
    if (best)
        return GDA_OK;
    return gda_fail(GDA_ERR_INVALID,
                    "no interface whose name starts with \"%s\" is up with a fitting address. Set "
                    "ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME to one that `ip address` lists",
                    settings->bootstrap_interface);
}

const char *gda_format_endpoint(const union gda_endpoint *endpoint,
                                char text[static GDA_ENDPOINT_TEXT])
{
    bool v4 = endpoint->any.sa_family == AF_INET;
    char address[INET6_ADDRSTRLEN] = "?";

    inet_ntop(endpoint->any.sa_family,
              v4 ? (const void *)&endpoint->v4.sin_addr : &endpoint->v6.sin6_addr, address,
              sizeof(address));
    snprintf(text, GDA_ENDPOINT_TEXT, "%s port %u", address, ntohs(endpoint->v4.sin_port));
    return text;
}

static int open_socket(const union gda_endpoint *endpoint)
{
    int fd, on = 1;

    gda_descriptor_begin();
    fd = gda_descriptor_end(
        socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    return fd;
}

gda_status gda_listen(union gda_endpoint *endpoint, int *fd)
{
    socklen_t length = length_of(endpoint);
    char text[GDA_ENDPOINT_TEXT];
    gda_status status;

    endpoint->v4.sin_port = 0; /* in the same place for both families */
    *fd = open_socket(endpoint);
    if (*fd >= 0 && bind(*fd, &endpoint->any, length) == 0 && listen(*fd, SOMAXCONN) == 0 &&
        getsockname(*fd, &endpoint->any, &length) == 0)
        return GDA_OK;
    status = gda_fail(GDA_ERR_SYSTEM,
                      "cannot listen on %s: %s. Check that the interface is up, and `ulimit -n`",
                      gda_format_endpoint(endpoint, text), strerror(errno));
    gda_descriptor_close(*fd);
    *fd = -1;
    return status;
}

static bool wait_for(int fd, short events, uint64_t deadline)
{
    struct pollfd watched = {fd, events, 0};
    uint64_t end;
    int ready;

    do {
        end = gda_end_of_slice(deadline);
        do
            ready = poll(&watched, 1, gda_milliseconds_until(end));
        while (ready < 0 && errno == EINTR);
    } while (ready == 0 && end != deadline && !gda_is_interrupted());
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

int gda_connect(const union gda_endpoint *endpoint, uint64_t deadline)
{
    int fd = open_socket(endpoint), error = 0;
    socklen_t length = sizeof(error);

    if (fd < 0)
        return -1;
    if ((connect(fd, &endpoint->any, length_of(endpoint)) != 0 && errno != EINPROGRESS) ||
        !wait_for(fd, POLLOUT, deadline) ||
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &length) != 0)
        error = errno;
    if (!error)
        return fd;
    gda_descriptor_close(fd);
    errno = error;
    return -1;
}

bool gda_send_all(int fd, const void *data, size_t bytes, uint64_t deadline)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t sent = send(fd, (const char *)data + done, bytes - done, MSG_NOSIGNAL);

        if (sent >= 0)
            done += (size_t)sent;
        else if ((errno != EAGAIN && errno != EINTR) || !wait_for(fd, POLLOUT, deadline))
            return false;
    }
    return true;
}

bool gda_receive_some(int fd, void *data, size_t bytes, size_t *have)
{
    while (*have < bytes) {
        ssize_t received = recv(fd, (char *)data + *have, bytes - *have, 0);

        if (received == 0)
            errno = ECONNRESET;
        if (received <= 0)
            return errno == EAGAIN || errno == EINTR;
        *have += (size_t)received;
    }
    return true;
}

bool gda_receive_all(int fd, void *data, size_t bytes, uint64_t deadline)
{
    size_t have = 0;

    while (have < bytes)
        if (!wait_for(fd, POLLIN, deadline) || !gda_receive_some(fd, data, bytes, &have))
            return false;
    return true;
}

static size_t count_open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

void gda_make_room_for_sockets(size_t count)
{
    const rlim_t wanted = count_open_descriptors() + count + 512;
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
