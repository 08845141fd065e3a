/* What the kernel knows about the program's own buffers. */
#include <errno.h>
#include <gdashmem/internal/base/address.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    WORTH_A_SYSTEM_CALL = 1 << 20,
};

/* A GPU's memory need not be in the process's address space. */
bool gda_may_be_mapped(const void *buffer, size_t bytes)
{
    size_t before;

    if (bytes < WORTH_A_SYSTEM_CALL || gda_host_has_gpu)
        return true;
    before = (uintptr_t)buffer % (size_t)getpagesize();
    return bytes <= PTRDIFF_MAX &&
           (msync((char *)buffer - before, before + bytes, MS_ASYNC) == 0 || errno != ENOMEM);
}
