/* Regions in the other kinds of memory that frameworks get from CUDA. It needs an NVIDIA GPU. */
#include "buffers.h"

#include <cuda.h>
#include <dlfcn.h>

#define DRIVER(name) ((__typeof__(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

enum {
    SEGMENT = 2 << 20,
    BYTES = 100000,
};

struct write_args {
    struct job job;
    gda_mr_handle local, remote;
};

GDA_KERNEL(write_all, struct write_args, args)
{
    gda_qp *qp;

    CHECK_OK(gda_get_qp(args.job.ctx, args.job.right, 0, &qp));
    CHECK_OK(gda_mr_write(qp, args.remote, 0, args.local, 0, BYTES, GDA_GROUP));
}

static void require_write(struct buffer source, struct buffer target)
{
    struct write_args args = {job, source.mr, import_from(target, job.right)};

    fill_buffer(source);
    run(&write_all, 1, 128, &args);
    require_image(target, image_of(job.left, BYTES));
    REQUIRE_OK(gda_mr_release(target.world, args.remote));
}

/* Two physical segments side by side, as in PyTorch's expandable_segments. */
static char *map_segments(void)
{
    CUmemAllocationProp properties = GDA_ZERO;
    CUmemAccessDesc access = GDA_ZERO;
    CUdeviceptr start;

    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    REQUIRE_OK(cudaGetDevice(&properties.location.id));
    REQUIRE_OK(DRIVER(cuMemAddressReserve)(&start, 2 * SEGMENT, 0, 0, 0));
    for (size_t i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle segment;

        REQUIRE_OK(DRIVER(cuMemCreate)(&segment, SEGMENT, &properties, 0));
        REQUIRE_OK(DRIVER(cuMemMap)(start + i * SEGMENT, SEGMENT, 0, segment, 0));
    }
    access.location = properties.location;
    access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    REQUIRE_OK(DRIVER(cuMemSetAccess)(start, 2 * SEGMENT, &access, 1));
    REQUIRE_OK(gda_memset((void *)start, 0, 2 * SEGMENT));
    return (char *)start;
}

/* One region lies within a segment, and the other across both. */
static void virtual_memory(void)
{
    gda_world *world = rocshmem_gda_world();
    char *segments = map_segments();

    for (size_t at = 1001; at < SEGMENT; at += SEGMENT - BYTES / 2) {
        struct buffer plain = make_buffer(world, IN_DEVICE, 3, BYTES, GDA_ACCESS_ALL);
        struct buffer mapped = {world, IN_DEVICE, segments, segments + at, BYTES, 0};
        gda_status status;

        REQUIRE_OK(gda_mr_register(world, mapped.base, BYTES, 0, &mapped.mr));
        require_write(mapped, plain);
        REQUIRE_OK(gda_mr_release(world, mapped.mr));
        status = gda_mr_register(world, mapped.base, BYTES, GDA_ACCESS_ALL, &mapped.mr);
        REQUIRE(status, has_only_ipc() ? GDA_ERR_UNSUPPORTED : GDA_OK);
        if (status == GDA_OK) {
            REQUIRE_OK(gda_memset(mapped.base, 0, BYTES));
            require_write(plain, mapped);
            REQUIRE_OK(gda_mr_release(world, mapped.mr));
        } else {
            REQUIRE(strstr(gda_last_error(), "expandable_segments") != NULL, true);
        }
        free_buffer(plain);
    }
}

static void pinned_source(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer target = make_buffer(world, IN_DEVICE, 3, BYTES, GDA_ACCESS_ALL);
    struct buffer source = {world, IN_HOST, NULL, NULL, BYTES, 0};

    REQUIRE_OK(cudaHostAlloc((void **)&source.block, BYTES + 1, cudaHostAllocDefault));
    source.base = source.block + 1;
    REQUIRE_OK(gda_mr_register(world, source.base, BYTES, 0, &source.mr));
    require_write(source, target);
    REQUIRE_OK(gda_mr_release(world, source.mr));
    REQUIRE_OK(cudaFreeHost(source.block));
    free_buffer(target);
}

/* The pieces are read when the graph runs, so each replay may move other pages. */
static void graph_replay(void)
{
    gda_world *world = rocshmem_gda_world();
    struct buffer source = make_buffer(world, IN_DEVICE, 0, 10 * BYTES, 0);
    struct buffer target = make_buffer(world, IN_DEVICE, 0, 10 * BYTES, GDA_ACCESS_ALL);
    struct buffer flag = make_buffer(world, IN_DEVICE, 0, 8, GDA_ACCESS_ALL);
    struct gda_mr_piece *piece = (struct gda_mr_piece *)allocate(sizeof(*piece));
    struct gda_list list = {GDA_WR_WRITE,
                            import_from(target, job.right),
                            source.mr,
                            piece,
                            1,
                            {import_from(flag, job.right), 0, 1, GDA_SIGNAL_ADD}};
    uint8_t *image = zeros(target.bytes);
    cudaGraphExec_t replay;
    cudaGraph_t graph;
    gda_stream stream;

    fill_buffer(source);
    REQUIRE_OK(gda_stream_create(&stream));
    REQUIRE_OK(cudaStreamBeginCapture((cudaStream_t)stream, cudaStreamCaptureModeGlobal));
    REQUIRE_OK(gda_post_list_on_stream(world, &list, stream));
    REQUIRE_OK(cudaStreamEndCapture((cudaStream_t)stream, &graph));
    REQUIRE_OK(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    for (uint64_t round = 0; round < 3; round++) {
        struct gda_mr_piece next = {3 * round * BYTES + 5, round * BYTES, BYTES};

        REQUIRE_OK(gda_memcpy(piece, &next, sizeof(next)));
        REQUIRE_OK(cudaGraphLaunch(replay, (cudaStream_t)stream));
        REQUIRE_OK(gda_stream_synchronize(stream));
        expect_bytes(image, next.remote_offset, job.left, next.local_offset, BYTES);
    }
    REQUIRE_OK(gda_wait_until(job.ctx, flag.base, 8, GDA_EQ, 3));
    require_image(target, image);
    REQUIRE_OK(gda_mr_release(world, list.remote));
    REQUIRE_OK(gda_mr_release(world, list.signal.mr));
    rocshmem_free(piece);
    free_buffer(flag);
    free_buffer(target);
    free_buffer(source);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(virtual_memory), CASE(pinned_source),
                                             CASE(graph_replay)};

    return RUN_CASES(cases);
}
