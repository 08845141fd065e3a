#include "resources.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

void gda_reserve_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int filler = fcntl(fd, F_GETFD) < 0 ? open("/dev/null", O_PATH | O_CLOEXEC) : -1;

        /* Another thread has filled the gap. */
        if (filler > STDERR_FILENO)
            close(filler);
    }
}

static bool is_limited(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *gda_limit_remedy(int error, const char *otherwise)
{
    if (error == EMFILE)
        return "Raise `ulimit -n`";
    if (error == ENFILE)
        return "Raise the host's fs.file-max";
    if (error == EFBIG)
        return "Raise `ulimit -f`, which also limits shared memory";
    if (error == ENOMEM && is_limited(RLIMIT_AS))
        return "Raise `ulimit -v`, which must cover the heap of each PE on this host";
    if (error == ENOMEM && is_limited(RLIMIT_DATA))
        return "Raise `ulimit -d`";
    return otherwise;
}
