// What a C++ program written for rocSHMEM takes for granted. On a GPU it uses the vendor's half.
#include <rocshmem/rocshmem.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <rocshmem/rocshmem_config.h>

#if defined(__HIP__)
#include <hip/hip_fp16.h>
#elif defined(__CUDACC__)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

using namespace rocshmem;

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(2)))

#if GDA_GPU_COMPILER
// With these launch bounds, a collective runs in the largest work-group.
static __global__ void __launch_bounds__(1024) add_halves(__half *words, int *right)
{
    __shared__ rocshmem_ctx_t ctx;
    int n = rocshmem_n_pes();

    rocshmem_wg_init();
    rocshmem_set_lds_stage(nullptr, rocshmem_query_lds_stage_bytes());
    rocshmem_wg_ctx_create(&ctx);
    if (gda_thread_id() == 0) {
        rocshmem_half_p(words, __float2half(1.5f), (rocshmem_my_pe() + 1) % n);
        rocshmem_half_wait_until(words, ROCSHMEM_CMP_GT, __float2half(1.0f));
    }
    rocshmem_ctx_half_sum_reduce_wg(ctx, rocshmem::ROCSHMEM_TEAM_WORLD, words + 1, words, 1);
    *right = ctx != ROCSHMEM_CTX_INVALID && __half2float(words[1]) == 1.5f * n;
    rocshmem_wg_ctx_destroy(&ctx);
    rocshmem_wg_finalize();
}
#endif

int main()
{
    int early_pe = rocshmem_my_pe(), early_count = rocshmem_n_pes(), provided = -1, major, minor,
        patch;
    auto &put = rocshmem_long_p;
    char name[ROCSHMEM_MAX_NAME_LEN];

    static_assert(std::tuple_size<rocshmem_uniqueid_t>::value == 128 &&
                  rocshmem::VERSION[0] == '3');
    static_assert(std::max(sizeof(name), ROCSHMEM_REDUCE_MIN_WRKDATA_SIZE) == 1024 &&
                  sizeof(rocshmem::rocshmem_ctx) == 2 * sizeof(void *));
    REQUIRE(rocshmem_init_thread(ROCSHMEM_THREAD_SINGLE, &provided) == ROCSHMEM_SUCCESS);
    REQUIRE(provided == ROCSHMEM_THREAD_MULTIPLE);
    REQUIRE(early_pe == rocshmem_my_pe() && early_count == rocshmem_n_pes());
    rocshmem_info_get_version(&major, &minor);
    REQUIRE(major == 1 && minor == 4);
    rocshmem_vendor_get_version_info(&major, &minor, &patch);
    REQUIRE(major == 3 && minor >= 3);
    rocshmem_info_get_name(name);
    REQUIRE(std::strncmp(name, "gdashmem", 8) == 0);
    REQUIRE(rocshmem_get_device_ctx() == gda_world_ctx(rocshmem_gda_world()));

    // The host touches the heap directly.
    auto *words = static_cast<long *>(rocshmem_calloc(8, sizeof(long)));
    int next = (early_pe + 1) % early_count;

    rocshmem_reset_stats();
    put(&words[0], 5, next);
    rocshmem_fence(next);
    put(&words[1], 6, next);
    rocshmem_long_wait_until_all_vector(words, 2, nullptr, ROCSHMEM_CMP_GE, 5L);
    REQUIRE(words[0] == 5 && words[1] == 6);
    rocshmem_threadfence_system();
    rocshmem_barrier(host::ROCSHMEM_TEAM_WORLD);
    rocshmem_ctx_long_broadcast(ROCSHMEM_CTX_DEFAULT, &words[2], &words[1], 1, 0, 0, 0, early_count,
                                &words[3]);
    REQUIRE(words[2] == (early_pe ? 6 : 0));
    rocshmem_dump_stats();

#if GDA_GPU_COMPILER
    add_halves<<<1, 1024>>>(reinterpret_cast<__half *>(&words[4]),
                            reinterpret_cast<int *>(&words[5]));
    REQUIRE(gda_device_synchronize() == GDA_OK && words[5] == 1);
#endif
    REQUIRE(rocshmem_hipmodule_init(nullptr) == ROCSHMEM_ERROR);
    rocshmem_barrier_all();
    if (std::getenv("LEAVE_EARLY") && early_pe == 1)
        rocshmem_global_exit(9);
    rocshmem_finalize();
    std::printf("PE %d of %d is done\n", early_pe, early_count);
}
