/* For programs whose cases each start and end a job in their own way. */
#ifndef HWTEST_LAUNCH_ONE_CASE_H
#define HWTEST_LAUNCH_ONE_CASE_H

#include "../suite/harness.h"

static inline int run_one_case(const struct test_case *cases, size_t count, int argc, char **argv)
{
    for (size_t i = 0; i < count && argc == 2; i++) {
        if (strcmp(argv[1], case_name = cases[i].name) == 0) {
            cases[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}

#define RUN_ONE_CASE(cases) run_one_case(cases, sizeof(cases) / sizeof(*(cases)), argc, argv)

#endif
