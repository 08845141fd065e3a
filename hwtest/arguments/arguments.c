/* Bad arguments with errors returned: each is refused with its own message, and changes nothing. */
#include "../suite/harness.h"

#include <limits.h>

#define WORLD ROCSHMEM_TEAM_WORLD
#define CTX ROCSHMEM_CTX_DEFAULT

static void require_message(const char *part, unsigned line)
{
    char message[1024];

    gda_world_error(rocshmem_gda_world(), message, sizeof(message));
    require(strstr(message, part) != NULL, true, part, line);
}

/* A different refusal comes first, so that an earlier message cannot pass for the call's. */
#define REFUSED(call, part)                                                                        \
    do {                                                                                           \
        rocshmem_long_p(NULL, 0, -7);                                                              \
        call;                                                                                      \
        require_message(part, __LINE__);                                                           \
    } while (0)

struct stray {
    struct job job;
    long *word;
    rocshmem_team_t team;
};

GDA_KERNEL(write_below_the_heap, struct stray, args)
{
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    for (ptrdiff_t below = 1; below < 1 << 22; below += below / 2 + 1) {
        CHECK(gda_write(qp, args.word - below, args.word, 16, GDA_THREAD),
              GDA_ERR_BAD_REMOTE_ADDRESS);
        CHECK(gda_atomic_add(qp, args.word - below, 8, 1), GDA_ERR_BAD_REMOTE_ADDRESS);
    }
    rocshmem_long_p(args.word - 1, 1, args.job.right);
}

/* The heap's first block has the library's control areas below it. */
static void negative_indices(void)
{
    struct stray args = {job, allocate(16), WORLD};

    for (ptrdiff_t below = 1; below < 1 << 22; below += below / 2 + 1) {
        REFUSED(rocshmem_long_p(args.word - below, 1, job.right), "not all symmetric");
        REFUSED(rocshmem_long_get(args.word, args.word - below, 2, job.right), "not all symmetric");
        REQUIRE(rocshmem_ptr(args.word - below, job.right), NULL);
    }
    REFUSED(run(&write_below_the_heap, 1, 1, &args), "put in a kernel");
    rocshmem_free(args.word);
}

static void counts_that_wrap(void)
{
    const size_t wraps = ((size_t)1 << 61) + 1;
    size_t *counts = calloc(2 * (size_t)job.n_pes, sizeof(*counts)), *offsets = counts + job.n_pes;
    long *to = allocate(64), from[2] = {7, 8};
    uint64_t *signal = (uint64_t *)to + 1;

    REFUSED(rocshmem_long_put(to, from, wraps, job.right), "bytes wraps");
    REFUSED(rocshmem_long_get_nbi(from, to, wraps, job.right), "bytes wraps");
    REFUSED(rocshmem_int_put((int *)to, (int *)from, (size_t)1 << 62, job.right), "bytes wraps");
    REFUSED(rocshmem_long_put_signal(to, from, wraps, signal, 1, ROCSHMEM_SIGNAL_SET, job.right),
            "bytes wraps");
    REFUSED(rocshmem_long_wait_until_any(to, wraps, NULL, ROCSHMEM_CMP_EQ, 1), "more words");
    REFUSED(rocshmem_long_wait_until_all(to, INT_MAX, NULL, ROCSHMEM_CMP_EQ, 0), "more words");
    REFUSED(rocshmem_ctx_long_sum_reduce(CTX, WORLD, to, to, INT_MAX), "too large");
    REFUSED(rocshmem_ctx_long_sum_reduce(CTX, WORLD, from, from, INT_MAX), "too large");

    counts[job.me] = wraps;
    REFUSED(rocshmem_long_alltoallv_wg(WORLD, to, counts, offsets, from, counts, offsets),
            "too large");
    counts[job.me] = 1;
    offsets[job.me] = wraps - 1;
    REFUSED(rocshmem_long_alltoallv_wg(WORLD, to, counts, offsets, from, counts, offsets),
            "too large");

    rocshmem_barrier_all();
    REQUIRE(read_word(to) | read_word(signal), 0);
    REQUIRE(from[0], 7);
    rocshmem_free(to);
    free(counts);
}

