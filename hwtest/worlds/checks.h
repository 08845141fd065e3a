/* What the programs in this folder share. They open their own worlds. */
#ifndef HWTEST_WORLDS_CHECKS_H
#define HWTEST_WORLDS_CHECKS_H

#include "../suite/harness.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define MILLISECOND UINT64_C(1000000)

#define REQUIRE_SAID(message, words) require(strstr(message, words) != NULL, true, words, __LINE__)

static inline gda_world *open_world(struct gda_world_options options)
{
    gda_world *world;

    REQUIRE_OK(gda_init_with_options(NULL, &options, sizeof(options), &world));
    job.me = gda_my_pe(gda_world_ctx(world));
    job.n_pes = gda_n_pes(gda_world_ctx(world));
    job.left = (job.me + job.n_pes - 1) % job.n_pes;
    job.right = (job.me + 1) % job.n_pes;
    return world;
}

static inline gda_qp *queue_to(gda_world *world, int pe)
{
    gda_qp *qp;

    REQUIRE_OK(gda_get_qp(gda_world_ctx(world), pe, 0, &qp));
    return qp;
}

static inline uint64_t *allocate_words(gda_world *world, size_t count)
{
    void *block;

    REQUIRE_OK(gda_malloc(world, count * sizeof(uint64_t), &block));
    return (uint64_t *)block;
}

static inline void require_world_error(gda_world *world, gda_status status, const char *words)
{
    char message[1024];

    REQUIRE(gda_world_error(world, message, sizeof(message)), status);
    REQUIRE_SAID(message, words);
}

/* A world in which no wait ends by itself, and whose PEs can stop and resume each other. */
struct stage {
    gda_world *world;
    gda_ctx *ctx;
    uint64_t *never, *flag, *bulk; /* symmetric, and zero at first */
    pid_t pids[3];
};

enum {
    BULK_BYTES = 4 << 20,
};

static inline struct stage open_stage(const char *name)
{
    struct gda_world_options options = GDA_ZERO;
    struct stage stage = GDA_ZERO;
    pid_t mine = getpid(), *pids;

    case_name = name;
    options.timeout_ns = GDA_NO_TIMEOUT;
    stage.world = open_world(options);
    stage.ctx = gda_world_ctx(stage.world);
    stage.never = allocate_words(stage.world, 4);
    stage.flag = stage.never + 1;
    stage.bulk = allocate_words(stage.world, BULK_BYTES / 8);
    pids = (pid_t *)(stage.never + 2);
    REQUIRE(job.n_pes, 3);
    REQUIRE_OK(gda_memset(stage.never, 0, 2 * sizeof(uint64_t)));
    for (int pe = 0; pe < job.n_pes; pe++)
        REQUIRE_OK(
            gda_write(queue_to(stage.world, pe), &pids[job.me], &mine, sizeof(mine), GDA_THREAD));
    REQUIRE_OK(gda_barrier(stage.ctx, GDA_THREAD));
    REQUIRE_OK(gda_memcpy(stage.pids, pids, sizeof(stage.pids)));

    /* A failure would end the barrier of a PE that is still in it. So they meet in another world.
     */
    options.providers = "ipc";
    options.heap_size = GDA_NO_HEAP;
    REQUIRE_OK(gda_finalize(open_world(options)));
    return stage;
}

static inline void set_flag(const struct stage *stage, int pe)
{
    REQUIRE_OK(gda_atomic_add(queue_to(stage->world, pe), stage->flag, 8, 1));
    REQUIRE_OK(gda_quiet_qp(queue_to(stage->world, pe)));
}

/* For a PE that raises SIGSTOP. */
static inline void await_stop(const struct stage *stage, int pe)
{
    char path[64], text[256] = "";

    snprintf(path, sizeof(path), "/proc/%d/stat", (int)stage->pids[pe]);
    while (!strstr(text, ") T ")) {
        FILE *file = fopen(path, "r");

        REQUIRE(file != NULL, true);
        REQUIRE(fgets(text, sizeof(text), file) != NULL, true);
        fclose(file);
        usleep(20 * 1000);
    }
}

/* Over ipc a write needs nothing of its target, so it completes even if that is stopped. */
static inline bool needs_its_target(const struct stage *stage)
{
    return strcmp(gda_provider_name(stage->world, job.right), "ipc") != 0;
}

#endif
