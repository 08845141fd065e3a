#include "pages.h"

#include "util/resources.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HUGE_PAGE = 2 << 20,
};

static void *map_at_multiple(size_t alignment, size_t bytes, int fd)
{
    const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *area = mmap(NULL, bytes + alignment, PROT_NONE, anonymous, -1, 0);
    size_t slack = -(uintptr_t)area % alignment;

    if (area == MAP_FAILED)
        return NULL;
    if (mmap(area + slack, bytes, PROT_READ | PROT_WRITE,
             MAP_FIXED | (fd < 0 ? anonymous : MAP_SHARED), fd, 0) == MAP_FAILED) {
        munmap(area, bytes + alignment);
        return NULL;
    }
    if (slack)
        munmap(area, slack);
    munmap(area + slack + bytes, alignment - slack);
    return area + slack;
}

void *gda_map_pages(size_t bytes, int fd)
{
    return map_at_multiple(HUGE_PAGE, bytes, fd);
}

void *gda_map_pages_by_size(size_t bytes, int fd)
{
    void *base = bytes > HUGE_PAGE
                     ? map_at_multiple((size_t)1 << (63 - __builtin_clzll(bytes)), bytes, fd)
                     : NULL;

    return base ? base : gda_map_pages(bytes, fd);
}

int gda_create_memfd(size_t bytes)
{
    struct rlimit limit;
    int fd;

    /* ftruncate would end the process with SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur) {
        errno = EFBIG;
        return -1;
    }
    gda_reserve_standard_descriptors();
    fd = memfd_create("gdashmem", MFD_CLOEXEC);
    if (fd < 0 || (fchmod(fd, 0600) == 0 && ftruncate(fd, (off_t)bytes) == 0))
        return fd;
    close(fd);
    return -1;
}
