/* many COUNT: that many small worlds are open at once, each with data of its own. */
#include "checks.h"

#include <glob.h>
#include <sys/resource.h>
#include <unistd.h>

struct usage {
    size_t threads, descriptors, resident_kib;
};

static size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count;

    REQUIRE(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    count = found.gl_pathc;
    globfree(&found);
    return count;
}

static struct usage measure(void)
{
    struct rusage usage;

    getrusage(RUSAGE_SELF, &usage);
    return (struct usage){count_files("/proc/self/task/*"), count_files("/proc/self/fd/*"),
                          (size_t)usage.ru_maxrss};
}

static double idle_load(void)
{
    clock_t start;

    usleep(200 * 1000);
    start = clock();
    usleep(300 * 1000);
    return (double)(clock() - start) / CLOCKS_PER_SEC / 0.3;
}

int main(int argc, char **argv)
{
    const struct gda_world_options small = {.heap_size = 4096,
                                            .qp_count = 1,
                                            .qp_depth = 64,
                                            .buffer_count = 16,
                                            .settings = "MAX_NUM_CONTEXTS=1 MAX_NUM_TEAMS=2"};
    static gda_world *worlds[1024];
    static uint64_t *words[1024];
    size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    struct usage one = {0}, all;
    struct rlimit files;

    REQUIRE(count > 1 && count <= 1024, true);
    /* The usual soft limit, which the library must raise. */
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files), 0);
    files.rlim_cur = 1024;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &files), 0);

    for (size_t i = 0; i < count; i++) {
        uint64_t value;

        worlds[i] = open_world(small);
        words[i] = allocate_words(worlds[i], 1);
        value = stamp(job.me, i);
        REQUIRE_OK(gda_write(queue_to(worlds[i], job.right), words[i], &value, 8, GDA_THREAD));
        REQUIRE_OK(gda_barrier(gda_world_ctx(worlds[i]), GDA_THREAD));
        if (i == 0)
            one = measure();
    }
    all = measure();
    for (size_t i = 0; i < count; i++)
        REQUIRE(read_word(words[i]), stamp(job.left, i));
    printf("%zu worlds on %s take %.0f%% of a core when idle, and each %.1f threads, %.1f "
           "descriptors and %zu KiB\n",
           count, gda_provider_name(worlds[0], job.right), 100 * idle_load(),
           (double)(all.threads - one.threads) / (double)(count - 1),
           (double)(all.descriptors - one.descriptors) / (double)(count - 1),
           (all.resident_kib - one.resident_kib) / (count - 1));

    /* They still work after that pause, in which their threads may have gone to sleep. */
    for (size_t i = 0; i < count; i += 16) {
        uint64_t old = 0;

        REQUIRE_OK(gda_atomic_fetch_add(queue_to(worlds[i], job.right), words[i], 8, 0, &old));
        REQUIRE(old, stamp(job.me, i));
    }

    /* Every other one first, so that the rest must be found past the gaps. */
    for (size_t first = 0; first < 2; first++)
        for (size_t i = first; i < count; i += 2)
            REQUIRE_OK(gda_finalize(worlds[i]));
    REQUIRE(measure().threads < one.threads, true);
    REQUIRE(measure().descriptors < one.descriptors, true);
    return EXIT_SUCCESS;
}
