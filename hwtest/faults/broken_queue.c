/*
 * With errors returned, PE 1's first request to PE 0 fails, and all stay alive. PE 1 must name
 * PE 0 as lost, and the collective calls that complete transfers must fail on all at once.
 */
#include "../suite/harness.h"

#include <unistd.h>

struct add {
    uint64_t *word;
};

GDA_KERNEL(add_without_waiting, struct add, args)
{
    rocshmem_uint64_atomic_add(args.word, 1, 0);
}

static void require_cause(void)
{
    REQUIRE(strstr(gda_last_error(), "on PE 1") && strstr(gda_last_error(), "remote access"), true);
}

int main(int argc, char **argv)
{
    void *buffer, *block;
    struct add args;
    gda_world *world;
    int failed = -1;

    REQUIRE(argc, 2);
    case_name = argv[1];
    rocshmem_init();
    world = rocshmem_gda_world();
    job.me = rocshmem_my_pe();
    args.word = rocshmem_malloc(sizeof(*args.word));
    buffer = aligned_alloc((size_t)getpagesize(), (size_t)getpagesize());
    REQUIRE(rocshmem_buffer_register_symmetric(buffer, (size_t)getpagesize()), buffer);

    if (job.me == 1 && strcmp(case_name, "kernel") == 0) {
        REQUIRE_OK(gda_launch(&add_without_waiting, gda_grid(1, 1), &args));
        REQUIRE_OK(gda_device_synchronize());
    } else if (job.me == 1) {
        rocshmem_uint64_atomic_add(args.word, 1, 0);
    }
    REQUIRE(gda_malloc(world, 64, &block), GDA_ERR_COMPLETION);
    require_cause();
    REQUIRE(gda_free(world, args.word), GDA_ERR_COMPLETION);
    require_cause();
    REQUIRE(rocshmem_buffer_unregister_symmetric(buffer), ROCSHMEM_ERROR);
    require_cause();
    REQUIRE(gda_failed_pes(world, &failed, 1), job.me == 1);
    REQUIRE(failed, job.me == 1 ? 0 : -1);
    rocshmem_finalize();
    free(buffer);
    return EXIT_SUCCESS;
}
