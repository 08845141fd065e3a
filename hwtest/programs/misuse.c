/* misuse CASE: a call with a bad argument. Under ROCSHMEM_ON_ERROR=return it exits with 7. */
#include <rocshmem/rocshmem.h>

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    size_t one[] = {1, 1}, two[] = {2, 2}, zero[] = {0, 0};
    rocshmem_ctx_t ctx = ROCSHMEM_CTX_DEFAULT;
    rocshmem_team_t team = ROCSHMEM_TEAM_WORLD;
    int *words, failed = 0;

    rocshmem_init();
    words = rocshmem_calloc(8, sizeof(*words));
    if (strcmp(name, "count") == 0) {
        failed = rocshmem_ctx_int_sum_reduce(ctx, team, words, words, -1);
    } else if (strcmp(name, "root") == 0) {
        failed = rocshmem_int_broadcast_wave(team, words, words, 1, rocshmem_n_pes());
    } else if (strcmp(name, "null") == 0) {
        failed = rocshmem_int_alltoall_wave(team, NULL, words, 1);
    } else if (strcmp(name, "invalid") == 0) {
        failed = rocshmem_int_fcollect_wave(ROCSHMEM_TEAM_INVALID, words, words, 1);
    } else if (strcmp(name, "overflow") == 0) {
        rocshmem_int_alltoallv_wg(team, words, one, zero, words + 4, two, zero);
    } else if (strcmp(name, "context") == 0) {
        rocshmem_ctx_create(0, &ctx);
        rocshmem_ctx_destroy(ctx);
        rocshmem_ctx_int_p(ctx, words, 1, 0);
    } else if (strcmp(name, "after") == 0) {
        gda_qp *qp;

        /* A refusal that the program has handled must not lend its message to the next. */
        gda_get_qp(gda_world_ctx(rocshmem_gda_world()), 99, 0, &qp);
        rocshmem_int_p(words - 1, 1, 0);
    } else {
        rocshmem_team_split_strided(team, rocshmem_my_pe(), 1, 1, NULL, 0, &team);
        rocshmem_wg_team_create_ctx(team, 0, &ctx);
        if (strcmp(name, "member") == 0)
            rocshmem_ctx_int_p(ctx, words, 1, 1);
        rocshmem_team_destroy(team);
        rocshmem_team_destroy(team);
    }
    rocshmem_finalize();
    return failed ? 7 : 0;
}