static void null_pointers(void)
{
    long *word = allocate(64);
    struct gda_send_wr wr = {.opcode = GDA_WR_WRITE_INLINE, .remote = word, .bytes = 8};
    struct gda_reservation reservation;
    gda_qp *qp;

    REFUSED(rocshmem_long_put(word, NULL, 4, job.right), "the source is a null");
    REFUSED(rocshmem_long_get(NULL, word, 4, job.right), "the destination is a null");
    REFUSED(rocshmem_putmem_signal(word, NULL, 8, (uint64_t *)word, 1, ROCSHMEM_SIGNAL_SET, 0),
            "the source is a null");
    REFUSED(rocshmem_long_wait_until(NULL, ROCSHMEM_CMP_EQ, 1), "the word to wait on");
    REFUSED(rocshmem_long_wait_until_any(NULL, 2, NULL, ROCSHMEM_CMP_EQ, 1), "the word to wait on");
    REFUSED(REQUIRE(rocshmem_ctx_create(0, NULL) != 0, true), "the new context");
    REFUSED(rocshmem_wg_team_create_ctx(WORLD, 0, NULL), "the new context");
    REFUSED(gda_ctx_create(job.ctx, NULL), "the new context");
    REFUSED(gda_get_qp(job.ctx, 0, 0, NULL), "the place for the queue");

    REQUIRE_OK(gda_get_qp(job.ctx, job.right, 0, &qp));
    REFUSED(gda_write(qp, word, NULL, 8, GDA_THREAD), "the source is a null");
    REFUSED(gda_read(qp, NULL, word, 8, GDA_THREAD), "the destination is a null");
    REFUSED(gda_write_signal(qp, word, NULL, 8, (uint64_t *)word, 1, GDA_SIGNAL_SET, GDA_THREAD),
            "the source is a null");
    REFUSED(gda_post_send(qp, NULL, NULL), "the request");
    REFUSED(gda_post_send(qp, &wr, NULL), "its local buffer");
    REFUSED(gda_reserve(qp, 1, NULL), "the reservation");
    REQUIRE_OK(gda_write(qp, word, NULL, 0, GDA_THREAD));

    /* Using the null QP of a failed gda_get_qp leaves the message of that. */
    REFUSED(gda_get_qp(job.ctx, 0, 1000, &qp), "gda_get_qp on the host: there is no queue 1000");
    REQUIRE(gda_write(qp, word, word, 8, GDA_THREAD), GDA_ERR_BAD_QUEUE);
    REQUIRE(gda_atomic_add(qp, word, 8, 1), GDA_ERR_BAD_QUEUE);
    REQUIRE(gda_reserve(qp, 1, &reservation), GDA_ERR_BAD_QUEUE);
    REQUIRE(gda_ring_sq_db(&reservation, NULL), GDA_ERR_INVALID);
    REQUIRE(gda_quiet_qp(qp), GDA_ERR_BAD_QUEUE);
    require_message("there is no queue 1000", __LINE__);

    rocshmem_barrier_all();
    REQUIRE(read_word(word), 0);
    rocshmem_free(word);
}

GDA_KERNEL(reduce_on_destroyed_team, struct stray, args)
{
    CHECK(rocshmem_ctx_long_sum_reduce(CTX, args.team, args.word, args.word, 1) != 0, true);
}

static void destroyed_teams(void)
{
    struct stray args = {job, allocate(8), NULL};
    long one = 1, sum = 0;
    rocshmem_team_t next;
    rocshmem_ctx_t ctx;

    REQUIRE_OK(rocshmem_team_split_strided(WORLD, 0, 1, job.n_pes, NULL, 0, &args.team));
    rocshmem_team_destroy(args.team);
    REFUSED(rocshmem_ctx_long_sum_reduce(CTX, args.team, &sum, &one, 1), "invalid or destroyed");
    REFUSED(run(&reduce_on_destroyed_team, 1, 1, &args), "in a kernel: the team is invalid");
    REQUIRE(rocshmem_team_n_pes(args.team), -1);
    REQUIRE(rocshmem_team_my_pe(args.team), -1);
    REQUIRE(rocshmem_team_translate_pe(WORLD, 0, args.team), -1);
    REQUIRE(rocshmem_wg_team_create_ctx(args.team, 0, &ctx) != 0, true);

    /* The next team gets the same slot. */
    REQUIRE_OK(rocshmem_team_split_strided(WORLD, job.n_pes - 1, -1, job.n_pes, NULL, 0, &next));
    REFUSED(rocshmem_ctx_sync_wg(CTX, args.team), "invalid or destroyed");
    REQUIRE_OK(rocshmem_ctx_long_sum_reduce(CTX, next, &sum, &one, 1));
    REQUIRE(sum, job.n_pes);
    rocshmem_team_destroy(next);
    rocshmem_free(args.word);
}

