/*
 * lost_rank dies|stalls decode|late|prefill direct|rail|auto: PE 1 is lost between a dispatch and
 * its combine. The others mask it by themselves, and get the sums of the experts that they still
 * reach.
 */
#include "decode.h"
#include "prefill.h"

#include <unistd.h>

enum {
    VICTIM = 1,
    TIMEOUT_MS = 3000,
};

static bool dies;
static gda_world *meeting; /* the ranks meet in another world, whose barrier no loss can end */

static void fail_now(gda_ep *ep, struct exchange *e, const struct round *round)
{
    int waiting = 0;

    if (dies)
        _exit(0);
    for (int rank = 0; rank < job.n_pes; rank++)
        waiting += rank != VICTIM && way_to(round, rank, VICTIM) == VICTIM;
    /* Those that gave up on it have told it so, and its late results must not reach them. */
    for (int evictions = 0; evictions < waiting; usleep(10 * 1000)) {
        int32_t masks[64] = {0};

        REQUIRE_OK(gda_ep_query_masks(ep, masks, NULL));
        REQUIRE_OK(gda_stream_synchronize(NULL));
        evictions = 0;
        for (int rank = 0; rank < job.n_pes; rank++)
            evictions += masks[rank];
    }
    REQUIRE_OK(gda_ep_combine(ep, &e->combine, NULL));
    REQUIRE(gda_ep_error(ep, NULL), GDA_ERR_PEER);
    REQUIRE_SAID(gda_last_error(), "gave up waiting for this one");
    release(&e->arena);
}

static void run_rounds(gda_ep *ep, struct round round)
{
    bool is_prefill = round.config.mode == GDA_EP_PREFILL;
    struct exchange e = {0};
    struct prefill p;
    int32_t masks[64];

    round.lost_later = 1 << VICTIM;
    if (is_prefill) {
        plan_prefill(&p, ep, round);
        dispatch_prefill(&p);
    } else {
        prepare(&e, ep, round, 0);
        dispatch_and_check(&e);
    }
    REQUIRE_OK(gda_finalize(meeting));
    if (job.me == VICTIM) {
        fail_now(ep, &e, &round);
        return;
    }
    /* On the rail this rank waits longest, as the victim is its holder. It must not be masked too.
     */
    if (!dies && job.me == job.n_pes - 1)
        usleep(100 * 1000);
    if (is_prefill)
        combine_prefill(&p);
    else
        combine_and_check(&e);

    round.lost = round.lost_later;
    round.routing = UNEVEN;
    for (round.seed = 1; round.seed < 6; round.seed++)
        (is_prefill ? run_prefill : run_decode)(ep, round);
    REQUIRE_OK(gda_ep_query_masks(ep, masks, NULL));
    REQUIRE(gda_ep_error(ep, NULL) >= GDA_ERR_COMPLETION, true);
    REQUIRE_SAID(gda_last_error(), dies ? "rank 1 has died" : "rank 1 ");
    for (int rank = 0; rank < job.n_pes; rank++)
        REQUIRE(masks[rank], rank == VICTIM);
}

int main(int argc, char **argv)
{
    struct round round = {.routing = FULL, .top_k = 3, .most_tokens = 4};
    gda_ep *ep;

    REQUIRE(argc, 4);
    dies = strcmp(argv[1], "dies") == 0;
    round.world = open_world((struct gda_world_options){0});
    round.config =
        (struct gda_ep_config){.mode = strcmp(argv[2], "prefill") == 0 ? GDA_EP_PREFILL
                                       : strcmp(argv[2], "late") == 0  ? GDA_EP_DECODE_LATE_WEIGHTS
                                                                       : GDA_EP_DECODE,
                               .experts = 2 * (unsigned)job.n_pes,
                               .hidden = 128,
                               .max_top_k = 3,
                               .max_tokens = 4,
                               .route = strcmp(argv[3], "rail") == 0   ? GDA_EP_ROUTE_RAIL
                                        : strcmp(argv[3], "auto") == 0 ? GDA_EP_ROUTE_AUTO
                                                                       : GDA_EP_ROUTE_DIRECT,
                               .timeout_ns = dies ? GDA_NO_TIMEOUT : TIMEOUT_MS * MILLISECOND};
    round.most_tokens *= round.config.mode == GDA_EP_PREFILL ? 3 : 1;
    meeting = open_world((struct gda_world_options){.heap_size = GDA_NO_HEAP});
    ep = create(&round);
    run_rounds(ep, round);
    if (!dies) {
        REQUIRE_OK(gda_ep_reset(ep));
        run_decode(ep, round);
    }
    REQUIRE(gda_ep_destroy(ep) == GDA_OK, !dies);
    REQUIRE(gda_finalize(round.world) == GDA_OK, !dies);
    printf("PE %d is done\n", job.me);
    return EXIT_SUCCESS;
}
