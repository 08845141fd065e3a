/* Repeated init and finalize leak nothing, and two worlds work at the same time. */
#include "../suite/harness.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

enum {
    WARM_UP_CYCLES = 10, /* caches of the C library and of the runtimes fill up */
    CYCLES = 100,
    ADDS = 200,
};

struct visit {
    const gda_ctx *ctx;
    uint64_t *word;
    uint64_t amount;
};

GDA_SHARED_FN void add_to_the_right(struct visit visit)
{
    gda_qp *qp;

    if (gda_get_qp(visit.ctx, (gda_my_pe(visit.ctx) + 1) % gda_n_pes(visit.ctx), 0, &qp) == GDA_OK)
        gda_atomic_add(qp, visit.word, 8, visit.amount);
}

GDA_KERNEL(add_in_kernel, struct visit, args)
{
    add_to_the_right(args);
}

/* From the host and from a kernel, `times` each. */
static void use(gda_world *world, uint64_t amount, unsigned times)
{
    struct visit visit = {gda_world_ctx(world), NULL, amount};
    struct gda_launch launch = gda_grid(1, times);

    REQUIRE_OK(gda_malloc(world, sizeof(*visit.word), (void **)&visit.word));
    REQUIRE_OK(gda_memset(visit.word, 0, sizeof(*visit.word)));
    REQUIRE_OK(gda_barrier(visit.ctx, GDA_THREAD));
    REQUIRE_OK(gda_stream_create(&launch.stream));
    REQUIRE_OK(gda_launch(&add_in_kernel, launch, &visit));
    for (unsigned i = 0; i < times; i++)
        add_to_the_right(visit);
    REQUIRE_OK(gda_stream_synchronize(launch.stream));
    REQUIRE_OK(gda_stream_destroy(launch.stream));
    REQUIRE_OK(gda_barrier(visit.ctx, GDA_THREAD));
    REQUIRE(read_word(visit.word), 2 * amount * times);
    REQUIRE_OK(gda_world_error(world, NULL, 0));
}

static size_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    size_t count = 0;

    REQUIRE(directory != NULL, true);
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

static size_t count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    size_t count = 0;

    REQUIRE(maps != NULL, true);
    for (int letter; maps && (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    if (maps)
        fclose(maps);
    return count;
}

struct resources {
    size_t descriptors, threads, mappings, heap_bytes;
};

static struct resources count_resources(void)
{
    struct resources resources;

    usleep(100 * 1000); /* a thread is listed for a moment after it has been joined */
    resources.descriptors = count_entries("/proc/self/fd");
    resources.threads = count_entries("/proc/self/task");
    resources.mappings = count_mappings();
    resources.heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
    return resources;
}

static void cycle(int times)
{
    for (int i = 0; i < times; i++) {
        gda_world *world;

        REQUIRE_OK(gda_init(NULL, &world));
        use(world, 1, 1);
        REQUIRE_OK(gda_finalize(world));
    }
}

/* The C library's caches vary a little. A real leak would take at least 32 bytes in every cycle. */
static void cycles(void)
{
    struct resources before, after;
    const char *fewer = getenv("CYCLES");

    /* A sanitizer holds freed memory back, and looks for leaks itself. */
    if (fewer) {
        cycle((int)strtol(fewer, NULL, 10));
        return;
    }
    cycle(WARM_UP_CYCLES);
    before = count_resources();
    cycle(CYCLES);
    after = count_resources();
    printf("descriptors %zu to %zu, threads %zu to %zu, mappings %zu to %zu, bytes %zu to %zu\n",
           before.descriptors, after.descriptors, before.threads, after.threads, before.mappings,
           after.mappings, before.heap_bytes, after.heap_bytes);
    REQUIRE(after.descriptors, before.descriptors);
    REQUIRE(after.threads, before.threads);
    REQUIRE(after.mappings < before.mappings + CYCLES / 2, true);
    REQUIRE(after.heap_bytes < before.heap_bytes + (size_t)CYCLES * 32, true);
}

static void *use_second_world(void *world)
{
    use((gda_world *)world, 1000, ADDS);
    return NULL;
}

static void two_worlds(void)
{
    gda_world *first, *second;
    pthread_t thread;

    REQUIRE_OK(gda_init(NULL, &first));
    REQUIRE_OK(gda_init(NULL, &second));
    REQUIRE(pthread_create(&thread, NULL, use_second_world, second), 0);
    use(first, 1, ADDS);
    REQUIRE(pthread_join(thread, NULL), 0);
    REQUIRE_OK(gda_finalize(first));
    use(second, 3, ADDS);
    REQUIRE_OK(gda_finalize(second));
}

int main(int argc, char **argv)
{
    REQUIRE(argc, 2);
    case_name = argv[1];
    if (strcmp(case_name, "cycles") == 0)
        cycles();
    else
        two_worlds();
    return EXIT_SUCCESS;
}
