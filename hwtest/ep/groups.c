/*
 * groups routes|misaligned: expert parallelism among some PEs of a job with 2 hosts of 3, on a
 * fabric that drops what crosses rails. Each group has a world of its own.
 */
#include "decode.h"
#include "prefill.h"

#include <gdashmem/bindings.h>

enum {
    PES = 6,
    LOCALS = 3,
};

struct group {
    int size, pes[PES];
    bool names_peers; /* by the fabric's rails. Otherwise the world numbers its own */
    const char *providers;
    gda_ep_route route;
};

static gda_world *everyone;
static int rails[PES];

/* Gives a round with no world to a PE outside the group. */
static struct round join(struct group group)
{
    struct gda_world_options options = {.providers = group.providers};
    struct gda_init_attr attr = {.my_pe = -1, .n_pes = group.size};
    struct round round = {.config = {.experts = 2 * (unsigned)group.size,
                                     .hidden = 128,
                                     .max_top_k = 3,
                                     .max_tokens = 4,
                                     .route = group.route,
                                     .timeout_ns = GDA_NO_TIMEOUT},
                          .routing = FULL,
                          .top_k = 3,
                          .most_tokens = 4,
                          .rails = rails};
    int me = gda_my_pe(gda_world_ctx(everyone)), peers[PES];
    gda_unique_id ids[PES] = {0};

    if (me == group.pes[0])
        REQUIRE_OK(gda_get_unique_id(&ids[me]));
    REQUIRE_OK(gda_bootstrap_allgather(everyone, GDA_OK, ids, sizeof(*ids)));
    attr.id = ids[group.pes[0]];
    for (int rank = 0; rank < group.size; rank++) {
        rails[rank] = group.pes[rank] % LOCALS;
        if (group.pes[rank] == me)
            attr.my_pe = rank;
        if (group.names_peers && rails[rank] == me % LOCALS)
            peers[options.peer_count++] = rank;
    }
    if (attr.my_pe < 0)
        return round;
    options.peers = group.names_peers ? peers : NULL;
    options.settings = group.names_peers ? "PEERS=none" : "PEERS=rail";
    REQUIRE_OK(gda_init_with_options(&attr, &options, sizeof(options), &round.world));
    job.me = attr.my_pe;
    job.n_pes = group.size;
    return round;
}

/* At first rank 1 sits out, which also cuts off the ranks that it forwards for. */
static void exchange_in(struct group group)
{
    struct round round = join(group);

    if (!round.world)
        return;
    for (gda_ep_mode mode = GDA_EP_DECODE; mode <= GDA_EP_PREFILL; mode++) {
        void (*exchange)(gda_ep *, struct round) =
            mode == GDA_EP_PREFILL ? run_prefill : run_decode;
        gda_ep *ep;

        round.config.mode = mode;
        round.lost = 1 << 1;
        ep = create(&round);
        REQUIRE_OK(gda_ep_mask(ep, 1, true, NULL));
        if (job.me != 1)
            exchange(ep, round);
        REQUIRE_OK(gda_ep_error(ep, NULL));
        REQUIRE_OK(gda_ep_reset(ep));
        round.lost = 0;
        exchange(ep, round);
        REQUIRE_OK(gda_ep_error(ep, NULL));
        REQUIRE_OK(gda_ep_destroy(ep));
    }
    REQUIRE_OK(gda_finalize(round.world));
}

/* The world works on after a refusal. */
static void refuse(struct group group, const char *words)
{
    struct round round = join(group);
    gda_ep *ep;

    if (!round.world)
        return;
    for (round.config.mode = 0; round.config.mode <= GDA_EP_PREFILL; round.config.mode++)
        REFUSED(gda_ep_create(round.world, &round.config, sizeof(round.config), &ep),
                GDA_ERR_NOT_CONNECTED, words);
    REQUIRE_OK(gda_finalize(round.world));
}

static void routes(void)
{
    exchange_in((struct group){.size = 4, .pes = {0, 2, 3, 5}});
    exchange_in((struct group){.size = 6, .pes = {2, 3, 0, 4, 5, 1}, .names_peers = true});

    refuse((struct group){.size = 4, .pes = {0, 1, 3, 4}, .route = GDA_EP_ROUTE_DIRECT},
           "ranks 0 and 3 are not connected, which GDA_EP_ROUTE_DIRECT needs");
    refuse((struct group){.size = 4, .pes = {0, 1, 3, 4}, .providers = "mlx5"}, "without ipc");
    refuse((struct group){.size = 2, .pes = {0, 4}, .names_peers = true}, "no rank shares a host");
    /* Rank 0 reaches all the others, and must be refused too. */
    refuse((struct group){.size = 3, .pes = {0, 1, 3}},
           "rank 1 has no peer of its own on the host of rank 2");
    refuse((struct group){.size = 4, .pes = {0, 1, 4, 5}, .names_peers = true},
           "rank 0 has no peer of its own on the host of rank 2");
}

/* The group's world connects PEs 1 and 5, which the fabric does not. PEs 0 and 3 are in order. */
static void misaligned(void)
{
    struct round round = join((struct group){.size = 4, .pes = {0, 1, 3, 5}});
    gda_status status;
    gda_ep *ep;

    if (!round.world)
        return;
    status = gda_ep_create(round.world, &round.config, sizeof(round.config), &ep);
    REQUIRE(status != GDA_OK && !ep, true);
    REQUIRE_SAID(gda_last_error(), "give the group the same ones in the same order");
    gda_finalize(round.world);
}

int main(int argc, char **argv)
{
    REQUIRE(argc, 2);
    case_name = argv[1];
    everyone = open_world((struct gda_world_options){.heap_size = GDA_NO_HEAP});
    REQUIRE(job.n_pes, PES);
    if (strcmp(case_name, "misaligned") == 0)
        misaligned();
    else
        routes();
    REQUIRE_OK(gda_finalize(everyone));
    return EXIT_SUCCESS;
}
