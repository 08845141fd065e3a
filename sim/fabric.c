#include "fabric.h"

#include "nic.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_LINKS = 4096,
    RECEIVE_BYTES = 2 * SIM_MAX_PAYLOAD,
};

/* A one-way connection to or from a PE. Bytes [start, end) are yet to be sent or parsed. */
struct link {
    uint16_t to_socket; /* 0 if it is incoming */
    char *buffer;
    size_t start, end, capacity;
};

/* Entry 0 is the listener. It stays open, so that the ports keep their numbers. */
static struct pollfd sockets[MAX_LINKS];
static struct link links[MAX_LINKS];
static unsigned link_count;
static uint16_t own_socket;

static struct sockaddr_un address_of(unsigned port)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/port-%u",
                         sim_settings.directory, port) >= sizeof(address.sun_path))
        sim_die("%s is too long a path for sockets. Set TMPDIR to a short one",
                sim_settings.directory);
    return address;
}

static struct link *add_link(int fd, uint16_t to_socket)
{
    if (link_count == MAX_LINKS)
        sim_die("the fabric has more than %d ports. Run fewer PEs", MAX_LINKS / 2);
    sockets[link_count] = (struct pollfd){fd, POLLIN, 0};
    links[link_count] = (struct link){.to_socket = to_socket};
    return &links[link_count++];
}

static void remove_link(unsigned i)
{
    if (sockets[i].fd >= 0)
        close(sockets[i].fd);
    free(links[i].buffer);
    sockets[i] = sockets[--link_count];
    links[i] = links[link_count];
}

static int open_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    int bytes = 4 * SIM_MAX_PAYLOAD;

    if (fd < 0)
        sim_die("cannot open a socket: %s. Raise `ulimit -n`", strerror(errno));
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes));
    return fd;
}

void sim_fabric_open(void)
{
    int fd = own_socket ? -1 : open_socket();

    for (unsigned port = 1; !own_socket; port++) {
        struct sockaddr_un address = address_of(port);

        if (bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
            listen(fd, MAX_LINKS) == 0)
            own_socket = (uint16_t)port;
        else if (errno != EADDRINUSE || port == SIM_MAX_SOCKETS - 1)
            sim_die("cannot listen at %s: %s", address.sun_path, strerror(errno));
    }
    if (fd >= 0)
        add_link(fd, 0);
}

void sim_fabric_close(void)
{
    while (link_count > 1)
        remove_link(link_count - 1);
}

uint16_t sim_fabric_port(unsigned device)
{
    return (uint16_t)(own_socket + device * SIM_MAX_SOCKETS);
}

static char *make_room(struct link *link, size_t bytes)
{
    if (link->end + bytes > link->capacity && link->start) {
        memmove(link->buffer, link->buffer + link->start, link->end - link->start);
        link->end -= link->start;
        link->start = 0;
    }
    if (link->end + bytes > link->capacity) {
        char *larger = realloc(link->buffer, 2 * (link->end + bytes));

        if (!larger)
            sim_die("out of memory");
        link->buffer = larger;
        link->capacity = 2 * (link->end + bytes);
    }
    return link->buffer + link->end;
}

/* A link that could not connect fails at its first write. */
static struct link *link_to(uint16_t port)
{
    struct sockaddr_un address;
    int fd;

    for (unsigned i = 1; i < link_count; i++)
        if (links[i].to_socket == port)
            return &links[i];
    address = address_of(port);
    fd = open_socket();
    (void)!connect(fd, (struct sockaddr *)&address, sizeof(address));
    return add_link(fd, port);
}

void *sim_fabric_send(struct sim_packet packet)
{
    struct link *link = link_to(sim_socket_of(packet.to_port));
    char *at = make_room(link, sizeof(packet) + packet.payload_bytes);

    packet.rail = sim_settings.rail;
    memcpy(at, &packet, sizeof(packet));
    link->end += sizeof(packet) + packet.payload_bytes;
    return at + sizeof(packet);
}

static bool would_block(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

static bool receive(unsigned i)
{
    struct link *link = &links[i];
    ssize_t received = recv(sockets[i].fd, make_room(link, RECEIVE_BYTES), RECEIVE_BYTES, 0);
    struct sim_packet packet;

    if (received <= 0)
        return would_block(received);
    link->end += (size_t)received;
    while (link->end - link->start >= sizeof(packet)) {
        memcpy(&packet, link->buffer + link->start, sizeof(packet));
        if (packet.payload_bytes > SIM_MAX_PAYLOAD)
            return false;
        if (link->end - link->start < sizeof(packet) + packet.payload_bytes)
            break;
        sim_receive(&packet, link->buffer + link->start + sizeof(packet));
        link->start += sizeof(packet) + packet.payload_bytes;
    }
    return true;
}

/* Nothing ever comes back on an outgoing link, so one that is readable has been closed. */
static bool transmit(unsigned i)
{
    struct link *link = &links[i];
    ssize_t sent = 0;

    if (link->start < link->end)
        sent =
            send(sockets[i].fd, link->buffer + link->start, link->end - link->start, MSG_NOSIGNAL);
    if (sockets[i].revents & ~POLLOUT || (sent < 0 && !would_block(sent)))
        return false;
    link->start += sent > 0 ? (size_t)sent : 0;
    sockets[i].events = POLLIN | (link->start < link->end ? POLLOUT : 0);
    return true;
}

void sim_fabric_wait(uint64_t nanoseconds)
{
    ppoll(sockets, link_count, &(struct timespec){0, (long)nanoseconds}, NULL);
}

bool sim_fabric_move(void)
{
    bool moved = false;

    for (unsigned i = link_count; i-- > 0;) {
        int fd = i == 0 && sockets[0].revents
                     ? accept4(sockets[0].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)
                     : -1;

        moved |= sockets[i].revents != 0;
        if (fd >= 0)
            add_link(fd, 0);
        else if (i && !links[i].to_socket && sockets[i].revents && !receive(i))
            remove_link(i);
    }
    for (unsigned i = link_count; i-- > 1;) {
        if (links[i].to_socket && !transmit(i)) {
            sim_socket_died(links[i].to_socket);
            remove_link(i);
        }
    }
    for (unsigned i = 0; i < link_count; i++)
        sockets[i].revents = 0;
    return moved;
}
