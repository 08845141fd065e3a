/* The device code of collectives on streams, compiled as C11 for the cpu device. */
#include "default_world.h"

#include "streams/collective.h"
