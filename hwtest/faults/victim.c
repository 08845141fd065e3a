/* A healthy job, for the scripts that keep it from starting. */
#include "../suite/harness.h"

struct target {
    struct job job;
    uint64_t *words;
};

GDA_KERNEL(put_to_the_right, struct target, args)
{
    rocshmem_uint64_p(args.words, 7, args.job.right);
}

static void healthy(void)
{
    struct target args = {job, (uint64_t *)allocate(8)};

    run(&put_to_the_right, 1, 1, &args);
    REQUIRE(read_word(args.words), 7);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(healthy)};

    return RUN_CASES(cases);
}
