#include "listener.h"

#include "util/thread.h"

#include <errno.h>
#include <gdashmem/device.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    MAX_STRANGERS = 256, /* beyond this, the one that has been silent longest is dropped */
};

static bool watch(const struct gda_gate *gate, int fd, void *what)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = what};

    return epoll_ctl(gate->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

gda_status gda_gate_open(struct gda_gate *gate, union gda_endpoint *endpoint, const uint8_t *secret)
{
    gda_status status;

    TAILQ_INIT(&gate->strangers);
    TAILQ_INIT(&gate->guests);
    gate->stranger_count = 0;
    memcpy(gate->secret, secret, sizeof(gate->secret));
    gate->epoll = epoll_create1(EPOLL_CLOEXEC);
    gate->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    status = gda_listen(endpoint, &gate->listener);
    if (status == GDA_OK && (!watch(gate, gate->listener, &gate->listener) ||
                             !watch(gate, gate->wakeup, &gate->wakeup)))
        status = gda_fail(GDA_ERR_SYSTEM, "cannot watch a socket: %s. Raise `ulimit -n`",
                          strerror(errno));
    if (status != GDA_OK)
        gda_gate_close(gate);
    return status;
}

static void drop(const struct gda_gate *gate, struct gda_guests *list, struct gda_guest *guest)
{
    TAILQ_REMOVE(list, guest, link);
    epoll_ctl(gate->epoll, EPOLL_CTL_DEL, guest->fd, NULL); /* a forked child may hold a copy */
    close(guest->fd);
    free(guest);
}

void gda_gate_dismiss(struct gda_gate *gate, struct gda_guest *guest)
{
    drop(gate, &gate->guests, guest);
}

static void drop_stranger(struct gda_gate *gate, struct gda_guest *stranger)
{
    gate->stranger_count--;
    drop(gate, &gate->strangers, stranger);
}

static void drop_all(const struct gda_gate *gate, struct gda_guests *list)
{
    for (struct gda_guest *guest = TAILQ_FIRST(list), *next; guest; guest = next) {
        next = TAILQ_NEXT(guest, link);
        drop(gate, list, guest);
    }
}

void gda_gate_close(struct gda_gate *gate)
{
    int fds[] = {gate->listener, gate->epoll, gate->wakeup};

    drop_all(gate, &gate->strangers);
    drop_all(gate, &gate->guests);
    for (size_t i = 0; i < sizeof(fds) / sizeof(*fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

/* In constant time. */
static bool knows_secret(const struct gda_gate *gate, const struct gda_hello *hello)
{
    unsigned difference = 0;

    for (size_t i = 0; i < sizeof(gate->secret); i++)
        difference |= gate->secret[i] ^ hello->secret[i];
    return !difference;
}

static struct gda_guest *question(struct gda_gate *gate, struct gda_guest *stranger)
{
    bool open = gda_receive_some(stranger->fd, &stranger->hello, sizeof(stranger->hello),
                                 &stranger->hello_bytes);
    bool whole = stranger->hello_bytes == sizeof(stranger->hello);

    if (!open || (whole && !knows_secret(gate, &stranger->hello))) {
        drop_stranger(gate, stranger);
        return NULL;
    }
    if (!whole)
        return NULL;
    gate->stranger_count--;
    TAILQ_REMOVE(&gate->strangers, stranger, link);
    TAILQ_INSERT_TAIL(&gate->guests, stranger, link);
    return stranger;
}

static struct gda_guest *accept_stranger(struct gda_gate *gate)
{
    int fd = accept4(gate->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool out_of_descriptors = fd < 0 && (errno == EMFILE || errno == ENFILE);
    struct gda_guest *stranger;

    if (gate->stranger_count >= (out_of_descriptors ? 1 : MAX_STRANGERS))
        drop_stranger(gate, TAILQ_FIRST(&gate->strangers));
    if (fd < 0)
        return NULL;
    stranger = calloc(1, sizeof(*stranger));
    if (!stranger || !watch(gate, fd, stranger)) {
        free(stranger);
        close(fd);
        return NULL;
    }
    stranger->fd = fd;
    gate->stranger_count++;
    TAILQ_INSERT_TAIL(&gate->strangers, stranger, link);
    return question(gate, stranger);
}

struct gda_guest *gda_gate_wait(struct gda_gate *gate, uint64_t deadline)
{
    struct epoll_event event;
    struct gda_guest *guest;
    eventfd_t wakeups;

    if (epoll_wait(gate->epoll, &event, 1, gda_milliseconds_until(deadline)) != 1)
        return NULL;
    if (event.data.ptr == &gate->listener)
        return accept_stranger(gate);
    if (event.data.ptr == &gate->wakeup) {
        eventfd_read(gate->wakeup, &wakeups);
        return NULL;
    }
    guest = event.data.ptr;
    return guest->hello_bytes == sizeof(guest->hello) ? guest : question(gate, guest);
}

void gda_gate_wake(struct gda_gate *gate)
{
    eventfd_write(gate->wakeup, 1);
}
