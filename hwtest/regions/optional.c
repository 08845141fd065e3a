/* A provider need not offer regions. Then peers' access is refused, with the remedy. */
#include "buffers.h"

static void works_or_refuses(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer source = make_buffer(world, IN_DEVICE, 1, 100, 0);
    struct buffer target = make_buffer(world, IN_DEVICE, 2, 100, 0);
    gda_qp *qp = host_qp(world, job.right);
    gda_mr_handle remote;
    gda_status status;

    REQUIRE_OK(gda_mr_release(world, target.mr));
    status = gda_mr_register(world, target.base, target.bytes, GDA_ACCESS_ALL, &target.mr);
    if (status == GDA_OK) {
        fill_buffer(source);
        remote = import_from(target, job.right);
        REQUIRE_OK(gda_mr_write(qp, remote, 0, source.mr, 0, source.bytes, GDA_THREAD));
        rocshmem_barrier_all();
        require_image(target, image_of(job.left, target.bytes));
    } else {
        REQUIRE(status, GDA_ERR_UNSUPPORTED);
        REQUIRE(strstr(gda_last_error(), "ROCSHMEM_PROVIDER") != NULL, true);
    }
    free_buffer(target);
    free_buffer(source);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(works_or_refuses)};

    return RUN_CASES(cases);
}
