/* Turns a fault that inline code recorded into a message with its cause and its remedy. */
#ifndef CORE_HEALTH_FAULTS_H
#define CORE_HEALTH_FAULTS_H

#include "world/world.h"

/* Describes the recorded refusal or failure, whichever `status` is. False if there is none yet. */
bool gda_describe_fault(gda_world *world, enum gda_side_id side, gda_status status, char *message,
                        size_t size);

void gda_format_fault(gda_world *world, enum gda_side_id side, const struct gda_fault *fault,
                      char *message, size_t size);

/* Keeps gda_last_error for gda_world_error, when host code refuses a call that has no status. */
void gda_record_last_error(gda_world *world, gda_status status);

#endif
