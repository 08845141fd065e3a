/* Transfers, signals, atomics and lists on buffers that the program allocated by itself. */
#include "buffers.h"

#include <pthread.h>

enum {
    LARGE = 270001, /* several of the hostile NIC's messages, or of a stream's work-groups */
    THREADS = 128,
    SLICE = 77,
    PIECES = 150,
    PITCH = 300,
    MANY = 1100, /* with their imports, more than a world's first table holds */
};

static void host_transfers_between(enum memory_kind local_kind, enum memory_kind remote_kind)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer source = make_buffer(world, local_kind, 3, LARGE, GDA_ACCESS_LOCAL_WRITE);
    struct buffer target = make_buffer(world, remote_kind, 5, LARGE, GDA_ACCESS_ALL);
    gda_mr_handle remote = import_from(target, job.right);
    gda_qp *qp = host_qp(world, job.right);
    uint8_t *image = zeros(LARGE);

    fill_buffer(source);
    REQUIRE_OK(gda_mr_write(qp, remote, 0, source.mr, LARGE - 1, 1, GDA_THREAD));
    REQUIRE_OK(gda_mr_write(qp, remote, 10, source.mr, 0, LARGE - 10, GDA_THREAD));
    REQUIRE_OK(gda_mr_write(qp, remote, LARGE, source.mr, LARGE, 0, GDA_THREAD));
    REQUIRE_OK(complete(qp));
    rocshmem_barrier_all();
    expect_bytes(image, 0, job.left, LARGE - 1, 1);
    expect_bytes(image, 10, job.left, 0, LARGE - 10);
    require_image(target, image);

    REQUIRE_OK(gda_mr_read(qp, source.mr, 7, remote, 10, LARGE - 10, GDA_THREAD));
    REQUIRE_OK(complete(qp));
    image = image_of(job.me, LARGE);
    expect_bytes(image, 7, job.me, 0, LARGE - 10);
    require_image(source, image);
    REQUIRE_OK(gda_mr_release(world, remote));
    free_buffer(target);
    free_buffer(source);
}

static void host_transfers(void)
{
    for (int kinds = 0; kinds < KINDS * KINDS; kinds++)
        host_transfers_between((enum memory_kind)(kinds / KINDS),
                               (enum memory_kind)(kinds % KINDS));
}

struct transfer_args {
    struct job job;
    gda_mr_handle source, echo, target;
    struct gda_mr_signal signal;
    const uint64_t *arrivals;
    const uint8_t *received;
    gda_scope scope;
    bool owned;
};

/* Each caller has two slices. It writes one, writes the other with a signal, and reads both back.
 */
GDA_KERNEL(transfer_slices, struct transfer_args, args)
{
    unsigned width = args.scope == GDA_THREAD ? 1
                     : args.scope == GDA_WAVE ? gda_wave_size()
                                              : gda_group_size();
    uint64_t at = gda_thread_id() / width * 2 * (uint64_t)SLICE, index;
    unsigned callers = gda_group_size() / width;
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    if (args.owned && gda_thread_id() == 0)
        CHECK_OK(gda_own_qp(qp));
    gda_sync_group();
    CHECK_OK(gda_mr_write(qp, args.target, at, args.source, at, SLICE, args.scope));
    CHECK_OK(gda_mr_write_signal(qp, args.target, at + SLICE, args.source, at + SLICE, SLICE,
                                 args.signal, args.scope));
    CHECK_OK(gda_mr_read(qp, args.echo, at, args.target, at, 2 * (size_t)SLICE, args.scope));
    gda_sync_group();
    if (gda_thread_id() == 0) {
        if (args.owned)
            CHECK_OK(gda_share_qp(qp));
        CHECK_OK(gda_qp_index(qp, &index));
        CHECK_OK(gda_poll_cq(qp, index));
        CHECK_OK(gda_wait_until(args.job.ctx, args.arrivals, 8, GDA_EQ, callers));
    }
    gda_sync_group();
    for (unsigned i = gda_thread_id(); i < callers * 2 * SLICE; i += gda_group_size())
        CHECK(args.received[i], pattern(args.job.left, i));
}

