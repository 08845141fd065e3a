/* Three processes start a job from a unique id, with no launcher, and then a second one. */
#include <gdashmem/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PES = 3,
};

static void must(bool holds)
{
    if (!holds) {
        fprintf(stderr, "FAILED: %s\n", gda_last_error());
        exit(EXIT_FAILURE);
    }
}

static void sum_ranks(const struct gda_init_attr *attr)
{
    gda_world *world;
    uint64_t sum = 0;
    void *word = NULL;
    gda_qp *qp;

    must(gda_init(attr, &world) == GDA_OK && gda_malloc(world, 8, &word) == GDA_OK);
    must(gda_get_qp(gda_world_ctx(world), PES - 1, 0, &qp) == GDA_OK);
    must(gda_atomic_add(qp, word, 8, 10 + (uint64_t)attr->my_pe) == GDA_OK);
    must(gda_barrier(gda_world_ctx(world), GDA_THREAD) == GDA_OK);
    must(gda_atomic_fetch_add(qp, word, 8, 0, &sum) == GDA_OK && sum == 33);
    must(gda_finalize(world) == GDA_OK);
}

int main(void)
{
    struct gda_init_attr attr = {.n_pes = PES};
    int ids[PES][2], status;

    for (int pe = 1; pe < PES && !attr.my_pe; pe++) {
        must(pipe(ids[pe]) == 0);
        attr.my_pe = fork() == 0 ? pe : 0;
    }
    for (int job = 0; job < 2; job++) {
        if (attr.my_pe)
            must(read(ids[attr.my_pe][0], &attr.id, sizeof(attr.id)) == sizeof(attr.id));
        else
            must(gda_get_unique_id(&attr.id) == GDA_OK);
        for (int pe = 1; pe < PES && !attr.my_pe; pe++)
            must(write(ids[pe][1], &attr.id, sizeof(attr.id)) == sizeof(attr.id));
        sum_ranks(&attr);
    }
    while (wait(&status) > 0)
        must(status == 0);
    return EXIT_SUCCESS;
}
