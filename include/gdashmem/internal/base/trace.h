/* Logs the host's calls, for ROCSHMEM_DEBUG_LEVEL=api and trace. Kernels log nothing. */
#ifndef GDASHMEM_INTERNAL_BASE_TRACE_H
#define GDASHMEM_INTERNAL_BASE_TRACE_H

#include <gdashmem/platform.h>

#if GDA_GPU_PASS

#define GDA_LOG_CALL(...) ((void)0)
#define GDA_LOG_STEP(...) ((void)0)

#else

#include <gdashmem/util.h>

/* ROCSHMEM_DEBUG_LEVEL, as last read. */
extern __attribute__((visibility("hidden"))) _Atomic unsigned gda_log_threshold;

/* Prints a line with the PE's number, unless the caller is a lane of the cpu device. */
void gda_log_from_host(const char *format, ...) GDA_PRINTF(1);

#define GDA_LOG_CALL(...)                                                                          \
    (GDA_UNLIKELY(gda_log_threshold >= GDA_LOG_API) ? gda_log_from_host(__VA_ARGS__) : (void)0)
#define GDA_LOG_STEP(...)                                                                          \
    (GDA_UNLIKELY(gda_log_threshold >= GDA_LOG_TRACE) ? gda_log_from_host("  " __VA_ARGS__)        \
                                                      : (void)0)

#endif

#endif
