/* accepted CASE: arguments and settings that 0.1.0 accepted, with what its manual promised. */
#include <rocshmem/rocshmem.h>
#include <shmem.h>
#include <sys/mman.h>

#include "checks.h"

static int next_pe(void)
{
    return (rocshmem_my_pe() + 1) % rocshmem_n_pes();
}

/* A table that peers only read. */
static void read_only(void)
{
    const size_t bytes = 1 << 16;
    long *table = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    table[5] = 100 + rocshmem_my_pe();
    INSIST(mprotect(table, bytes, PROT_READ) == 0);
    INSIST(rocshmem_buffer_register_symmetric(table, bytes) == table);
    INSIST(rocshmem_long_g(&table[5], next_pe()) == 100 + next_pe());
    INSIST(rocshmem_buffer_unregister_symmetric(table) == ROCSHMEM_SUCCESS);
    INSIST(table[5] == 100 + rocshmem_my_pe());
}

/* The last of 100 teams sums on a stream. */
static void last_team(void)
{
    enum {
        COUNT = 1 << 14
    };
    static long source[COUNT], sum[COUNT];
    rocshmem_team_t team = ROCSHMEM_TEAM_INVALID;
    long n_pes = rocshmem_n_pes();

    for (int i = 0; i < 100; i++)
        INSIST(!rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, (int)n_pes, NULL, 0, &team));
    for (int i = 0; i < COUNT; i++)
        source[i] = i + rocshmem_my_pe();
    INSIST(!rocshmem_ctx_long_sum_reduce_on_stream(ROCSHMEM_CTX_DEFAULT, team, sum, source, COUNT,
                                                   NULL));
    INSIST(gda_device_synchronize() == GDA_OK);
    for (int i = 0; i < COUNT; i++)
        INSIST(sum[i] == n_pes * i + n_pes * (n_pes - 1) / 2);
}

struct handles {
    gda_ctx *from_host, **from_kernel;
    gda_status *status;
};

GDA_KERNEL(swap_contexts, struct handles, args)
{
    *args.status = gda_quiet(args.from_host);
    if (*args.status == GDA_OK)
        *args.status = gda_ctx_create(args.from_host, args.from_kernel);
}

/* A context works on the side that did not create it. */
static void other_side(void)
{
    gda_ctx *from_kernel = NULL;
    gda_status status = GDA_AGAIN;
    struct handles args = {NULL, &from_kernel, &status};

    INSIST(gda_ctx_create(gda_world_ctx(rocshmem_gda_world()), &args.from_host) == GDA_OK);
    INSIST(gda_launch(&swap_contexts, gda_grid(1, 1), &args) == GDA_OK);
    INSIST(gda_device_synchronize() == GDA_OK && status == GDA_OK);
    INSIST(gda_quiet(from_kernel) == GDA_OK);
}

/* With errors returned, the world has the message of a stream call too. */
static void stream_error(void)
{
    long *word = rocshmem_calloc(1, sizeof(*word));

    rocshmem_putmem_on_stream(word, word, sizeof(*word), 9, NULL);
    INSIST(gda_device_synchronize() == GDA_OK);
    INSIST(world_says(GDA_ERR_BAD_PE, "there is no PE 9"));
}

/* Over a network, this put is staged. */
static void counters(void)
{
    long *words = rocshmem_calloc(100, sizeof(*words)), source[100] = {0};

    rocshmem_reset_stats();
    rocshmem_long_put(words, source, 100, next_pe());
    rocshmem_quiet();
    rocshmem_dump_stats();
}

static int openshmem_heap(void)
{
    shmem_init();
    INSIST(shmem_malloc(15 << 20));
    shmem_finalize();
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"read-only", read_only},       {"last-team", last_team}, {"other-side", other_side},
        {"stream-error", stream_error}, {"counters", counters},
    };
    size_t i = 0;

    INSIST(argc == 2);
    if (strcmp(argv[1], "openshmem-heap") == 0)
        return openshmem_heap();
    while (strcmp(argv[1], cases[i].name) != 0)
        INSIST(++i < sizeof(cases) / sizeof(*cases));
    rocshmem_init();
    cases[i].run();
    rocshmem_finalize();
    return 0;
}
