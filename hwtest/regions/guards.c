/* What regions refuse, and that a refused request touches nothing. */
#include "buffers.h"

#include <gdashmem/bindings.h>
#include <gdashmem/internal/base/mr_layout.h>
#include <gdashmem/streams.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BYTES = 1000,
    PIECES = 256, /* the last ends a batch of a wave's check */
};

/* A world of its own, since a NIC's refusal breaks a queue, and a world keeps only one message. */
struct scene {
    gda_world *world;
    struct buffer local, target;
    gda_mr_handle remote;
    gda_qp *qp;
};

static gda_world *open_world(void)
{
    struct gda_world_options options = GDA_ZERO;
    gda_world *world;

    options.heap_size = GDA_NO_HEAP;
    options.qp_count = 1;
    options.qp_depth = 64;
    options.buffer_count = 4;
    REQUIRE_OK(gda_init_with_options(NULL, &options, sizeof(options), &world));
    return world;
}

static struct scene open_scene(unsigned local_access, unsigned remote_access)
{
    struct scene scene;

    scene.world = open_world();
    scene.local = make_buffer(scene.world, IN_DEVICE, 0, BYTES, local_access);
    scene.target = make_buffer(scene.world, IN_DEVICE, 0, BYTES, remote_access);
    scene.qp = host_qp(scene.world, job.right);
    fill_buffer(scene.local);
    scene.remote = import_from(scene.target, job.right);
    return scene;
}

/* Neither buffer may have changed. The import is left to finalize. */
static void close_scene(struct scene scene, const char *message_part)
{
    char message[1024];

    gda_world_error(scene.world, message, sizeof(message));
    if (!strstr(message, message_part))
        require(false, true, message, __LINE__);
    rocshmem_barrier_all();
    require_image(scene.local, image_of(job.me, BYTES));
    require_image(scene.target, zeros(BYTES));
    free_buffer(scene.target);
    free_buffer(scene.local);
    gda_finalize(scene.world);
}

static bool is_mapped(const struct scene *scene)
{
    return strcmp(gda_provider_name(scene->world, job.right), "ipc") == 0;
}

/* Two PEs share one pair of QPs, so the first refusal may leave the other's request unanswered. */
static const char *remote_refusal(void)
{
    return job.n_pes == 2 ? "" : "refused";
}

#define REQUIRE_ERROR(call, status, part)                                                          \
    (REQUIRE(call, status), REQUIRE(strstr(gda_last_error(), part) != NULL, true))

