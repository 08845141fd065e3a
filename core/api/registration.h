/* Registering the program's buffers after init. Any thread may make these calls. */
#ifndef CORE_API_REGISTRATION_H
#define CORE_API_REGISTRATION_H

#include <gdashmem/types.h>

/* Memory for the local side of transfers, which are then not staged. */
gda_status gda_register_local(gda_world *world, void *base, size_t bytes);
gda_status gda_unregister_local(gda_world *world, const void *base);
gda_status gda_unregister_all_local(gda_world *world);

/*
 * Collective, with equal lengths. The memory keeps its address and contents. Host memory must be
 * whole pages or come from gda_device_malloc, and no other thread may write to it meanwhile.
 * Where peers map it, it must also be private.
 */
gda_status gda_register_symmetric(gda_world *world, void *base, size_t bytes);
gda_status gda_unregister_symmetric(gda_world *world, const void *base);

#endif
