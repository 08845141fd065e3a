/* What the programs in this folder share. */
#ifndef HWTEST_COMPATIBILITY_CHECKS_H
#define HWTEST_COMPATIBILITY_CHECKS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INSIST(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition),        \
                    exit(EXIT_FAILURE)))

#ifdef ROCSHMEM_API_H
#include <gdashmem/verbs.h>

static inline bool world_says(gda_status status, const char *text)
{
    char message[512];

    return gda_world_error(rocshmem_gda_world(), message, sizeof(message)) == status &&
           strstr(message, text);
}
#endif

#endif
