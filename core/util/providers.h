/* The providers of this build, and the user's choice among them. */
#ifndef CORE_UTIL_PROVIDERS_H
#define CORE_UTIL_PROVIDERS_H

#include <gdashmem/internal/queue/dispatch.h>
#include <stdio.h>

/* The ids in use, and two tables by id. */
extern const uint8_t gda_provider_ids[GDA_PROVIDER_COUNT];
extern const char *const gda_provider_names[GDA_PROVIDER_ID_LIMIT];
extern const gda_provider_kind gda_provider_kinds[GDA_PROVIDER_ID_LIMIT];

#define GDA_FOR_EACH_PROVIDER(id)                                                                  \
    for (const uint8_t *id = gda_provider_ids; id < gda_provider_ids + GDA_PROVIDER_COUNT; id++)

struct gda_provider_list {
    uint8_t count;
    uint8_t automatic;
    uint8_t ids[GDA_PROVIDER_COUNT]; /* in order of preference */
};

gda_status gda_provider_list_from(const struct gda_settings *settings,
                                  struct gda_provider_list *list);

/* Such as "ipc,mlx5". */
void gda_provider_list_format(const struct gda_provider_list *list, char *text, size_t size);

/* The id for a name in any case, or -1. */
int gda_provider_find(const char *name);

#endif
