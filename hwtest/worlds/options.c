/* Each option takes effect in its own world alone, and a bad one fails init on every PE. */
#include "checks.h"

static void stage_through(gda_world *world)
{
    static uint64_t sent[20000], back[20000];
    uint64_t *block = allocate_words(world, 20000);
    gda_qp *qp = queue_to(world, job.right);

    for (size_t i = 0; i < 20000; i++)
        sent[i] = stamp(job.me, i);
    REQUIRE_OK(gda_write(qp, block, sent, sizeof(sent), GDA_THREAD));
    REQUIRE_OK(gda_quiet_qp(qp));
    REQUIRE_OK(gda_read(qp, back, block, sizeof(back), GDA_THREAD));
    REQUIRE_OK(gda_quiet_qp(qp));
    REQUIRE(memcmp(sent, back, sizeof(sent)), 0);
}

static void options_take_effect(void)
{
    gda_world *plain = open_world((struct gda_world_options){0});
    const char *provider = gda_provider_name(plain, job.right);
    gda_world *small = open_world((struct gda_world_options){.heap_size = 1 << 20,
                                                             .qp_count = 7,
                                                             .qp_depth = 256,
                                                             .buffer_count = 1,
                                                             .timeout_ns = GDA_NO_TIMEOUT,
                                                             .providers = provider,
                                                             .settings = "heap_size=8G"});
    gda_world *other = open_world((struct gda_world_options){
        .providers = "IPC",
        .settings = " rocshmem_sq_size=128  GDA_NUM_QPS_PER_PE=3;HEAP_SIZE=1m "});
    void *block;

    REQUIRE(gda_qp_count(gda_world_ctx(small)), 7);
    REQUIRE(gda_qp_count(gda_world_ctx(other)), 3);
    REQUIRE(gda_qp_depth(queue_to(small, job.right)), 256);
    REQUIRE(gda_qp_depth(queue_to(other, job.right)), 128);
    REQUIRE(strcmp(gda_provider_name(small, job.right), provider), 0);
    REQUIRE(strcmp(gda_provider_name(other, job.right), "ipc"), 0);
    REQUIRE_OK(gda_malloc(plain, 2 << 20, &block));
    REQUIRE(gda_malloc(other, 2 << 20, &block), GDA_ERR_NO_MEMORY);
    REQUIRE(gda_malloc(small, 2 << 20, &block), GDA_ERR_NO_MEMORY);
    REQUIRE_SAID(gda_last_error(), "Set options.heap_size=3M");
    stage_through(small);
    REQUIRE_OK(gda_finalize(small));
    REQUIRE_OK(gda_finalize(plain));
    REQUIRE_OK(gda_finalize(other));
}

static void no_heap(void)
{
    gda_world *world = open_world((struct gda_world_options){.heap_size = GDA_NO_HEAP});
    void *block;

    REQUIRE(gda_malloc(world, 1, &block), GDA_ERR_NO_MEMORY);
    REQUIRE_OK(gda_barrier(gda_world_ctx(world), GDA_THREAD));
    REQUIRE_OK(gda_finalize(world));
}

/* Only one PE waits, so only its world has the short timeout. */
static void own_timeout(void)
{
    gda_world *patient = open_world((struct gda_world_options){0});
    gda_world *world =
        open_world((struct gda_world_options){.timeout_ns = job.me ? 0 : 500 * MILLISECOND});
    char message[1024];
    uint64_t word = 0;

    if (job.me == 0) {
        REQUIRE(gda_wait_until(gda_world_ctx(world), &word, 8, GDA_EQ, 1), GDA_ERR_TIMEOUT);
        REQUIRE(gda_world_error(world, message, sizeof(message)), GDA_ERR_TIMEOUT);
        REQUIRE_SAID(message, "after 0.5 s");
        REQUIRE_SAID(message, "options.timeout_ns");
    }
    REQUIRE_OK(gda_finalize(patient));
    gda_finalize(world);
}

static void own_init_timeout(void)
{
    struct gda_world_options options = {.init_timeout_ns = 50 * MILLISECOND};
    struct gda_init_attr attr = {.n_pes = 2};
    gda_world *world;

    REQUIRE_OK(gda_get_unique_id(&attr.id));
    REQUIRE(gda_init_with_options(&attr, &options, sizeof(options), &world), GDA_ERR_TIMEOUT);
    REQUIRE_SAID(gda_last_error(), "within 0.05 s");
}

/* The last PE passes these, and the others none. */
static void refused(const void *options, size_t size, gda_status status, const char *words)
{
    gda_world *world;

    case_name = words;
    REQUIRE(gda_init_with_options(NULL, job.right ? NULL : options, size, &world), status);
    REQUIRE_SAID(gda_last_error(), words);
}

static void bad_options(void)
{
    static const struct {
        struct gda_world_options options;
        const char *words;
    } cases[] = {
        {{.heap_size = 100}, "options.heap_size=100 is not valid"},
        {{.heap_size = GDA_NO_HEAP}, "but 0 on PE 1"},
        {{.qp_count = 1025}, "options.qp_count=1025 is not valid"},
        {{.qp_depth = 100}, "options.qp_depth=100 is not valid. Use a power of two"},
        {{.buffer_count = 1 << 20}, "options.buffer_count"},
        {{.on_error = (gda_error_policy)7}, "options.on_error is 7"},
        {{.providers = "ipc,mlx6"}, "options.providers"},
        {{.settings = "HEAP_MEMORY host"}, "NAME=value"},
        {{.settings = "HEAP_MEMORY=disk"}, "HEAP_MEMORY=disk is not valid"},
        {{.settings = "HEAP_SZIE=1M"}, "Use ROCSHMEM_HEAP_SIZE"},
        {{.settings = "DEVICE=cpu"}, "applies to the whole process"},
    };
    struct {
        struct gda_world_options known;
        uint64_t unknown;
    } newer = {.known.qp_count = 2};
    gda_world *world;

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        refused(&cases[i].options, sizeof(cases[i].options), GDA_ERR_INVALID, cases[i].words);
    refused(&newer, sizeof(void *), GDA_ERR_INVALID, "Pass sizeof");
    REQUIRE_OK(gda_init_with_options(NULL, &newer.known, sizeof(newer), &world));
    REQUIRE(gda_qp_count(gda_world_ctx(world)), 2);
    REQUIRE_OK(gda_finalize(world));
    newer.unknown = 1;
    refused(&newer, sizeof(newer), GDA_ERR_UNSUPPORTED, "is newer than gdashmem");
}

int main(void)
{
    options_take_effect();
    no_heap();
    own_timeout();
    own_init_timeout();
    bad_options();
    return EXIT_SUCCESS;
}
