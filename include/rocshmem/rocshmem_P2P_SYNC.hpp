/* rocSHMEM splits its API over several headers. Here each has all of it. */
#include "rocshmem.hpp"
