#include "listener.h"

#include <gdashmem/util.h>

#include <errno.h>
#include <gdashmem/device.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_PENDING = 256, /* beyond this, the oldest pending connection is dropped */
};

static bool watch(const struct gda_listener *listener, int fd, void *what)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = what};

    return epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

gda_status gda_listener_open(struct gda_listener *listener, union gda_endpoint *endpoint,
                             const uint8_t *secret)
{
    gda_status status;

    TAILQ_INIT(&listener->pending);
    TAILQ_INIT(&listener->connections);
    listener->pending_count = 0;
    memcpy(listener->secret, secret, sizeof(listener->secret));
    gda_descriptor_begin();
    listener->epoll = gda_descriptor_end(epoll_create1(EPOLL_CLOEXEC));
    gda_descriptor_begin();
    listener->wakeup = gda_descriptor_end(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    status = gda_listen(endpoint, &listener->fd);
    if (status == GDA_OK && (!watch(listener, listener->fd, &listener->fd) ||
                             !watch(listener, listener->wakeup, &listener->wakeup)))
        status = gda_fail(GDA_ERR_SYSTEM, "cannot watch a socket: %s. Raise `ulimit -n`",
                          strerror(errno));
    if (status != GDA_OK)
        gda_listener_close(listener);
    return status;
}

static void drop(const struct gda_listener *listener, struct gda_connections *list,
                 struct gda_connection *connection)
{
    TAILQ_REMOVE(list, connection, link);
    /* A child may hold a copy until it executes a program. */
    epoll_ctl(listener->epoll, EPOLL_CTL_DEL, connection->fd, NULL);
    gda_descriptor_close(connection->fd);
    free(connection);
}

void gda_listener_drop(struct gda_listener *listener, struct gda_connection *connection)
{
    drop(listener, &listener->connections, connection);
}

static void drop_pending(struct gda_listener *listener, struct gda_connection *connection)
{
    listener->pending_count--;
    drop(listener, &listener->pending, connection);
}

static void drop_all(const struct gda_listener *listener, struct gda_connections *list)
{
    for (struct gda_connection *connection = TAILQ_FIRST(list), *next; connection;
         connection = next) {
        next = TAILQ_NEXT(connection, link);
        drop(listener, list, connection);
    }
}

void gda_listener_close(struct gda_listener *listener)
{
    int fds[] = {listener->fd, listener->epoll, listener->wakeup};

    drop_all(listener, &listener->pending);
    drop_all(listener, &listener->connections);
    for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++)
        gda_descriptor_close(fds[i]);
}

/* In constant time. */
static bool knows_secret(const struct gda_listener *listener, const struct gda_hello *hello)
{
    unsigned difference = 0;

    for (size_t i = 0; i < sizeof(listener->secret); i++)
        difference |= listener->secret[i] ^ hello->secret[i];
    return !difference;
}

static struct gda_connection *read_hello(struct gda_listener *listener,
                                         struct gda_connection *connection)
{
    bool open = gda_receive_some(connection->fd, &connection->hello, sizeof(connection->hello),
                                 &connection->hello_bytes);
    bool whole = connection->hello_bytes == sizeof(connection->hello);

    if (!open || (whole && !knows_secret(listener, &connection->hello))) {
        drop_pending(listener, connection);
        return NULL;
    }
    if (!whole)
        return NULL;
    listener->pending_count--;
    TAILQ_REMOVE(&listener->pending, connection, link);
    TAILQ_INSERT_TAIL(&listener->connections, connection, link);
    return connection;
}

static struct gda_connection *accept_connection(struct gda_listener *listener)
{
    struct gda_connection *connection;
    bool out_of_descriptors;
    int fd;

    gda_descriptor_begin();
    fd = gda_descriptor_end(accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    out_of_descriptors = fd < 0 && (errno == EMFILE || errno == ENFILE);
    if (out_of_descriptors && !listener->pending_count)
        listener->accept_error = errno;
    if (listener->pending_count >= (out_of_descriptors ? 1 : MAX_PENDING))
        drop_pending(listener, TAILQ_FIRST(&listener->pending));
    if (fd < 0)
        return NULL;
    connection = calloc(1, sizeof(*connection));
    if (!connection || !watch(listener, fd, connection)) {
        free(connection);
        gda_descriptor_close(fd);
        return NULL;
    }
    connection->fd = fd;
    listener->pending_count++;
    TAILQ_INSERT_TAIL(&listener->pending, connection, link);
    return read_hello(listener, connection);
}

struct gda_connection *gda_listener_wait(struct gda_listener *listener, uint64_t deadline)
{
    struct epoll_event event;
    struct gda_connection *connection;
    eventfd_t wakeups;

    listener->accept_error = 0;
    if (epoll_wait(listener->epoll, &event, 1, gda_milliseconds_until(deadline)) != 1)
        return NULL;
    if (event.data.ptr == &listener->fd)
        return accept_connection(listener);
    if (event.data.ptr == &listener->wakeup) {
        eventfd_read(listener->wakeup, &wakeups);
        return NULL;
    }
    connection = event.data.ptr;
    return connection->hello_bytes == sizeof(connection->hello) ? connection
                                                                : read_hello(listener, connection);
}

void gda_listener_wake(struct gda_listener *listener)
{
    eventfd_write(listener->wakeup, 1);
}
