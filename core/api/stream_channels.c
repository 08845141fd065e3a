/* The device code of collectives and striped transfers on streams, compiled as C11 for the cpu
 * device. */
#include "default_world.h"

#include "streams/collective.h"
#include "streams/striped.h"
