// Loaded at run time as a GPU module, by module_loader.c.
#include <rocshmem/rocshmem.hpp>

extern "C" __global__ void report_pes(int *out)
{
    *out = 100 * rocshmem::rocshmem_n_pes() + rocshmem::rocshmem_my_pe();
}
