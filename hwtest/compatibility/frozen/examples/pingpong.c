/* Ping-pong on the raw verbs: a thread writes the WQEs, rings the doorbell and polls. */
#include "example.h"

#include <gdashmem/verbs.h>

/* Symmetric. */
struct court {
    uint64_t arrived; /* the last round whose message is in */
    uint64_t wrong;
    gda_status status;
};

struct game {
    gda_ctx *ctx;
    struct court *court;
    uint64_t *out, *in; /* `words` each */
    unsigned words, rounds;
    int peer;
};

GDA_FN uint64_t word_for(int sender, uint64_t round, unsigned i)
{
    return (uint64_t)sender << 48 | round << 24 | i;
}

/* The message and its flag take one reservation and one doorbell. A queue keeps them in order. */
GDA_FN gda_status hit(const struct game *game, gda_qp *qp, uint64_t round, uint64_t *index)
{
    struct gda_send_wr message = GDA_ZERO, flag = GDA_ZERO;
    struct gda_reservation slots;
    gda_status status, rung;

    for (unsigned i = 0; i < game->words; i++)
        game->out[i] = word_for(gda_my_pe(game->ctx), round, i);
    message.opcode = GDA_WR_WRITE;
    message.remote = game->in;
    message.local = game->out;
    message.bytes = game->words * sizeof(uint64_t);
    flag.opcode = GDA_WR_WRITE_INLINE;
    flag.remote = &game->court->arrived;
    flag.local = &round;
    flag.bytes = sizeof(round);

    status = gda_reserve(qp, gda_wr_slots(qp, &message) + gda_wr_slots(qp, &flag), &slots);
    if (status != GDA_OK)
        return status;
    status = gda_fill_wqe(&slots, &message);
    if (status == GDA_OK)
        status = gda_fill_wqe(&slots, &flag);
    rung = gda_ring_sq_db(&slots, index); /* even after a refusal: the slots are taken */
    return status == GDA_OK ? rung : status;
}

GDA_FN gda_status receive(const struct game *game, uint64_t round)
{
    gda_status status =
        gda_wait_until(game->ctx, &game->court->arrived, sizeof(round), GDA_GE, round);

    for (unsigned i = 0; status == GDA_OK && i < game->words; i++)
        game->court->wrong += game->in[i] != word_for(game->peer, round, i);
    return status;
}

GDA_KERNEL(play, struct game, game)
{
    unsigned my_turn = gda_my_pe(game.ctx) > game.peer;
    uint64_t index = 0;
    gda_qp *qp;
    gda_status status = gda_get_qp(game.ctx, game.peer, 0, &qp);

    for (unsigned turn = 0; turn < 2 * game.rounds && status == GDA_OK; turn++) {
        if (turn % 2 != my_turn) {
            status = receive(&game, turn / 2 + 1);
            continue;
        }
        /* Only the completion of the last message frees its source. */
        status = turn < 2 ? GDA_OK : gda_poll_cq(qp, index);
        if (status == GDA_OK)
            status = hit(&game, qp, turn / 2 + 1, &index);
    }
    game.court->status = status == GDA_OK ? gda_poll_cq(qp, index) : status;
}

static void *allocate(gda_world *world, size_t bytes)
{
    void *block;

    must(gda_malloc(world, bytes, &block));
    must(gda_memset(block, 0, bytes));
    return block;
}

int main(int argc, char **argv)
{
    struct game game = {NULL, NULL, NULL, NULL, 1, 1000, 0};
    const struct example_option options[] = {
        {"words", &game.words}, {"rounds", &game.rounds}, {NULL, NULL}};
    char message[512] = "pingpong: a verb failed";
    struct court court;
    gda_world *world;
    gda_event timer;
    double elapsed;
    int me;

    read_options(argc, argv, options);
    choose_device();
    must(gda_init(NULL, &world));
    game.ctx = gda_world_ctx(world);
    game.court = (struct court *)allocate(world, sizeof(court));
    game.out = (uint64_t *)allocate(world, game.words * sizeof(uint64_t));
    game.in = (uint64_t *)allocate(world, game.words * sizeof(uint64_t));
    me = gda_my_pe(game.ctx);
    game.peer = (me ^ 1) < gda_n_pes(game.ctx) ? me ^ 1 : me; /* an odd one out plays itself */

    must(gda_barrier(game.ctx, GDA_THREAD));
    timer = start_timer();
    must(gda_launch(&play, gda_grid(1, 1), &game));
    elapsed = microseconds_since(timer);

    must(gda_memcpy(&court, game.court, sizeof(court)));
    if (court.status != GDA_OK)
        gda_world_error(world, message, sizeof(message));
    require(court.status == GDA_OK, message);
    require(court.wrong == 0 && court.arrived == game.rounds, "pingpong: a message is wrong");
    must(gda_barrier(game.ctx, GDA_THREAD));
    if (me == 0)
        printf("pingpong: %zu bytes over %s: correct, %.2f us a round trip\n",
               game.words * sizeof(uint64_t), gda_provider_name(world, game.peer),
               elapsed / game.rounds);
    must(gda_finalize(world));
    return EXIT_SUCCESS;
}
