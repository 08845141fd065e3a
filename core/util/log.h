/* The last error, the log level, and helpers for the text of messages. */
#ifndef CORE_UTIL_LOG_H
#define CORE_UTIL_LOG_H

#include <gdashmem/device.h>
#include <gdashmem/internal/base/trace.h>

enum {
    GDA_MESSAGE_BYTES = 1024,
};

/* Returns from a host call if this argument is null. */
#define GDA_REQUIRE(pointer)                                                                       \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return gda_null_argument(__func__, #pointer);                                          \
    } while (0)

static inline gda_status gda_null_argument(const char *call, const char *argument)
{
    gda_fail(GDA_ERR_INVALID, "%s was given a null pointer as `%s`. Pass a valid address", call,
             argument);
    return GDA_ERR_INVALID;
}

/* The number that the log of calls gives this process: its PE in the latest world. */
void gda_log_as_pe(int pe);

/* A size as a person would set it, such as "64M". */
const char *gda_format_size(char text[static 24], uint64_t bytes);

/* Collects PE numbers for a message, such as "PEs 1, 4 and 9 more". Initialise it with zeros. */
struct gda_pe_list {
    int count, first[8];
    char text[128];
};

void gda_pe_list_add(struct gda_pe_list *list, int pe);
const char *gda_pe_list_text(struct gda_pe_list *list);

#endif
