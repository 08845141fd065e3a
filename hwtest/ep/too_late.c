/* A gda_ep in a forked child, and after its world has ended: every call is refused. */
#include "decode.h"

#include <sys/wait.h>
#include <unistd.h>

#define TOO_LATE(call) REFUSED(call, GDA_ERR_INVALID, "a world that has ended")

static void require_refusals(const struct exchange *e)
{
    const struct gda_ep_config *config = &e->round.config;
    struct gda_ep_prefill_args args = {0};
    struct gda_ep_plan plan = {0};
    gda_ep *ep = e->ep, *another;
    size_t bytes;

    TOO_LATE(gda_ep_heap_bytes(e->round.world, config, sizeof(*config), &bytes));
    TOO_LATE(gda_ep_create(e->round.world, config, sizeof(*config), &another));
    TOO_LATE(gda_ep_dispatch(ep, &e->dispatch, NULL));
    TOO_LATE(gda_ep_receive(ep, 0, NULL));
    TOO_LATE(gda_ep_combine(ep, &e->combine, NULL));
    TOO_LATE(gda_ep_prefill_plan(ep, NULL, 0, 1, &plan, NULL, NULL));
    TOO_LATE(gda_ep_prefill_dispatch(ep, &plan, &args, NULL));
    TOO_LATE(gda_ep_prefill_combine(ep, &plan, NULL, NULL, NULL, NULL));
    TOO_LATE(gda_ep_mask(ep, job.right, true, NULL));
    TOO_LATE(gda_ep_query_masks(ep, e->dispatch.counts, NULL));
    TOO_LATE(gda_ep_error(ep, NULL));
    TOO_LATE(gda_ep_reset(ep));
    TOO_LATE(gda_ep_clear(ep));
    TOO_LATE(gda_ep_destroy(ep));
}

int main(void)
{
    struct round round = {.world = open_world((struct gda_world_options){0}),
                          .config = {.experts = 4, .hidden = 128, .max_top_k = 2, .max_tokens = 4},
                          .routing = FULL,
                          .top_k = 2,
                          .most_tokens = 4};
    struct exchange e;
    int status = -1;
    pid_t child;

    prepare(&e, create(&round), round, 0);
    child = fork();
    if (child == 0) {
        require_refusals(&e);
        _exit(EXIT_SUCCESS);
    }
    REQUIRE(waitpid(child, &status, 0), child);
    REQUIRE(status, 0);

    /* The child has masked no rank and sent no token. */
    dispatch_and_check(&e);
    combine_and_check(&e);
    REQUIRE_OK(gda_ep_error(e.ep, NULL));

    REQUIRE_OK(gda_finalize(round.world));
    require_refusals(&e);
    return EXIT_SUCCESS;
}
