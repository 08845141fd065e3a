/* The inline device code, compiled once as C11 for the host and for the cpu device. */
#include "default_world.h"

#include <gdashmem/internal/collective_impl.h>
#include <gdashmem/internal/verbs_impl.h>