static void bad_registrations(void)
{
    gda_world *world = rocshmem_gda_world();
    char *pages = (char *)mmap(NULL, 1 << 17, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct descriptor descriptor;
    struct gda_mr_info info;
    gda_mr_handle mr = 1;

    munmap(pages + (1 << 16), 1 << 16);
    REQUIRE_ERROR(gda_mr_register(world, pages, (1 << 16) + 1, 0, &mr), GDA_ERR_BAD_LOCAL_ADDRESS,
                  "not all allocated");
    REQUIRE(mr, 0);
    REQUIRE(gda_mr_register(world, NULL, 8, 0, &mr), GDA_ERR_INVALID);
    REQUIRE(gda_mr_register(world, pages, 0, 0, &mr), GDA_ERR_INVALID);
    REQUIRE(gda_mr_register(world, pages, SIZE_MAX, 0, &mr), GDA_ERR_INVALID);
    REQUIRE(gda_mr_register(world, pages, 8, 8, &mr), GDA_ERR_INVALID);
    REQUIRE(gda_mr_register(world, pages, 8, 0, NULL), GDA_ERR_INVALID);
    REQUIRE(gda_mr_register(NULL, pages, 8, 0, &mr), GDA_ERR_INVALID);

    REQUIRE_OK(gda_mr_register(world, pages + 1, 9, 0, &mr));
    REQUIRE_OK(gda_mr_query(world, mr, &info));
    REQUIRE(info.base == pages + 1 && info.bytes == 9 && info.pe == job.me && !info.access, true);
    REQUIRE_ERROR(gda_mr_export(world, mr, descriptor.data, GDA_MAX_DESCRIPTOR, &descriptor.bytes),
                  GDA_ERR_INVALID, "no access");
    REQUIRE_OK(gda_mr_release(world, mr));
    REQUIRE_ERROR(gda_mr_release(world, mr), GDA_ERR_INVALID, "not a region");
    REQUIRE(gda_mr_query(world, mr, &info), GDA_ERR_INVALID);
    munmap(pages, 1 << 16);
}

static void damaged_descriptors(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer buffer = make_buffer(world, IN_HOST, 0, BYTES, GDA_ACCESS_REMOTE_READ);
    struct descriptor descriptor;
    struct gda_mr_info info;
    gda_mr_handle mr;
    size_t needed;

    fetch_descriptors(world, &buffer.mr, 1, job.right, &descriptor);
    REQUIRE(gda_mr_export(world, buffer.mr, NULL, 0, &needed), GDA_ERR_TOO_LARGE);
    REQUIRE(needed, descriptor.bytes);
    for (size_t i = 0; i < descriptor.bytes; i++) {
        descriptor.data[i] ^= (uint8_t)(1 << i % 8);
        REQUIRE_ERROR(gda_mr_import(world, descriptor.data, descriptor.bytes, &mr), GDA_ERR_INVALID,
                      "damaged");
        descriptor.data[i] ^= (uint8_t)(1 << i % 8);
        REQUIRE(gda_mr_import(world, descriptor.data, i, &mr), GDA_ERR_INVALID);
    }
    REQUIRE(gda_mr_import(world, NULL, descriptor.bytes, &mr), GDA_ERR_INVALID);
    REQUIRE_OK(gda_mr_import(world, descriptor.data, descriptor.bytes, &mr));
    REQUIRE_OK(gda_mr_query(world, mr, &info));
    REQUIRE(!info.base && info.bytes == BYTES && info.pe == job.right, true);
    REQUIRE(info.access, GDA_ACCESS_REMOTE_READ);
    REQUIRE_OK(gda_mr_release(world, mr));
    free_buffer(buffer);
}

struct range_args {
    struct job job;
    gda_ctx *ctx;
    gda_mr_handle local, remote;
    struct gda_mr_piece *pieces; /* PIECES, of which only the last is bad */
};

/* The same calls, for the host and for a kernel. */
#define REFUSE_RANGES(MUST, scope)                                                                 \
    struct gda_mr_signal good = {args.remote, 0, 1, GDA_SIGNAL_ADD};                               \
    struct gda_mr_signal beyond = {args.remote, BYTES, 1, GDA_SIGNAL_ADD};                         \
    struct gda_mr_signal odd = {args.remote, 4, 1, GDA_SIGNAL_SET};                                \
    struct gda_list list = {GDA_WR_WRITE, args.remote, args.local, args.pieces, PIECES, good};     \
    const gda_status far = GDA_ERR_BAD_REMOTE_ADDRESS, near = GDA_ERR_BAD_LOCAL_ADDRESS;           \
                                                                                                   \
    MUST(gda_mr_write(qp, args.remote, BYTES - 7, args.local, 0, 8, scope), far);                  \
    MUST(gda_mr_write(qp, args.remote, ~(uint64_t)3, args.local, 0, 8, scope), far);               \
    MUST(gda_mr_write(qp, args.remote, 8, args.local, 8, ~(size_t)3, scope), far);                 \
    MUST(gda_mr_write(qp, args.remote, 0, args.local, BYTES, 1, scope), near);                     \
    MUST(gda_mr_read(qp, args.local, 1, args.remote, 0, BYTES, scope), near);                      \
    MUST(gda_mr_write(qp, args.local, 0, args.local, 0, 8, scope), far);                           \
    MUST(gda_mr_write(qp, args.remote, 0, args.remote, 0, 8, scope), near);                        \
    MUST(gda_mr_write(qp, 0, 0, args.local, 0, 8, scope), far);                                    \
    MUST(gda_mr_write(qp, ~(uint64_t)0, 0, args.local, 0, 8, scope), far);                         \
    MUST(gda_mr_write_signal(qp, args.remote, 0, args.local, 0, 8, beyond, scope), far);           \
    MUST(gda_mr_write_signal(qp, args.remote, 0, args.local, 0, 8, odd, scope),                    \
         GDA_ERR_MISALIGNED);                                                                      \
    MUST(gda_mr_write_signal(qp, args.remote, BYTES, args.local, 0, 8, good, scope), far);         \
    MUST(gda_mr_fetch_add(qp, args.remote, BYTES, 8, 1, NULL), far);                               \
    MUST(gda_mr_fetch_add(qp, args.remote, 2, 4, 1, NULL), GDA_ERR_MISALIGNED);                    \
    MUST(gda_mr_fetch_add(qp, args.remote, 0, 2, 1, NULL), GDA_ERR_INVALID);                       \
    MUST(gda_post_list(qp, &list, scope, NULL), far);                                              \
    list.count--;                                                                                  \
    list.signal = beyond;                                                                          \
    MUST(gda_post_list(qp, &list, scope, NULL), far);                                              \
    list.opcode = GDA_WR_FETCH_ADD;                                                                \
    MUST(gda_post_list(qp, &list, scope, NULL), GDA_ERR_INVALID);                                  \
    MUST(gda_quiet_qp(qp), GDA_OK)

GDA_KERNEL(refuse_ranges, struct range_args, args)
{
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.ctx, args.job.right, 0, &qp));
    REFUSE_RANGES(CHECK, GDA_GROUP);
}

