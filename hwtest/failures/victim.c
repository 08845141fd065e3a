/* Jobs that go wrong on purpose. The scripts beside this check how each one ends. */
#include "../harness.h"

struct target {
    struct job job;
    uint64_t *words;
    int pe;
};

GDA_KERNEL(put_and_quiet, struct target, args)
{
    rocshmem_putmem_nbi(args.words, args.words + 8, 48, args.pe);
    rocshmem_quiet();
}

static void put_from_kernel(int pe)
{
    struct target args = {job, (uint64_t *)allocate(4096), pe};

    if (job.me == 0)
        REQUIRE_OK(gda_launch(&put_and_quiet, gda_grid(1, 1), &args));
    await_kernels();
}

static void healthy(void)
{
    put_from_kernel(job.right);
}

static void bad_pe(void)
{
    put_from_kernel(job.n_pes);
}

GDA_KERNEL(wait_in_vain, struct target, args)
{
    rocshmem_uint64_wait_until(args.words, ROCSHMEM_CMP_GE, 7);
}

static void endless_wait(void)
{
    struct target args = {job, (uint64_t *)allocate(8), 0};

    if (job.me == 1)
        REQUIRE_OK(gda_launch(&wait_in_vain, gda_grid(1, 1), &args));
    await_kernels();
    allocate(8);
}

/* Only kernels post here, so the simulator's count of requests is exact. */
static int one_put(void)
{
    struct target args = GDA_ZERO;

    rocshmem_init();
    args.words = (uint64_t *)rocshmem_malloc(4096);
    args.pe = 1;
    if (rocshmem_my_pe() == 0)
        REQUIRE_OK(gda_launch(&put_and_quiet, gda_grid(1, 1), &args));
    rocshmem_finalize();
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(healthy), CASE(bad_pe), CASE(endless_wait)};

    if (argc == 2 && strcmp(argv[1], "one_put") == 0)
        return one_put();
    return RUN_CASES(cases);
}
