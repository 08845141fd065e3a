/* The calls that only report still work in a forked child, and refuse a world that has ended. */
#include "checks.h"

#include <gdashmem/bindings.h>
#include <gdashmem/info.h>
#include <gdashmem/stats.h>
#include <gdashmem/streams.h>
#include <sys/wait.h>
#include <unistd.h>

static void require_reports(gda_world *world, bool exists)
{
    gda_status status = exists ? GDA_OK : GDA_ERR_INVALID;
    struct gda_stats stats;
    char message[256];

    REQUIRE(gda_world_ctx(world) != NULL, exists);
    REQUIRE(gda_provider_name(world, job.me) != NULL, exists);
    REQUIRE(gda_host_of(world, 0), exists ? 0 : -1);
    REQUIRE(gda_team_rank(world, GDA_TEAM_WORLD), exists ? job.me : -1);
    REQUIRE(gda_team_size(world, GDA_TEAM_WORLD), exists ? job.n_pes : -1);
    REQUIRE(gda_team_pe(world, GDA_TEAM_WORLD, 0), exists ? 0 : -1);
    REQUIRE(gda_stats_read(world, "ipc", &stats), status);
    REQUIRE(gda_stats_read_peer(world, 0, &stats), status);
    REQUIRE(gda_stats_dump(world, stdout), status);
    REQUIRE(gda_stats_reset(world), status);
    REQUIRE(gda_world_error(world, message, sizeof(message)), status);
    if (!exists)
        REQUIRE_SAID(message, "gda_world_error was given a world that has ended");
}

int main(void)
{
    struct gda_world_options options = {.heap_size = GDA_NO_HEAP};
    gda_world *first = open_world(options), *second = open_world(options);
    pid_t child = fork();
    int status = -1;

    if (child == 0) {
        REQUIRE(gda_world_is_open(first), false);
        require_reports(first, true);
        _exit(EXIT_SUCCESS);
    }
    REQUIRE(waitpid(child, &status, 0), child);
    REQUIRE(status, 0);

    REQUIRE_OK(gda_finalize(first));
    REQUIRE(gda_world_is_open(first), false);
    require_reports(first, false);
    REQUIRE(gda_world_is_open(second), true);
    require_reports(second, true);
    REQUIRE_OK(gda_finalize(second));
    return EXIT_SUCCESS;
}
