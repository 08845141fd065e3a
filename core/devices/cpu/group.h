/* A work-group of fibers. It stays on the thread that created it. */
#ifndef CORE_DEVICES_CPU_GROUP_H
#define CORE_DEVICES_CPU_GROUP_H

#include <gdashmem/kernel.h>
#include <gdashmem/settings.h>

/* What the groups of one launch share. */
struct gda_cpu_grid {
    const struct gda_kernel *kernel;
    struct gda_launch launch;
    const void *argument;
    const struct gda_settings *settings;
};

enum gda_group_state {
    GDA_GROUP_BUSY,
    GDA_GROUP_WAITING, /* on something outside it */
    GDA_GROUP_FINISHED,
    GDA_GROUP_FAILED, /* gda_last_error() says why */
};

struct gda_cpu_group;

/* Null, with gda_last_error() set, if there is no memory. */
struct gda_cpu_group *gda_group_create(const struct gda_cpu_grid *grid, unsigned id);
void gda_group_destroy(struct gda_cpu_group *group);

/* Runs each wave for a while. Lowers `spins` to the least that a lane has passed to gda_relax. */
enum gda_group_state gda_group_step(struct gda_cpu_group *group, unsigned *spins);

/* Pauses, yields or sleeps, as `spins`, the number of failed attempts, grows. */
void gda_back_off(unsigned spins);

#endif
