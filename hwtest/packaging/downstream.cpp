// downstream ipc|gda|ro: rocSHMEM's API in the forms that ROCm's DeepEP and TransformerEngine use.
#include <rocshmem.hpp>

#include <cstdio>
#include <cstring>
#include <rocshmem_AMO.hpp>
#include <rocshmem_COLL.hpp>
#include <rocshmem_P2P_SYNC.hpp>
#include <rocshmem_RMA.hpp>
#include <rocshmem_RMA_X.hpp>
#include <rocshmem_SIG_OP.hpp>
#include <rocshmem_common.hpp>

static const auto &fence = rocshmem::rocshmem_fence;
static const auto &ctx_fence = rocshmem::rocshmem_ctx_fence;
static const auto &ctx_add = rocshmem::rocshmem_ctx_long_atomic_add;
static const auto &create_ctx = rocshmem::rocshmem_wg_ctx_create;

enum {
    GROUPS = 9, // more than there are queues
};

struct count {
    long *sum;
};

GDA_KERNEL(add_on_own_context, struct count, args)
{
    rocshmem::rocshmem_ctx_t ctx = rocshmem::rocshmem_ctx_array[gda_group_id()];
    int next = (rocshmem::rocshmem_my_pe() + 1) % rocshmem::rocshmem_n_pes();

#ifndef __CUDACC__ // nvcc takes no reference to a function from the host into a kernel
    ctx_add(ctx, args.sum, 1, next);
    ctx_fence(ctx);
    fence();
#else
    rocshmem::rocshmem_ctx_long_atomic_add(ctx, args.sum, 1, next);
#endif
    rocshmem::rocshmem_ctx_fence(ctx, next);
    rocshmem::rocshmem_ctx_quiet(ctx);
}

static const char *backend_name()
{
    using rocshmem::BackendType;
    BackendType backend = rocshmem::rocshmem_query_backend_type();

    return backend == BackendType::IPC_BACKEND  ? "ipc"
           : backend == BackendType::RO_BACKEND ? "ro"
                                                : "gda";
}

int main(int argc, char **argv)
{
    using namespace rocshmem;
    rocshmem_ctx_t ctx;
    long sum = 0;

    rocshmem_init();
    struct count args = {static_cast<long *>(rocshmem_calloc(1, sizeof(long)))};
    bool is_right = argc == 2 && std::strcmp(argv[1], backend_name()) == 0 &&
                    rocshmem_ctx_array[0] != rocshmem_ctx_array[1] && create_ctx(0, &ctx) == 0 &&
                    gda_launch(&add_on_own_context, gda_grid(GROUPS, 1), &args) == GDA_OK &&
                    gda_device_synchronize() == GDA_OK;

    ctx_add(rocshmem_ctx_array[GROUPS], args.sum, 100, rocshmem_my_pe());
    ctx_fence(ROCSHMEM_CTX_DEFAULT);
    fence();
    rocshmem_barrier_all();
    gda_memcpy(&sum, args.sum, sizeof(sum));
    std::printf("%ld over %s\n", sum, backend_name());
    rocshmem_finalize();
    return is_right && sum == 100 + GROUPS ? 0 : 1;
}
