/* Buffers that a test allocates by itself, registers, and shows to the other PEs. */
#ifndef HWTEST_REGIONS_BUFFERS_H
#define HWTEST_REGIONS_BUFFERS_H

#include "../suite/harness.h"

#include <gdashmem/regions.h>

enum memory_kind {
    IN_DEVICE,
    IN_HOST,
    IN_HEAP,
    KINDS,
};

enum {
    MARGIN = 64, /* bytes of the allocation on each side of the region */
};

/* A region in the middle of a larger allocation. */
struct buffer {
    gda_world *world;
    enum memory_kind kind;
    char *block, *base;
    size_t bytes;
    gda_mr_handle mr;
};

struct descriptor {
    size_t bytes;
    uint8_t data[GDA_MAX_DESCRIPTOR];
};

GDA_SHARED_FN uint8_t pattern(int pe, size_t offset)
{
    return (uint8_t)(stamp(pe, offset / 8) >> offset % 8 * 8) | 1;
}

static inline uint8_t *zeros(size_t bytes)
{
    uint8_t *block = (uint8_t *)calloc(1, bytes);

    REQUIRE(block != NULL, true);
    return block;
}

/* Zeroed. `skew` is its distance from an aligned address. IN_HEAP makes the call collective. */
static inline struct buffer make_buffer(gda_world *world, enum memory_kind kind, size_t skew,
                                        size_t bytes, unsigned access)
{
    struct buffer buffer = {world, kind, NULL, NULL, bytes, 0};
    size_t total = skew + bytes + 2 * (size_t)MARGIN;

    if (kind == IN_DEVICE)
        REQUIRE_OK(gda_device_malloc(total, (void **)&buffer.block));
    else
        buffer.block = kind == IN_HOST ? (char *)zeros(total) : (char *)allocate(total);
    buffer.base = buffer.block + MARGIN + skew;
    REQUIRE_OK(gda_mr_register(world, buffer.base, bytes, access, &buffer.mr));
    return buffer;
}

static inline void free_buffer(struct buffer buffer)
{
    rocshmem_barrier_all();
    if (buffer.mr)
        REQUIRE_OK(gda_mr_release(buffer.world, buffer.mr));
    if (buffer.kind == IN_DEVICE)
        REQUIRE_OK(gda_device_free(buffer.block));
    else if (buffer.kind == IN_HOST)
        free(buffer.block);
    else
        rocshmem_free(buffer.block);
}

/* What `buffer` holds on PE `pe` after fill_buffer. */
static inline uint8_t *image_of(int pe, size_t bytes)
{
    uint8_t *image = zeros(bytes);

    for (size_t i = 0; i < bytes; i++)
        image[i] = pattern(pe, i);
    return image;
}

static inline void fill_buffer(struct buffer buffer)
{
    uint8_t *image = image_of(job.me, buffer.bytes);

    REQUIRE_OK(gda_memcpy(buffer.base, image, buffer.bytes));
    free(image);
}

/* The region must equal `image`, which this frees, and its margins must still be zero. */
static inline void require_image(struct buffer buffer, uint8_t *image)
{
    size_t total = buffer.bytes + 2 * (size_t)MARGIN, offset = 0;
    uint8_t *seen = zeros(total);

    REQUIRE_OK(gda_memcpy(seen, buffer.base - MARGIN, total));
    while (offset < total &&
           seen[offset] == (offset - MARGIN < buffer.bytes ? image[offset - MARGIN] : 0))
        offset++;
    REQUIRE(offset, total);
    free(seen);
    free(image);
}

static inline void expect_bytes(uint8_t *image, size_t to, int pe, size_t from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        image[to + i] = pattern(pe, from + i);
}

/* Collective. Each PE offers `count` regions, and gets the descriptors that `pe` offered. */
static inline void fetch_descriptors(gda_world *world, const gda_mr_handle *mine, size_t count,
                                     int pe, struct descriptor *descriptors)
{
    size_t bytes = count * sizeof(*descriptors);
    void *offered = allocate(bytes);

    for (size_t i = 0; i < count; i++)
        REQUIRE_OK(gda_mr_export(world, mine[i], descriptors[i].data, GDA_MAX_DESCRIPTOR,
                                 &descriptors[i].bytes));
    REQUIRE_OK(gda_memcpy(offered, descriptors, bytes));
    rocshmem_barrier_all();
    rocshmem_getmem(descriptors, offered, bytes, pe);
    rocshmem_free(offered);
}

/* Collective. The handle of PE `pe`'s counterpart of `buffer`. */
static inline gda_mr_handle import_from(struct buffer buffer, int pe)
{
    struct descriptor descriptor;
    gda_mr_handle mr;

    fetch_descriptors(buffer.world, &buffer.mr, 1, pe, &descriptor);
    REQUIRE_OK(gda_mr_import(buffer.world, descriptor.data, descriptor.bytes, &mr));
    return mr;
}

static inline bool has_only_ipc(void)
{
    for (int pe = 0; pe < job.n_pes; pe++)
        if (strcmp(gda_provider_name(rocshmem_gda_world(), pe), "ipc") != 0)
            return false;
    return true;
}

static inline gda_qp *host_qp(gda_world *world, int pe)
{
    gda_qp *qp;

    REQUIRE_OK(gda_get_qp(gda_world_ctx(world), pe, 0, &qp));
    return qp;
}

/* Polls without blocking, as a server's loop would. */
static inline gda_status complete(gda_qp *qp)
{
    uint64_t index;
    gda_status status = gda_qp_index(qp, &index);

    if (status != GDA_OK)
        return status;
    do
        status = gda_test_cq(qp, index);
    while (status == GDA_AGAIN);
    return status;
}

#endif
