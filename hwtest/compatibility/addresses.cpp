// Takes the addresses of routines in the ways that 0.1.0's C++ headers allowed, and calls them.
#include <rocshmem/rocshmem.h>
#include <rocshmem/rocshmem.hpp>

#include "checks.h"

static void (*const fence_all)() = rocshmem_fence;
static constexpr void (*fence_pe)(int) = &rocshmem::rocshmem_fence;
static void (&ctx_fence_pe)(rocshmem_ctx_t, int) = rocshmem_ctx_fence;

struct pair {
    long *words;
};

GDA_KERNEL(put_in_order, struct pair, args)
{
    void (*fence)(rocshmem_ctx_t, int) = &rocshmem_ctx_fence;
    int (*create)(rocshmem_ctx_t *) = rocshmem_wg_ctx_create;
    GDA_GROUP_MEMORY(rocshmem_ctx_t, ctx);

    if (create(ctx) != 0)
        return;
    rocshmem_ctx_long_p(*ctx, &args.words[0], 1, 0);
    fence(*ctx, 0);
    rocshmem_ctx_long_p(*ctx, &args.words[1], 2, 0);
    rocshmem_fence(0);
    rocshmem_wg_ctx_destroy(ctx);
}

int main()
{
    auto create = static_cast<int (*)(int64_t, rocshmem_ctx_t *)>(&rocshmem_wg_ctx_create);
    int (*init_module)(void *) = &rocshmem_hipmodule_init;
    int (*init_module_on)(void *, gda_stream) = rocshmem_hipmodule_init;
    rocshmem_ctx_t ctx;
    long copy[2] = {};

    setenv("ROCSHMEM_ON_ERROR", "return", 1);
    rocshmem_init();
    struct pair args = {static_cast<long *>(rocshmem_calloc(2, sizeof(long)))};

    fence_all();
    INSIST(gda_world_error(rocshmem_gda_world(), nullptr, 0) == GDA_OK);
    fence_pe(7);
    INSIST(world_says(GDA_ERR_BAD_PE, "there is no PE 7"));
    INSIST(create(0, &ctx) == 0);
    ctx_fence_pe(ctx, 0);
    rocshmem_wg_ctx_destroy(&ctx);
    INSIST(init_module(nullptr) == ROCSHMEM_ERROR);
    INSIST(init_module_on(nullptr, nullptr) == ROCSHMEM_ERROR);

    INSIST(gda_launch(&put_in_order, gda_grid(1, 1), &args) == GDA_OK);
    INSIST(gda_device_synchronize() == GDA_OK);
    rocshmem_barrier_all();
    INSIST(gda_memcpy(copy, args.words, sizeof(copy)) == GDA_OK && copy[0] == 1 && copy[1] == 2);
    rocshmem_finalize();
    return 0;
}
