/* endings SCENARIO: the ways in which an ordinary program forks and ends. endings.sh checks them.
 */
#include "one_case.h"

#include <shmem.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WRITING_US = 1500 * 1000, /* longer than gdashmem-run's grace before it ends a job */
};

static long greeting;
static void *osh_block, *roc_block;
static shmem_team_t osh_team;
static shmem_ctx_t osh_ctx;
static rocshmem_team_t roc_team;
static rocshmem_ctx_t roc_ctx;
static gda_world *own_world;
static void *own_block;
static char registered[4096];

/* What the destructors of static objects do. */
static void release_everything(void)
{
    shmem_ctx_destroy(osh_ctx);
    shmem_team_destroy(osh_team);
    shmem_free(osh_block);
    shmem_finalize();
    rocshmem_ctx_destroy(roc_ctx);
    rocshmem_team_destroy(roc_team);
    rocshmem_buffer_unregister(registered);
    rocshmem_buffer_unregister_all();
    rocshmem_free(roc_block);
    rocshmem_finalize();
    gda_free(own_world, own_block);
    gda_finalize(own_world);
}

static void acquire_everything(void)
{
    shmem_init();
    rocshmem_init();
    job.me = shmem_my_pe();
    job.n_pes = shmem_n_pes();
    REQUIRE_OK(gda_init(NULL, &own_world));
    REQUIRE_OK(gda_malloc(own_world, 64, &own_block));
    osh_block = shmem_malloc(64);
    roc_block = rocshmem_malloc(64);
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, job.n_pes, NULL, 0, &osh_team), 0);
    REQUIRE(rocshmem_team_split_strided(ROCSHMEM_TEAM_WORLD, 0, 1, job.n_pes, NULL, 0, &roc_team),
            0);
    REQUIRE(shmem_ctx_create(0, &osh_ctx), 0);
    REQUIRE(rocshmem_ctx_create(0, &roc_ctx), 0);
    REQUIRE(rocshmem_buffer_register(registered, sizeof(registered)), 0);
    REQUIRE(atexit(release_everything), 0);
}

static void greet(long value)
{
    shmem_long_p(&greeting, value, (job.me + 1) % job.n_pes);
    shmem_barrier_all();
    REQUIRE(greeting, value);
    shmem_barrier_all();
}

static void look_around(void)
{
    greeting = -1;
    REQUIRE(shmem_my_pe(), job.me);
    REQUIRE(rocshmem_my_pe(), job.me);
}

static void exit_globally(void)
{
    shmem_global_exit(5);
}

static void use_own_world(void)
{
    gda_barrier(gda_world_ctx(own_world), GDA_THREAD);
}

static void in_a_child(void (*deed)(void), int wanted)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        deed();
        exit(EXIT_SUCCESS);
    }
    REQUIRE(waitpid(child, &status, 0), child);
    REQUIRE(status, W_EXITCODE(wanted, 0));
}

/* PE 0 returns 3 after finalize, and PE 1 has results to write. */
static void whole_life(void)
{
    acquire_everything();
    greet(1);
    if (job.me == 0) {
        in_a_child(look_around, EXIT_SUCCESS);
        in_a_child(exit_globally, 5);
        in_a_child(shmem_barrier_all, EXIT_FAILURE);
        in_a_child(use_own_world, EXIT_FAILURE);
        in_a_child(rocshmem_init, EXIT_FAILURE);
        REQUIRE(greeting, 1);
    }
    shmem_barrier_all();
    greet(2);
    printf("PE %d used %s\n", job.me, gda_provider_name(own_world, 0));
    release_everything();
    if (job.me == 0)
        exit(3);
    usleep(WRITING_US);
    puts("results");
}

static void leave_through_handlers(void)
{
    if (job.me == 0)
        shmem_global_exit(0);
    shmem_barrier_all();
    exit(9);
}

static void handler_releases(void)
{
    acquire_everything();
    leave_through_handlers();
}

static void implicit_finalize(void)
{
    start_pes(0);
    job.me = shmem_my_pe();
    leave_through_handlers();
}

static void handler_waits(void)
{
    start_pes(0);
    job.me = shmem_my_pe();
    if (job.me == 0)
        REQUIRE(atexit(shmem_barrier_all), 0);
    shmem_barrier_all();
    if (job.me == 0)
        shmem_global_exit(0);
    pause();
}

static void fail_before_second_init(void)
{
    shmem_init();
    shmem_finalize();
    if (shmem_my_pe() == 0)
        exit(3);
    shmem_init();
}

/* With errors returned. The launcher ends the child. */
static void die_before_child(void)
{
    int failed = -1;

    rocshmem_init();
    job.me = rocshmem_my_pe();
    if (job.me == 1 && fork() == 0) {
        sleep(60);
        _exit(EXIT_SUCCESS);
    }
    rocshmem_barrier_all();
    if (job.me == 1)
        raise(SIGKILL);
    rocshmem_barrier_all();
    REQUIRE(gda_failed_pes(rocshmem_gda_world(), &failed, 1), 1);
    REQUIRE(failed, 1);
    rocshmem_finalize();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(whole_life),    CASE(handler_releases),        CASE(implicit_finalize),
        CASE(handler_waits), CASE(fail_before_second_init), CASE(die_before_child),
    };

    return RUN_ONE_CASE(cases);
}
