/* Opening a world for one of the SHMEM layers. gda_init and gda_finalize are in init.c too. */
#ifndef CORE_API_INIT_H
#define CORE_API_INIT_H

#include <gdashmem/settings.h>
#include <gdashmem/verbs.h>

/*
 * Changes the settings that the environment gave, for a world that serves no kernels. If it takes
 * the heap's size from another variable, it names that in `size_setting`, for messages.
 */
typedef gda_status gda_adjust_settings(struct gda_settings *settings, const char **size_setting);

/* A world `for_shmem` follows ROCSHMEM_ON_ERROR. `adjust` may be null. */
gda_status gda_world_open(const struct gda_init_attr *attr, bool for_shmem,
                          gda_adjust_settings *adjust, gda_world **world);

#endif