static void kernel_transfers_in(enum memory_kind kind, gda_scope scope, bool owned)
{
    gda_world *world = rocshmem_gda_world();
    size_t bytes = 2 * (size_t)SLICE * THREADS;
    struct buffer source = make_buffer(world, kind, 1, bytes, 0);
    struct buffer echo = make_buffer(world, kind, 2, bytes, GDA_ACCESS_LOCAL_WRITE);
    struct buffer target = make_buffer(world, kind, 7, bytes, GDA_ACCESS_ALL);
    struct buffer flag = make_buffer(world, kind, 0, 8, GDA_ACCESS_REMOTE_WRITE);
    struct transfer_args args = {job,
                                 source.mr,
                                 echo.mr,
                                 import_from(target, job.right),
                                 {import_from(flag, job.right), 0, 1, GDA_SIGNAL_ADD},
                                 (uint64_t *)flag.base,
                                 (uint8_t *)target.base,
                                 scope,
                                 owned};
    uint8_t *image = zeros(bytes);

    fill_buffer(source);
    run(&transfer_slices, 1, owned ? 32 : THREADS, &args);
    expect_bytes(image, 0, job.me, 0, read_word(flag.base) * 2 * SLICE);
    require_image(echo, image);
    REQUIRE_OK(gda_mr_release(world, args.target));
    REQUIRE_OK(gda_mr_release(world, args.signal.mr));
    free_buffer(flag);
    free_buffer(target);
    free_buffer(echo);
    free_buffer(source);
}

static void kernel_transfers(void)
{
    for (int scope = GDA_THREAD; scope <= GDA_GROUP; scope++)
        kernel_transfers_in(IN_DEVICE, (gda_scope)scope, false);
    kernel_transfers_in(IN_HEAP, GDA_THREAD, false);
    kernel_transfers_in(IN_DEVICE, GDA_THREAD, true);
}

struct count_args {
    struct job job;
    gda_mr_handle words;
    uint64_t *sum;
};

GDA_KERNEL(draw_tickets, struct count_args, args)
{
    uint64_t old;
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, 0, 0, &qp));
    CHECK_OK(gda_mr_fetch_add(qp, args.words, 0, 8, 1, &old));
    gda_fetch_add(args.sum, old);
    if (gda_thread_id() < 4)
        CHECK_OK(gda_mr_fetch_add(qp, args.words, 12, 4, 1, NULL));
}

static void host_atomics(gda_qp *qp, gda_mr_handle words, uint64_t at)
{
    struct gda_mr_signal set = {words, at, 0x500ff, GDA_SIGNAL_SET};
    uint64_t old;

    REQUIRE_OK(gda_mr_write_signal(qp, 0, 0, 0, 0, 0, set, GDA_THREAD));
    REQUIRE_OK(gda_quiet_qp(qp));
    REQUIRE_OK(gda_mr_masked_fetch_add(qp, words, at, 8, 0x101, 0x8080, &old));
    REQUIRE(old, 0x500ff);
    REQUIRE_OK(gda_mr_compare_swap(qp, words, at, 8, 1, 2, &old));
    REQUIRE(old, 0x50100);
    REQUIRE_OK(gda_mr_masked_compare_swap(qp, words, at, 4, 0x100, 0xffff, 0x77, 0xff, &old));
    REQUIRE_OK(gda_mr_compare_swap(qp, words, at, 4, 0x50177, 9, &old));
    REQUIRE_OK(gda_mr_fetch_add(qp, words, at, 8, 0, &old));
    REQUIRE(old, 9);
}

/* All PEs, the owner included, draw tickets from one word. No ticket may come twice. */
static void atomics(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer words =
        make_buffer(world, IN_DEVICE, 8, 16 + 8 * (size_t)job.n_pes, GDA_ACCESS_ALL);
    uint64_t tickets = (uint64_t)job.n_pes * THREADS, total = 0;
    struct count_args args = {job, import_from(words, 0), (uint64_t *)allocate(8)};

    run(&draw_tickets, 1, THREADS, &args);
    for (int pe = 0; pe < job.n_pes; pe++)
        total += rocshmem_uint64_g(args.sum, pe);
    REQUIRE(total, tickets * (tickets - 1) / 2);
    if (job.me == 0)
        REQUIRE(read_word(words.base + 8), (uint64_t)job.n_pes * 4 << 32);
    host_atomics(host_qp(world, 0), args.words, 16 + 8 * (uint64_t)job.me);
    REQUIRE_OK(gda_mr_release(world, args.words));
    rocshmem_free(args.sum);
    free_buffer(words);
}

struct list_args {
    struct job job;
    struct gda_list list;
    gda_scope scope;
};

GDA_KERNEL(post_list, struct list_args, args)
{
    uint64_t index;
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    CHECK_OK(gda_post_list(qp, &args.list, args.scope, &index));
    CHECK_OK(gda_poll_cq(qp, index));
}

enum poster {
    BY_THREAD,
    BY_WAVE,
    BY_GROUP,
    BY_HOST,
    BY_STREAM,
    POSTERS,
};