static void bad_ranges(void)
{
    struct scene scene = open_scene(GDA_ACCESS_LOCAL_WRITE, GDA_ACCESS_ALL);
    struct gda_mr_piece pieces[PIECES];
    struct range_args args = {job, gda_world_ctx(scene.world), scene.local.mr, scene.remote,
                              pieces};
    gda_qp *qp = scene.qp;

    for (uint64_t i = 0; i < PIECES; i++) {
        pieces[i].remote_offset = i < PIECES - 1 ? 3 * i : BYTES - 2;
        pieces[i].local_offset = pieces[i].bytes = 3;
    }
    REFUSE_RANGES(REQUIRE, GDA_THREAD);
    if (job.n_pes > 1)
        REQUIRE(gda_mr_write(host_qp(scene.world, job.me), args.remote, 0, args.local, 0, 8,
                             GDA_THREAD),
                far);
    args.pieces = (struct gda_mr_piece *)allocate(sizeof(pieces));
    REQUIRE_OK(gda_memcpy(args.pieces, pieces, sizeof(pieces)));
    run(&refuse_ranges, 1, 96, &args);
    list.opcode = GDA_WR_WRITE;
    list.pieces = args.pieces;
    REQUIRE_ERROR(gda_post_list_on_stream(scene.world, &list, NULL), far, "pass the end");
    list.count++;
    list.signal = good;
    REQUIRE_OK(gda_post_list_on_stream(scene.world, &list, NULL));
    list.local = 0;
    REQUIRE_ERROR(gda_post_list_on_stream(scene.world, &list, NULL), near, "local handle");
    await_kernels();
    rocshmem_free(args.pieces);
    close_scene(scene, "pass the end of the remote region, which has 1000");
}

static void missing_rights(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_REMOTE_READ);
    struct gda_mr_signal signal = {scene.remote, 0, 1, GDA_SIGNAL_SET};
    const gda_status denied = GDA_ERR_BAD_REMOTE_ADDRESS;
    uint64_t old;

    REQUIRE(gda_mr_write(scene.qp, scene.remote, 0, scene.local.mr, 0, 8, GDA_THREAD), denied);
    REQUIRE(gda_mr_write_signal(scene.qp, 0, 0, 0, 0, 0, signal, GDA_THREAD), denied);
    REQUIRE(gda_mr_fetch_add(scene.qp, scene.remote, 0, 8, 1, &old), denied);
    REQUIRE(gda_mr_read(scene.qp, scene.local.mr, 0, scene.remote, 0, 8, GDA_THREAD),
            GDA_ERR_BAD_LOCAL_ADDRESS);
    close_scene(scene, "the local region cannot be written");

    scene = open_scene(GDA_ACCESS_LOCAL_WRITE, GDA_ACCESS_REMOTE_WRITE);
    REQUIRE(gda_mr_read(scene.qp, scene.local.mr, 0, scene.remote, 0, 8, GDA_THREAD), denied);
    REQUIRE(gda_mr_fetch_add(scene.qp, scene.remote, 0, 8, 1, &old), denied);
    close_scene(scene, "does not allow this");
}

