/* Host utilities that the library exports for providers: logging, threads, deadlines, addresses. */
#ifndef GDASHMEM_UTIL_H
#define GDASHMEM_UTIL_H

#include <gdashmem/settings.h>
#include <netinet/in.h>
#include <pthread.h>

#define GDA_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Prints one line on stderr, if ROCSHMEM_DEBUG_LEVEL is at least `level`. */
GDA_EXPORT void gda_log(enum gda_log_level level, const char *format, ...) GDA_PRINTF(2);

/* Appends to the string in `text`, as far as it fits. */
GDA_EXPORT void gda_append(char *text, size_t size, const char *format, ...) GDA_PRINTF(3);

/* Starts a named thread that takes none of the program's signals. On failure it calls gda_fail. */
GDA_EXPORT gda_status gda_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                       void *argument);

/*
 * Members that one thread polls in turn, so that hundreds of worlds cost few wake-ups. The thread
 * runs while there are members. A group is static, and all but its name starts as zero.
 */
struct gda_poll_group {
    const char *name; /* of the thread */
    struct gda_poll_member *first, *current;
    pthread_t thread;
    unsigned forks;
    bool is_stopping;
};

/* The caller sets the first two fields, and zeroes the rest. */
struct gda_poll_member {
    uint64_t (*poll)(void *argument); /* returns the nanoseconds that may pass until the next */
    void *argument;
    struct gda_poll_group *group;
    struct gda_poll_member *next;
    bool is_leaving;
};

GDA_EXPORT gda_status gda_poll_group_join(struct gda_poll_group *group,
                                          struct gda_poll_member *member);

/* Waits for a poll in progress. It does nothing to a member that has not joined. */
GDA_EXPORT void gda_poll_group_leave(struct gda_poll_member *member);

/* A deadline is a time of gda_clock_ns(). 0 means never, as a duration and as a deadline. */
GDA_EXPORT uint64_t gda_deadline_in(uint64_t nanoseconds);
GDA_EXPORT int gda_milliseconds_until(uint64_t deadline); /* as poll() takes it */

/* pthread_cond_wait that returns false once the deadline has passed, or after an interrupt. */
GDA_EXPORT bool gda_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    uint64_t deadline);

static inline size_t gda_round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

static inline bool gda_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
               IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

/* Compares IP addresses and ignores ports. A null address equals nothing. */
static inline bool gda_same_address(const struct sockaddr *a, const struct sockaddr *b)
{
    if (!a || !b || a->sa_family != b->sa_family)
        return false;
    if (a->sa_family == AF_INET)
        return ((const struct sockaddr_in *)a)->sin_addr.s_addr ==
               ((const struct sockaddr_in *)b)->sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)a)->sin6_addr,
                              &((const struct sockaddr_in6 *)b)->sin6_addr);
}

#endif
