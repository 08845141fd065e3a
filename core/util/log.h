/* Messages for the user, and the end of a job that cannot go on. */
#ifndef CORE_UTIL_LOG_H
#define CORE_UTIL_LOG_H

#include <gdashmem/device.h>

enum {
    GDA_MESSAGE_BYTES = 1024,
};

/* Positions in the choices of ROCSHMEM_DEBUG_LEVEL. */
enum gda_log_level {
    GDA_LOG_WARN = 2,
    GDA_LOG_INFO = 5,
};

#define GDA_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

void gda_set_log_level(unsigned level);
void gda_log(enum gda_log_level level, const char *format, ...) GDA_PRINTF(2);

/* Adds to a string, as far as it fits. */
void gda_append(char *text, size_t size, const char *format, ...) GDA_PRINTF(3);

/* A size as a person would set it, such as "64M". */
const char *gda_format_size(char text[static 24], uint64_t bytes);

/* PEs for a message, such as "PEs 1, 4 and 9 more". Starts as zeros. */
struct gda_pe_list {
    int count, first[8];
    char text[128];
};

void gda_pe_list_add(struct gda_pe_list *list, int pe);
const char *gda_pe_list_text(struct gda_pe_list *list);

/* True for only one process of a job that gdashmem-run started; in any other job, for each. */
bool gda_claim_error_report(void);

/* Prints the message, or with null nothing. Later calls and gda_die then print nothing. */
void gda_report_error_once(const char *message);

/* Flushes all streams and exits. Handlers could wait for a kernel, so they may not run. */
void gda_exit(int status) __attribute__((noreturn));

/* Prints the message, unless the job has printed one, and exits without running handlers. */
void gda_die(const char *message) __attribute__((noreturn));

#endif