struct write_args {
    struct job job;
    gda_ctx *ctx;
    gda_mr_handle local, remote;
    gda_status expected;
};

GDA_KERNEL(write_and_quiet, struct write_args, args)
{
    gda_status status;
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.ctx, args.job.right, 0, &qp));
    status = gda_mr_write(qp, args.remote, 0, args.local, 0, 8, GDA_THREAD);
    CHECK(status == GDA_OK ? gda_quiet_qp(qp) : status, args.expected);
}

/* A write of 8 bytes, on the host and in a kernel, ends with this status. */
static void require_writes(const struct scene *scene, gda_mr_handle local, gda_mr_handle remote,
                           gda_status expected)
{
    struct write_args args = {job, gda_world_ctx(scene->world), local, remote, expected};
    gda_status status = gda_mr_write(scene->qp, remote, 0, local, 0, 8, GDA_THREAD);

    REQUIRE(status == GDA_OK ? complete(scene->qp) : status, expected);
    run(&write_and_quiet, 1, 1, &args);
}

/* New regions take the records of the released ones. */
static void released_handles(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_ALL);
    gda_mr_handle old_local = scene.local.mr, old_remote = scene.remote;

    REQUIRE_OK(gda_mr_release(scene.world, old_local));
    require_writes(&scene, old_local, scene.remote, GDA_ERR_BAD_LOCAL_ADDRESS);
    REQUIRE_OK(gda_mr_register(scene.world, scene.local.base, BYTES, 0, &scene.local.mr));
    require_writes(&scene, old_local, scene.remote, GDA_ERR_BAD_LOCAL_ADDRESS);
    REQUIRE_OK(gda_mr_release(scene.world, old_remote));
    scene.remote = import_from(scene.target, job.right);
    require_writes(&scene, scene.local.mr, old_remote, GDA_ERR_BAD_REMOTE_ADDRESS);
    close_scene(scene, "the remote handle is not a region");
}

/* The owner registers the same bytes again, which must not revive the peer's handle. */
static void released_by_owner(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_ALL);
    struct gda_mr_signal signal = {scene.remote, 0, 1, GDA_SIGNAL_ADD};
    struct gda_mr_piece piece = {0, 0, 8};
    struct gda_list list = {GDA_WR_WRITE, scene.remote, scene.local.mr, &piece, 1, GDA_ZERO};
    const gda_status revoked = GDA_ERR_BAD_REMOTE_ADDRESS;
    struct descriptor descriptor;
    gda_mr_handle mr;

    fetch_descriptors(scene.world, &scene.target.mr, 1, job.right, &descriptor);
    REQUIRE_OK(gda_mr_release(scene.world, scene.target.mr));
    REQUIRE_OK(
        gda_mr_register(scene.world, scene.target.base, BYTES, GDA_ACCESS_ALL, &scene.target.mr));
    rocshmem_barrier_all();
    require_writes(&scene, scene.local.mr, scene.remote,
                   is_mapped(&scene) ? revoked : GDA_ERR_COMPLETION);
    if (is_mapped(&scene)) {
        REQUIRE(gda_mr_write_signal(scene.qp, 0, 0, 0, 0, 0, signal, GDA_THREAD), revoked);
        REQUIRE(gda_mr_write_signal(scene.qp, scene.remote, 8, scene.local.mr, 0, 8, signal,
                                    GDA_THREAD),
                revoked);
        REQUIRE(gda_mr_fetch_add(scene.qp, scene.remote, 0, 8, 1, NULL), revoked);
        REQUIRE(gda_post_list(scene.qp, &list, GDA_THREAD, NULL), revoked);
        REQUIRE_ERROR(gda_mr_import(scene.world, descriptor.data, descriptor.bytes, &mr),
                      GDA_ERR_INVALID, "has released");
    }
    close_scene(scene, is_mapped(&scene) ? "has released the region" : remote_refusal());
}

