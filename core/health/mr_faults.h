/* Messages for refused accesses to the regions of <gdashmem/regions.h>. */
#ifndef CORE_HEALTH_MR_FAULTS_H
#define CORE_HEALTH_MR_FAULTS_H

#include "world/world.h"

/* Appends the cause and the remedy. False if the refusal is of another kind. */
bool gda_explain_mr_refusal(const struct gda_fault *fault, char *text, size_t size);

#endif
