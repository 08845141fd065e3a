/*
 * A plain verbs program that rings more doorbells than the simulated bnxt's FIFO holds. It passes
 * on a congested FIFO only if rdma-core's driver understands the simulator's pacing pages.
 */
#include "link.h"

enum {
    DOORBELLS = 12000,
};

int main(int argc, char **argv)
{
    struct request request;
    struct link link;

    open_link(&link, argc, argv);
    for (unsigned i = 0; i < DOORBELLS; i++) {
        make_request(&link, 0, MAX_INLINE, &request);
        request.wr.send_flags |= IBV_SEND_SIGNALED;
        run_chain(&link, &request, 1);
    }
    close_link(&link);
    return 0;
}