static bool refuses_all(const struct scene *scene)
{
    struct gda_list list = {GDA_WR_WRITE, 0, 0, NULL, 0, {scene->remote, 0, 1, GDA_SIGNAL_ADD}};
    gda_world *world = scene->world;
    struct gda_mr_info info;
    gda_mr_handle mr;
    void *mapped;

    return gda_mr_release(world, scene->target.mr) == GDA_ERR_INVALID &&
           gda_mr_register(world, &info, sizeof(info), 0, &mr) == GDA_ERR_INVALID &&
           gda_mr_query(world, scene->remote, &info) == GDA_ERR_INVALID &&
           gda_post_list_on_stream(world, &list, NULL) == GDA_ERR_INVALID &&
           gda_barrier_on_stream(world, GDA_TEAM_WORLD, NULL) == GDA_ERR_INVALID &&
           gda_managed_on_peer(world, &info, 1, 0, &mapped) == GDA_ERR_INVALID &&
           gda_world_abort(world, "it is too late") == GDA_ERR_INVALID &&
           gda_world_check(world) == GDA_ERR_INVALID &&
           strstr(gda_last_error(), "a world that has ended");
}

/* As destructors do it: in a forked child, which shares the peers' memory, and after finalize. */
static void released_too_late(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_ALL);
    pid_t child = fork();
    int status = -1;

    if (child == 0)
        _exit(!refuses_all(&scene));
    REQUIRE(waitpid(child, &status, 0), child);
    rocshmem_barrier_all();
    REQUIRE_OK(gda_mr_fetch_add(scene.qp, scene.remote, 0, 8, 0, NULL));
    REQUIRE_OK(gda_quiet_qp(scene.qp));
    REQUIRE(status, 0);
    close_scene(scene, "");
    REQUIRE(refuses_all(&scene), true);
}

static void count_that_wraps(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_ALL);
    struct gda_mr_piece piece = {0, 0, 8};
    struct gda_list list = {GDA_WR_WRITE, scene.remote, scene.local.mr, &piece, 1, GDA_ZERO};

    list.count += (size_t)1 << 61;
    REQUIRE_ERROR(gda_post_list_on_stream(scene.world, &list, NULL), GDA_ERR_TOO_LARGE, "wraps");
    close_scene(scene, "");
}

/* One buffer in two worlds. Each has its own handles and descriptors, and outlives the other. */
static void two_worlds(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_ALL);
    struct buffer local = scene.local, target = scene.target;
    struct descriptor descriptor;
    gda_mr_handle remote, mr;

    local.world = target.world = open_world();
    REQUIRE_OK(gda_mr_register(local.world, local.base, BYTES, 0, &local.mr));
    REQUIRE_OK(gda_mr_register(target.world, target.base, BYTES, GDA_ACCESS_ALL, &target.mr));
    remote = import_from(target, job.right);
    fetch_descriptors(target.world, &target.mr, 1, job.right, &descriptor);
    REQUIRE_ERROR(gda_mr_import(scene.world, descriptor.data, descriptor.bytes, &mr),
                  GDA_ERR_INVALID, "another world");
    REQUIRE(gda_mr_release(scene.world, remote), GDA_ERR_INVALID);
    require_writes(&scene, scene.local.mr, remote, GDA_ERR_BAD_REMOTE_ADDRESS);
    require_writes(&scene, local.mr, scene.remote, GDA_ERR_BAD_LOCAL_ADDRESS);
    require_image(target, zeros(BYTES));
    rocshmem_barrier_all();

    REQUIRE_OK(gda_mr_write(host_qp(target.world, job.right), remote, 8, local.mr, 8, BYTES - 8,
                            GDA_THREAD));
    REQUIRE_OK(gda_finalize(target.world));
    require_writes(&scene, scene.local.mr, scene.remote, GDA_OK);
    require_image(target, image_of(job.left, BYTES));
    REQUIRE_OK(gda_memset(target.base, 0, BYTES));
    close_scene(scene, "the local handle is not a region");
}

/* The last 4 bytes of a region. A NIC that lacks 4-byte atomics would touch the 4 after them. */
static void half_a_word(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer words = make_buffer(world, IN_DEVICE, 0, 12, GDA_ACCESS_ALL);
    gda_mr_handle remote = import_from(words, job.right);
    gda_qp *qp = host_qp(world, job.right);
    uint64_t old;
    gda_status status = gda_mr_fetch_add(qp, remote, 8, 4, 1, &old);

    if (!strcmp(gda_provider_name(world, job.right), "bnxt"))
        REQUIRE(status, GDA_ERR_MISALIGNED);
    REQUIRE_OK(gda_mr_fetch_add(qp, remote, 4, 4, 1, &old));
    REQUIRE_OK(gda_mr_release(world, remote));
    free_buffer(words);
}