/* Only starts the list, so that the caller's wait for the signal tests its order. */
static void start_list(struct gda_list list, enum poster poster, struct gda_mr_piece *on_device)
{
    static const unsigned threads[] = {1, 32, THREADS + 8};
    gda_qp *qp = host_qp(rocshmem_gda_world(), job.right);
    struct list_args args = {job, list, poster < BY_HOST ? (gda_scope)poster : GDA_THREAD};

    REQUIRE_OK(gda_memcpy(on_device, list.pieces, list.count * sizeof(*on_device)));
    args.list.pieces = on_device;
    rocshmem_barrier_all();
    if (poster == BY_HOST)
        REQUIRE_OK(gda_post_list(qp, &list, GDA_THREAD, NULL));
    else if (poster == BY_STREAM)
        REQUIRE_OK(gda_post_list_on_stream(rocshmem_gda_world(), &args.list, NULL));
    else
        REQUIRE_OK(gda_launch(&post_list, gda_grid(1, threads[poster]), &args));
}

/* The last piece is large, the first is empty, and the others change places. */
static void scatter(struct gda_mr_piece *pieces, size_t count)
{
    for (size_t i = 0; i < count - 1; i++) {
        pieces[i].remote_offset = (count - 2 - i) * PITCH + i % 5;
        pieces[i].local_offset = i * PITCH + i % 3;
        pieces[i].bytes = i * 37 % (PITCH - 5);
    }
    pieces[count - 1].remote_offset = pieces[count - 1].local_offset = count * PITCH;
    pieces[count - 1].bytes = LARGE;
}

static void move_list(gda_opcode opcode, enum poster poster, size_t count)
{
    gda_world *world = rocshmem_gda_world();
    size_t bytes = count * PITCH + LARGE;
    bool reads = opcode == GDA_WR_READ;
    struct buffer local = make_buffer(world, IN_DEVICE, 1, bytes, GDA_ACCESS_LOCAL_WRITE);
    struct buffer remote = make_buffer(world, IN_DEVICE, 4, bytes,
                                       reads ? GDA_ACCESS_REMOTE_READ : GDA_ACCESS_REMOTE_WRITE);
    struct buffer flag = make_buffer(world, IN_DEVICE, 0, 16, GDA_ACCESS_REMOTE_WRITE);
    struct gda_mr_piece pieces[PIECES], *on_device;
    struct gda_list list = {opcode,   import_from(remote, job.right),
                            local.mr, pieces,
                            count,    {import_from(flag, job.right), 8, 5, GDA_SIGNAL_ADD}};
    uint8_t *image = zeros(bytes);

    scatter(pieces, count);
    fill_buffer(reads ? remote : local);
    REQUIRE_OK(gda_device_malloc(sizeof(pieces), (void **)&on_device));
    start_list(list, poster, on_device);
    REQUIRE_OK(gda_wait_until(job.ctx, flag.base + 8, 8, GDA_NE, 0));
    /* After the signal a write has arrived, and a read no longer needs its source. */
    if (reads)
        REQUIRE_OK(gda_memset(remote.base, 0, bytes));
    for (size_t i = 0; i < count; i++)
        expect_bytes(image, reads ? pieces[i].local_offset : pieces[i].remote_offset,
                     reads ? job.right : job.left,
                     reads ? pieces[i].remote_offset : pieces[i].local_offset, pieces[i].bytes);
    if (!reads)
        require_image(remote, image);
    await_kernels();
    REQUIRE_OK(complete(host_qp(world, job.right)));
    if (reads)
        require_image(local, image);
    rocshmem_barrier_all();
    REQUIRE(read_word(flag.base + 8), 5);

    REQUIRE_OK(gda_device_free(on_device));
    REQUIRE_OK(gda_mr_release(world, list.remote));
    REQUIRE_OK(gda_mr_release(world, list.signal.mr));
    free_buffer(flag);
    free_buffer(remote);
    free_buffer(local);
}

static void lists(void)
{
    for (int poster = 0; poster < POSTERS; poster++) {
        move_list(GDA_WR_WRITE, (enum poster)poster, PIECES);
        move_list(GDA_WR_READ, (enum poster)poster, PIECES);
        move_list(GDA_WR_WRITE, (enum poster)poster, 2);
    }
}

struct many_args {
    struct job job;
    const gda_mr_handle *handles; /* the local ones, then the remote ones */
};

GDA_KERNEL(write_to_many, struct many_args, args)
{
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    for (unsigned i = gda_thread_id(); i < MANY; i += gda_group_size())
        CHECK_OK(gda_mr_write(qp, args.handles[MANY + i], 12, args.handles[MANY - 1 - i], 0, 12,
                              GDA_THREAD));
}

