#include "descriptors.h"

#include "util/resources.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Held across a fork, so that the child has exactly the descriptors that are marked. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool *is_ours; /* by descriptor */
static size_t capacity;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

void gda_descriptor_begin(void)
{
    gda_reserve_standard_descriptors();
    take_lock();
}

static void unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void close_all_and_unlock(void)
{
    for (size_t fd = 0; fd < capacity; fd++) {
        if (is_ours[fd])
            close((int)fd);
        is_ours[fd] = false;
    }
    unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(take_lock, unlock, close_all_and_unlock);
}

static bool mark(size_t fd)
{
    if (fd >= capacity) {
        size_t wanted = 2 * (fd + 1);
        bool *grown = reallocarray(is_ours, wanted, sizeof(bool));

        if (!grown)
            return false;
        memset(grown + capacity, 0, (wanted - capacity) * sizeof(bool));
        is_ours = grown;
        capacity = wanted;
    }
    is_ours[fd] = true;
    return true;
}

int gda_descriptor_end(int fd)
{
    if (fd >= 0 && !mark((size_t)fd)) {
        close(fd);
        fd = -1;
        errno = ENOMEM;
    }
    unlock();
    return fd;
}

void gda_descriptor_close(int fd)
{
    if (fd < 0)
        return;
    pthread_mutex_lock(&lock);
    is_ours[fd] = false;
    close(fd);
    unlock();
}
