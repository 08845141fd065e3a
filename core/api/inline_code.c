/* The inline device code, compiled once as C11 for the host and for the cpu device. */
#include "default_world.h"

#include <gdashmem/regions.h>

#include <gdashmem/internal/api/collective_impl.h>
#include <gdashmem/internal/api/regions_impl.h>
#include <gdashmem/internal/api/verbs_impl.h>
