/* Queues that one wave, one thread or one work-group owns. */
#include "traffic.h"

/* Ownership changes at unaligned slots, on both even and odd passes through the ring. */
GDA_KERNEL(own_and_share, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    const size_t owned = 45, shared = 83;

    for (size_t first = 0; first < WORDS; first += owned + shared) {
        size_t word = first + owned + gda_thread_id();

        if (gda_wave_id() == 1) {
            if (gda_lane_id() == 0)
                CHECK_OK(gda_own_qp(qp));
            for (size_t i = 0; i < owned; i += 9) {
                gda_sync_wave();
                if (gda_lane_id() == i / 9)
                    CHECK_OK(
                        gda_write(qp, &args.to[first + i], &args.from[first + i], 8, GDA_THREAD));
                gda_sync_wave();
                CHECK_OK(gda_write(qp, &args.to[first + i + 1], &args.from[first + i + 1], 64,
                                   GDA_WAVE));
            }
            if (gda_lane_id() == 0)
                CHECK_OK(gda_share_qp(qp));
        }
        gda_sync_group();
        if (gda_thread_id() < shared)
            CHECK_OK(gda_write(qp, &args.to[word], &args.from[word], 8, GDA_THREAD));
        gda_sync_group();
    }
}

static void queues_change_hands(void)
{
    struct traffic args = begin();

    run(&own_and_share, 1, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* How the lanes of a wave send three words each. */
enum way {
    WRITE,
    WRITE_OR_STAGE,
    WRITE_AND_SIGNAL,
    POST_ALIKE,
    POST_APART,
    STEP_BY_STEP,
    WAYS,
};

GDA_FN struct gda_send_wr request_for(struct traffic args, size_t word, unsigned kind)
{
    if (kind == 0)
        return masked_set(&args.to[word], args.from[word]);
    return request(kind == 1 ? GDA_WR_WRITE : GDA_WR_WRITE_INLINE, &args.to[word], &args.from[word],
                   8);
}

GDA_FN void post_word(struct traffic args, gda_qp *qp, size_t word, unsigned kind, enum way way)
{
    struct gda_send_wr wr = request_for(args, word, kind);
    struct gda_reservation reservation;
    uint64_t index;

    if (way != STEP_BY_STEP) {
        CHECK_OK(gda_post_send(qp, &wr, &index));
    } else if (CHECK_OK(gda_reserve(qp, 1, &reservation))) {
        CHECK_OK(gda_fill_wqe(&reservation, &wr));
        CHECK_OK(gda_ring_sq_db(&reservation, &index));
    }
}

GDA_FN void send_three(struct traffic args, gda_qp *qp, size_t word, enum way way)
{
    uint64_t unregistered[3] = {args.from[word], args.from[word + 1], args.from[word + 2]};
    bool staged = way == WRITE_OR_STAGE && gda_lane_id() % 3 == 0;

    if (way == WRITE_AND_SIGNAL) {
        CHECK_OK(gda_write_signal(qp, &args.to[word], &args.from[word], 16, &args.to[word + 2],
                                  args.from[word + 2], GDA_SIGNAL_SET, GDA_THREAD));
    } else if (way < POST_ALIKE) {
        CHECK_OK(gda_write(qp, &args.to[word], staged ? unregistered : &args.from[word], 24,
                           GDA_THREAD));
    } else {
        GDA_ROLLED
        for (unsigned i = 0; i < 3; i++)
            post_word(args, qp, word + i,
                      way == STEP_BY_STEP ? 1
                      : way == POST_APART ? (gda_lane_id() + i) % 3
                                          : i,
                      way);
    }
}

/* One lane changes the owner, while no other posts. */
GDA_FN void own_as_wave(struct traffic args, gda_qp *qp)
{
    if (gda_lane_id() == 0)
        CHECK_OK(gda_own_qp(qp));
    gda_sync_wave();
}

GDA_FN void share_as_wave(struct traffic args, gda_qp *qp)
{
    gda_sync_wave();
    if (gda_lane_id() == 0)
        CHECK_OK(gda_share_qp(qp));
}

GDA_KERNEL(post_together, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    unsigned lane = gda_lane_id(), lanes = gda_wave_size();

    if (gda_wave_id() != 0)
        return;
    own_as_wave(args, qp);
    for (size_t round = 0; round < THREADS / lanes; round++) {
        size_t word = 3 * (round * lanes + lane);

        send_three(args, qp, word, (enum way)(round % WAYS));
        CHECK_OK(gda_fence(args.job.ctx));
        CHECK_OK(gda_read(qp, &args.flags[lane], &args.to[word + 2], 8, GDA_THREAD));
        CHECK_OK(gda_quiet_qp(qp));
        CHECK(args.flags[lane], args.from[word + 2]);
        gda_sync_wave();
    }
    share_as_wave(args, qp);
}

static void lanes_post_together_alike_or_not(void)
{
    struct traffic args = begin();

    run(&post_together, 1, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* The lanes post from divergent branches, so their calls may overlap in any way. */
GDA_KERNEL(post_in_parts, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);
    unsigned lane = gda_lane_id();

    if (gda_wave_id() != 0)
        return;
    own_as_wave(args, qp);
    for (size_t word = lane; word < WORDS; word += gda_wave_size()) {
        size_t part = lane % (word / gda_wave_size() % 4 + 1);

        if (lane == word / gda_wave_size() % 64)
            CHECK_OK(gda_write(qp, &args.to[word], &args.from[word], 8, GDA_THREAD));
        else if (part == 1)
            post_word(args, qp, word, 1, STEP_BY_STEP);
        else
            post_word(args, qp, word, 2, POST_ALIKE);
    }
    share_as_wave(args, qp);
}

static void a_wave_posts_in_parts(void)
{
    struct traffic args = begin();

    run(&post_in_parts, 1, GROUP_SIZE, &args);
    end(args, left_pe);
}

GDA_KERNEL(post_alone, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    if (gda_thread_id() != 5)
        return;
    CHECK_OK(gda_own_qp_for_thread(qp));
    for (size_t word = 0; word < WORDS; word += 3)
        send_three(args, qp, word, (enum way)(word / 3 % WAYS));
    CHECK_OK(gda_share_qp(qp));
}

static void a_thread_owns_a_queue(void)
{
    struct traffic args = begin();

    run(&post_alone, 1, GROUP_SIZE, &args);
    end(args, left_pe);
}

/* Odd lanes of the first wave own a queue each, while there are any. The wave owns queue 0. */
GDA_KERNEL(post_side_by_side, struct traffic, args)
{
    unsigned lane = gda_lane_id(), index = lane % 2 ? lane / 2 + 1 : 0;
    bool posts = gda_wave_id() == 0, alone = posts && index && index < gda_qp_count(args.job.ctx);
    gda_qp *qp = queue_to(args, args.job.right, alone ? index : 0);

    if (alone)
        CHECK_OK(gda_own_qp_for_thread(qp));
    if (posts)
        own_as_wave(args, qp);
    for (size_t round = 0; round < THREADS / gda_wave_size(); round++) {
        if (posts)
            send_three(args, qp, 3 * (round * gda_wave_size() + lane),
                       (enum way)(round % STEP_BY_STEP));
        gda_sync_group(); /* gda_sync_wave would hide a wait for the wrong lanes */
    }
    if (posts)
        share_as_wave(args, qp);
    if (alone)
        CHECK_OK(gda_share_qp(qp));
}

static void owners_of_both_kinds_make_one_call(void)
{
    struct traffic args = begin();

    run(&post_side_by_side, 1, GROUP_SIZE, &args);
    end(args, left_pe);
}

GDA_KERNEL(post_as_short_wave, struct traffic, args)
{
    gda_qp *qp = queue_to(args, args.job.right, 0);

    own_as_wave(args, qp);
    for (size_t round = 0; round < THREADS / gda_group_size(); round++) {
        send_three(args, qp, 3 * (round * gda_group_size() + gda_lane_id()),
                   (enum way)(round % WAYS));
        gda_sync_wave();
    }
    share_as_wave(args, qp);
}

static void a_short_wave_owns_a_queue(void)
{
    for (unsigned lanes = 1; lanes <= 16; lanes *= 16) {
        struct traffic args = begin();

        run(&post_as_short_wave, 1, lanes, &args);
        end(args, left_pe);
    }
}

/*
 * Each group with a queue of its own also sends the words of those without. Its waves post in all
 * ways at once, and then read their words back, behind the other waves' writes.
 */
GDA_KERNEL(post_as_groups, struct traffic, args)
{
    unsigned queues = gda_qp_count(args.job.ctx), owners = queues < GROUPS ? queues : GROUPS;
    gda_qp *qp = queue_to(args, args.job.right, gda_group_id());

    if (gda_group_id() >= owners)
        return;
    if (gda_thread_id() == 0)
        CHECK_OK(gda_own_qp_for_group(qp));
    gda_sync_group();
    for (size_t group = gda_group_id(); group < GROUPS; group += owners) {
        size_t thread = group * GROUP_SIZE + gda_thread_id();

        send_three(args, qp, 3 * thread, (enum way)(thread / gda_wave_size() % WAYS));
        CHECK_OK(gda_fence(args.job.ctx));
        CHECK_OK(gda_read(qp, &args.flags[thread], &args.to[3 * thread + 2], 8, GDA_THREAD));
        CHECK_OK(gda_quiet_qp(qp));
        CHECK(args.flags[thread], args.from[3 * thread + 2]);
    }
    gda_sync_group();
    if (gda_thread_id() == 0)
        CHECK_OK(gda_share_qp(qp));
}

static void groups_own_a_queue_each(void)
{
    for (int run_number = 0; run_number < 3; run_number++) {
        struct traffic args = begin();

        run(&post_as_groups, GROUPS, GROUP_SIZE, &args);
        end(args, left_pe);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(queues_change_hands),
        CASE(lanes_post_together_alike_or_not),
        CASE(a_wave_posts_in_parts),
        CASE(a_thread_owns_a_queue),
        CASE(owners_of_both_kinds_make_one_call),
        CASE(a_short_wave_owns_a_queue),
        CASE(groups_own_a_queue_each),
    };

    return RUN_CASES(cases);
}
