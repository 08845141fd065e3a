/* The library's own threads. */
#ifndef CORE_UTIL_THREAD_H
#define CORE_UTIL_THREAD_H

#include <gdashmem/types.h>
#include <pthread.h>

/* The thread takes none of the program's signals. */
gda_status gda_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument);

/* Deadlines are in the time of gda_clock_ns(), and 0 is never. */
uint64_t gda_deadline_in(uint64_t nanoseconds);
int gda_milliseconds_until(uint64_t deadline); /* as poll() takes it */

/* False once the deadline has passed. */
bool gda_cond_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline);

#endif
