/* The cause and the remedy for GDA_ERR_NOT_CONNECTED. */
#ifndef CORE_HEALTH_UNCONNECTED_H
#define CORE_HEALTH_UNCONNECTED_H

#include "world/world.h"

/* Appends them to `text`. `pe` is -1 for a barrier or a collective. */
void gda_explain_unconnected(const gda_world *world, enum gda_side_id side, int pe, char *text,
                             size_t size);

/* Fails with them, for a call on a stream. */
gda_status gda_refuse_unconnected(const gda_world *world, const char *call, int pe);

#endif
