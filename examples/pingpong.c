/* Ping-pong on the raw verbs: a thread writes the WQEs, rings the doorbell and polls. */
#include "example.h"

#include <gdashmem/verbs.h>

/* In symmetric memory. */
struct state {
    uint64_t arrived; /* the last round whose message has arrived */
    uint64_t wrong;
    gda_status status;
};

struct pingpong {
    gda_ctx *ctx;
    struct state *state;
    uint64_t *out, *in; /* `words` each */
    unsigned words, rounds;
    int peer;
};

GDA_FN uint64_t word_for(int sender, uint64_t round, unsigned i)
{
    return (uint64_t)sender << 48 | round << 24 | i;
}

/* The message and its flag take one reservation and one doorbell. A queue keeps them in order. */
GDA_FN gda_status send_round(const struct pingpong *args, gda_qp *qp, uint64_t round,
                             uint64_t *index)
{
    struct gda_send_wr message = GDA_ZERO, flag = GDA_ZERO;
    struct gda_reservation slots;
    gda_status status, rung;

    for (unsigned i = 0; i < args->words; i++)
        args->out[i] = word_for(gda_my_pe(args->ctx), round, i);
    message.opcode = GDA_WR_WRITE;
    message.remote = args->in;
    message.local = args->out;
    message.bytes = args->words * sizeof(uint64_t);
    flag.opcode = GDA_WR_WRITE_INLINE;
    flag.remote = &args->state->arrived;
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

GDA_FN gda_status receive_round(const struct pingpong *args, uint64_t round)
{
    gda_status status =
        gda_wait_until(args->ctx, &args->state->arrived, sizeof(round), GDA_GE, round);

    for (unsigned i = 0; status == GDA_OK && i < args->words; i++)
        args->state->wrong += args->in[i] != word_for(args->peer, round, i);
    return status;
}

GDA_KERNEL(ping_pong, struct pingpong, args)
{
    unsigned my_turn = gda_my_pe(args.ctx) > args.peer;
    uint64_t index = 0;
    gda_qp *qp;
    gda_status status = gda_get_qp(args.ctx, args.peer, 0, &qp);

    for (unsigned turn = 0; turn < 2 * args.rounds && status == GDA_OK; turn++) {
        if (turn % 2 != my_turn) {
            status = receive_round(&args, turn / 2 + 1);
            continue;
        }
        /* The previous message must complete before its source is overwritten. */
        status = turn < 2 ? GDA_OK : gda_poll_cq(qp, index);
        if (status == GDA_OK)
            status = send_round(&args, qp, turn / 2 + 1, &index);
    }
    args.state->status = status == GDA_OK ? gda_poll_cq(qp, index) : status;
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
    struct pingpong args = {NULL, NULL, NULL, NULL, 1, 1000, 0};
    const struct example_option options[] = {
        {"words", &args.words}, {"rounds", &args.rounds}, {NULL, NULL}};
    char message[512] = "pingpong: a verb failed";
    struct state state;
    gda_world *world;
    gda_event timer;
    double elapsed;
    int me;

    read_options(argc, argv, options);
    choose_device();
    must(gda_init(NULL, &world));
    args.ctx = gda_world_ctx(world);
    args.state = (struct state *)allocate(world, sizeof(state));
    args.out = (uint64_t *)allocate(world, args.words * sizeof(uint64_t));
    args.in = (uint64_t *)allocate(world, args.words * sizeof(uint64_t));
    me = gda_my_pe(args.ctx);
    args.peer = (me ^ 1) < gda_n_pes(args.ctx) ? me ^ 1 : me; /* an unpaired PE sends to itself */

    must(gda_barrier(args.ctx, GDA_THREAD));
    timer = start_timer();
    must(gda_launch(&ping_pong, gda_grid(1, 1), &args));
    elapsed = microseconds_since(timer);

    must(gda_memcpy(&state, args.state, sizeof(state)));
    if (state.status != GDA_OK)
        gda_world_error(world, message, sizeof(message));
    require(state.status == GDA_OK, message);
    require(state.wrong == 0 && state.arrived == args.rounds, "pingpong: a message is wrong");
    must(gda_barrier(args.ctx, GDA_THREAD));
    if (me == 0)
        printf("pingpong: %zu bytes over %s: correct, %.2f us a round trip\n",
               args.words * sizeof(uint64_t), gda_provider_name(world, args.peer),
               elapsed / args.rounds);
    must(gda_finalize(world));
    return EXIT_SUCCESS;
}