static void require_error(gda_status status, const char *part, unsigned line)
{
    require(status, GDA_ERR_INVALID, part, line);
    require(strstr(gda_last_error(), part) != NULL, true, part, line);
}

#define INVALID(call, part) require_error(call, part, __LINE__)

static void null_pointers_on_the_host(void)
{
    gda_world *world = rocshmem_gda_world();
    char byte;

    INVALID(gda_malloc(world, 8, NULL), "`block`");
    INVALID(gda_stream_create(NULL), "`stream`");
    INVALID(gda_device_malloc(8, NULL), "`block`");
    INVALID(gda_event_create(NULL), "`event`");
    INVALID(gda_device_count(NULL), "`count`");
    INVALID(gda_memcpy(&byte, NULL, 1), "`from`");
    INVALID(gda_memset(NULL, 0, 1), "`to`");
    INVALID(gda_memcpy_async(&byte, NULL, 1, NULL), "`from`");
    REQUIRE_OK(gda_memcpy(NULL, NULL, 0));
}

static void destroyed_streams_and_events(void)
{
    gda_stream stream;
    gda_event event, live;
    float milliseconds;
    char byte = 0;

    REQUIRE_OK(gda_stream_create(&stream));
    REQUIRE_OK(gda_event_create(&event));
    REQUIRE_OK(gda_event_create(&live));
    REQUIRE_OK(gda_stream_destroy(stream));
    REQUIRE_OK(gda_event_destroy(event));

    INVALID(gda_stream_destroy(stream), "the stream");
    INVALID(gda_event_destroy(event), "the event");
    INVALID(gda_stream_query(stream), "the stream");
    INVALID(gda_event_synchronize(event), "the event");
    INVALID(gda_event_query(event), "the event");
    INVALID(gda_stream_is_capturing(NULL, NULL), "is_capturing");
    INVALID(gda_stream_synchronize(stream), "the stream");
    INVALID(gda_event_record(event, NULL), "the event");
    INVALID(gda_event_record(live, stream), "the stream");
    INVALID(gda_stream_wait_event(NULL, event), "the event");
    INVALID(gda_memset_async(&byte, 1, 1, stream), "the stream");
    INVALID(gda_event_elapsed_ms(live, event, &milliseconds), "the event");
    REQUIRE_OK(gda_event_destroy(live));
}

/* Inits under a new id that PE `first` makes, for `count` PEs from there. */
static int init_again(int first, int count, int rank)
{
    rocshmem_uniqueid_t *shared = allocate(sizeof(*shared)), id;
    rocshmem_init_attr_t attr;

    if (job.me == first)
        REQUIRE_OK(rocshmem_get_uniqueid(shared));
    rocshmem_barrier_all();
    rocshmem_getmem(&id, shared, sizeof(id), first);
    rocshmem_free(shared);
    REQUIRE_OK(rocshmem_set_attr_uniqueid_args(rank, count, &id, &attr));
    return rocshmem_init_attr(ROCSHMEM_INIT_WITH_UNIQUEID, &attr);
}

static void second_inits(void)
{
    INVALID(init_again(job.me, 1, 0) ? GDA_ERR_INVALID : GDA_OK, "already running");
    /* Only PEs 1 and 2 change places, but PE 0 must fail too. */
    REQUIRE(init_again(0, job.n_pes, job.me == 1 ? 2 : job.me == 2 ? 1 : job.me), ROCSHMEM_ERROR);
    REQUIRE_OK(init_again(0, job.n_pes, job.me));
    rocshmem_finalize();
    REQUIRE(rocshmem_gda_world() != NULL, true);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(negative_indices), CASE(counts_that_wrap),          CASE(null_pointers),
        CASE(destroyed_teams),  CASE(null_pointers_on_the_host), CASE(destroyed_streams_and_events),
        CASE(second_inits),
    };

    setenv("ROCSHMEM_ON_ERROR", "return", 1);
    return RUN_CASES(cases);
}
