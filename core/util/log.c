#include "log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[GDA_MESSAGE_BYTES];
static _Atomic int log_pe = -1;
_Atomic unsigned gda_log_threshold = GDA_LOG_WARN;

const char *gda_status_name(gda_status status)
{
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(GDA_OK),
        NAME(GDA_AGAIN),
        NAME(GDA_ERR_INVALID),
        NAME(GDA_ERR_BAD_PE),
        NAME(GDA_ERR_BAD_QUEUE),
        NAME(GDA_ERR_BAD_REMOTE_ADDRESS),
        NAME(GDA_ERR_BAD_LOCAL_ADDRESS),
        NAME(GDA_ERR_MISALIGNED),
        NAME(GDA_ERR_TOO_LARGE),
        NAME(GDA_ERR_UNSUPPORTED),
        NAME(GDA_ERR_NO_CONTEXT),
        NAME(GDA_ERR_NO_MEMORY),
        NAME(GDA_ERR_COMPLETION),
        NAME(GDA_ERR_TIMEOUT),
        NAME(GDA_ERR_PEER),
        NAME(GDA_ERR_DEVICE),
        NAME(GDA_ERR_SYSTEM),
        NAME(GDA_ERR_INTERRUPTED),
        NAME(GDA_ERR_NOT_CONNECTED),
    };
#undef NAME
    bool known = (size_t)status < sizeof(names) / sizeof(*names) && names[status];

    return known ? names[status] : "an unknown status";
}

const char *gda_last_error(void)
{
    return last_error;
}

gda_status gda_fail(gda_status status, const char *format, ...)
{
    char message[GDA_MESSAGE_BYTES]; /* an argument may be last_error itself */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    memcpy(last_error, message, sizeof(message));
    return status;
}

void gda_log(enum gda_log_level level, const char *format, ...)
{
    char message[2 * GDA_MESSAGE_BYTES];
    va_list arguments;

    if (level > gda_log_threshold)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    fprintf(stderr, "gdashmem: %s%s\n", level == GDA_LOG_WARN ? "warning: " : "", message);
}

void gda_log_as_pe(int pe)
{
    log_pe = pe;
}

void gda_log_from_host(const char *format, ...)
{
    char call[GDA_MESSAGE_BYTES];
    va_list arguments;

    if (gda_cpu_lane)
        return;
    va_start(arguments, format);
    vsnprintf(call, sizeof(call), format, arguments);
    va_end(arguments);
    if (log_pe < 0)
        gda_log(GDA_LOG_API, "%s", call);
    else
        gda_log(GDA_LOG_API, "PE %d: %s", log_pe, call);
}

void gda_append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

const char *gda_format_size(char text[static 24], uint64_t bytes)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    unsigned unit = 0;

    for (; unit < 4 && bytes && bytes % 1024 == 0; unit++)
        bytes /= 1024;
    snprintf(text, 24, "%" PRIu64 "%s", bytes, units[unit]);
    return text;
}

void gda_pe_list_add(struct gda_pe_list *list, int pe)
{
    if ((size_t)list->count < sizeof(list->first) / sizeof(*list->first))
        list->first[list->count] = pe;
    list->count++;
}

const char *gda_pe_list_text(struct gda_pe_list *list)
{
    int room = (int)(sizeof(list->first) / sizeof(*list->first));

    snprintf(list->text, sizeof(list->text), "PE%s", list->count == 1 ? "" : "s");
    for (int i = 0; i < list->count && i < room; i++)
        gda_append(list->text, sizeof(list->text), "%s %d", i ? "," : "", list->first[i]);
    if (list->count > room)
        gda_append(list->text, sizeof(list->text), " and %d more", list->count - room);
    return list->text;
}