/* Each region has keys of its own, so a wrong record fails on a simulated NIC. */
static void many_regions(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer whole = make_buffer(world, IN_DEVICE, 0, 24 * (size_t)MANY, 0);
    struct descriptor *descriptors = (struct descriptor *)zeros(MANY * sizeof(*descriptors));
    uint8_t *image = image_of(job.me, whole.bytes);
    static gda_mr_handle handles[2 * MANY];
    struct many_args args = {job, (gda_mr_handle *)allocate(sizeof(handles))};

    fill_buffer(whole);
    for (size_t i = 0; i < MANY; i++)
        REQUIRE_OK(gda_mr_register(world, whole.base + 24 * i, 24, GDA_ACCESS_ALL, &handles[i]));
    fetch_descriptors(world, handles, MANY, job.right, descriptors);
    for (size_t i = 0; i < MANY; i++) {
        REQUIRE_OK(
            gda_mr_import(world, descriptors[i].data, GDA_MAX_DESCRIPTOR, &handles[MANY + i]));
        expect_bytes(image, 24 * i + 12, job.left, 24 * (MANY - 1 - i), 12);
    }
    REQUIRE_OK(gda_memcpy((void *)args.handles, handles, sizeof(handles)));
    run(&write_to_many, 1, THREADS, &args);
    require_image(whole, image);
    for (size_t i = 2 * (size_t)MANY; i--;)
        REQUIRE_OK(gda_mr_release(world, handles[i]));
    rocshmem_free((void *)args.handles);
    free(descriptors);
    free_buffer(whole);
}

/* Registers a word, imports it from this same PE, adds to it and releases it, many times over. */
static void *churn(void *argument)
{
    gda_world *world = rocshmem_gda_world();
    gda_qp *qp = host_qp(world, job.me);

    for (uint64_t round = 0, old; round < 50; round++) {
        struct descriptor descriptor;
        gda_mr_handle own, imported;

        REQUIRE_OK(gda_mr_register(world, argument, 8, GDA_ACCESS_ALL, &own));
        REQUIRE_OK(
            gda_mr_export(world, own, descriptor.data, GDA_MAX_DESCRIPTOR, &descriptor.bytes));
        REQUIRE_OK(gda_mr_import(world, descriptor.data, descriptor.bytes, &imported));
        REQUIRE_OK(gda_mr_fetch_add(qp, imported, 0, 8, 1, &old));
        REQUIRE(old, round);
        REQUIRE_OK(gda_mr_release(world, imported));
        REQUIRE_OK(gda_mr_release(world, own));
    }
    return NULL;
}

static void host_threads(void)
{
    uint64_t words[3] = {0};
    pthread_t threads[3];

    for (int i = 0; i < 3; i++)
        REQUIRE(pthread_create(&threads[i], NULL, churn, &words[i]), 0);
    for (int i = 0; i < 3; i++)
        REQUIRE(pthread_join(threads[i], NULL), 0);
}

struct reach_args {
    struct job job;
    gda_mr_handle local, remote;
    gda_status expected;
};

GDA_KERNEL(write_host_memory, struct reach_args, args)
{
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    CHECK(gda_mr_write(qp, args.remote, 0, args.local, 0, SLICE, GDA_GROUP), args.expected);
}

/* A GPU cannot load or store pageable memory, so its kernels need a network to reach it. */
static void kernels_and_host_memory(void)
{
    gda_world *world = rocshmem_gda_world();
    bool refused = strcmp(gda_device_name(), "cpu") != 0 && has_only_ipc();

    for (int host_is_source = 0; host_is_source < 2; host_is_source++) {
        struct buffer source =
            make_buffer(world, host_is_source ? IN_HOST : IN_DEVICE, 1, SLICE, 0);
        struct buffer target =
            make_buffer(world, host_is_source ? IN_DEVICE : IN_HOST, 2, SLICE, GDA_ACCESS_ALL);
        struct reach_args args = {job, source.mr, import_from(target, job.right),
                                  refused ? GDA_ERR_UNSUPPORTED : GDA_OK};

        fill_buffer(source);
        run(&write_host_memory, 1, THREADS, &args);
        require_image(target, refused ? zeros(SLICE) : image_of(job.left, SLICE));
        REQUIRE_OK(gda_mr_release(world, args.remote));
        free_buffer(target);
        free_buffer(source);
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(host_transfers),
                                             CASE(kernel_transfers),
                                             CASE(atomics),
                                             CASE(lists),
                                             CASE(many_regions),
                                             CASE(host_threads),
                                             CASE(kernels_and_host_memory)};

    return RUN_CASES(cases);
}