/* At the limit one more is refused, and a released slot serves again. */
static void most_regions(void)
{
    struct scene scene = open_scene(0, GDA_ACCESS_ALL);
    gda_mr_handle mr = 0, more;

    for (int count = 1; count < GDA_MAX_SHARED_MRS && has_only_ipc(); count++)
        REQUIRE_OK(gda_mr_register(scene.world, scene.local.base, 8, GDA_ACCESS_ALL, &mr));
    if (mr) {
        REQUIRE_ERROR(gda_mr_register(scene.world, scene.local.base, 8, GDA_ACCESS_ALL, &more),
                      GDA_ERR_NO_MEMORY, "Release some");
        REQUIRE_OK(gda_mr_release(scene.world, mr));
        REQUIRE_OK(gda_mr_register(scene.world, scene.local.base, 8, GDA_ACCESS_ALL, &more));
        /* These handles are older than the table. */
        require_writes(&scene, scene.local.mr, scene.remote, GDA_OK);
        REQUIRE(read_word(scene.target.base) & 0xff, pattern(job.left, 0));
        REQUIRE_OK(gda_memset(scene.target.base, 0, 8));
    }
    close_scene(scene, "");
}

/* Gives a handle more rights and bytes in the host's table than its region has. */
static gda_mr_handle overstate(const gda_qp *qp, gda_mr_handle handle)
{
    struct gda_mr_record *record = &gda_mr_row_of(qp, handle)->record;

    record->bytes++;
    return record->handle |= (uint64_t)GDA_ACCESS_ALL << GDA_MR_FLAGS_SHIFT;
}

enum overstep {
    WRITE_READ_ONLY,
    ADD_TO_READ_ONLY,
    READ_WRITE_ONLY,
    READ_INTO_READ_ONLY,
    PAST_REMOTE_END,
    PAST_LOCAL_END,
    OVERSTEPS,
};

static gda_status overstep(const struct scene *scene, enum overstep how)
{
    gda_mr_handle remote = overstate(scene->qp, scene->remote);
    gda_mr_handle local = overstate(scene->qp, scene->local.mr);
    gda_status status;

    if (how == ADD_TO_READ_ONLY)
        status = gda_mr_fetch_add(scene->qp, remote, 0, 8, 1, NULL);
    else if (how == READ_WRITE_ONLY || how == READ_INTO_READ_ONLY)
        status = gda_mr_read(scene->qp, local, 0, remote, 0, 8, GDA_THREAD);
    else
        status = gda_mr_write(scene->qp, remote, how == PAST_REMOTE_END ? BYTES - 7 : 0, local,
                              how == PAST_LOCAL_END ? BYTES - 7 : 0, 8, GDA_THREAD);
    return status == GDA_OK ? complete(scene->qp) : status;
}

/* With the library's own checks out of the way, the NIC or the proxy must still refuse. */
static void keys_hold_by_themselves(void)
{
    for (int how = 0; how < OVERSTEPS; how++) {
        bool read_only = how <= ADD_TO_READ_ONLY || how == READ_INTO_READ_ONLY;
        struct scene scene =
            open_scene(how == READ_INTO_READ_ONLY ? 0 : GDA_ACCESS_LOCAL_WRITE,
                       read_only ? GDA_ACCESS_REMOTE_READ : GDA_ACCESS_REMOTE_WRITE);
        bool is_local = how == READ_INTO_READ_ONLY || how == PAST_LOCAL_END;

        if (!is_mapped(&scene))
            REQUIRE(overstep(&scene, (enum overstep)how), GDA_ERR_COMPLETION);
        close_scene(scene, is_mapped(&scene) ? "" : is_local ? "local" : remote_refusal());
    }
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(bad_registrations), CASE(damaged_descriptors), CASE(bad_ranges),
        CASE(missing_rights),    CASE(released_handles),    CASE(released_by_owner),
        CASE(two_worlds),        CASE(half_a_word),         CASE(most_regions),
        CASE(released_too_late), CASE(count_that_wraps),    CASE(keys_hold_by_themselves)};

    return RUN_CASES(cases);
}
