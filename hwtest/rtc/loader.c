/* loader CUBIN: runs the kernels of kernels.cpp, in a world of the verbs and in rocSHMEM's. */
#include "../suite/harness.h"
#include "ring.h"

#include <dlfcn.h>

enum {
    WORDS = 10000,
    ROUNDS = 3,
};

static int (*load)(void **, const char *), (*find)(void **, void *, const char *);
static int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void *, void **, void **);

static void run_ring(gda_world *world, void *module, const char *name)
{
    static uint64_t arrived[WORDS];
    struct ring ring = {.ctx = gda_world_ctx(world), .count = WORDS};
    int n_pes = gda_n_pes(ring.ctx), left = (gda_my_pe(ring.ctx) + n_pes - 1) % n_pes;
    void *kernel, *block, *arguments[] = {&ring};

    case_name = name;
    REQUIRE_OK(gda_malloc(world, (2 * WORDS + 1) * sizeof(uint64_t), &block));
    ring.out = block;
    ring.in = ring.out + WORDS;
    ring.signal = ring.in + WORDS;
    REQUIRE_OK(gda_memset(ring.signal, 0, sizeof(uint64_t)));
    REQUIRE(find(&kernel, module, name), 0);
    for (ring.round = 1; ring.round <= ROUNDS; ring.round++) {
        REQUIRE_OK(gda_barrier(ring.ctx, GDA_THREAD));
        REQUIRE(launch(kernel, 1, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL), 0);
        REQUIRE_OK(gda_memcpy(arrived, ring.in, sizeof(arrived)));
        for (size_t i = 0; i < WORDS; i++)
            REQUIRE(arrived[i], ring_word(left, ring.round, i));
    }
    printf("%s moved every word over %s\n", name, gda_provider_name(world, left));
}

int main(int argc, char **argv)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *module;
    gda_world *world;

    REQUIRE(argc == 2 && driver, true);
    *(void **)&load = dlsym(driver, "cuModuleLoad");
    *(void **)&find = dlsym(driver, "cuModuleGetFunction");
    *(void **)&launch = dlsym(driver, "cuLaunchKernel");

    REQUIRE_OK(gda_init(NULL, &world));
    REQUIRE(load(&module, argv[1]), 0);
    REQUIRE_OK(gda_check_module(world, module));
    run_ring(world, module, "with_verbs");
    REQUIRE_OK(gda_finalize(world));

    rocshmem_init();
    REQUIRE(rocshmem_hipmodule_init(module, NULL), 0);
    run_ring(rocshmem_gda_world(), module, "with_shmem");
    rocshmem_finalize();
    return EXIT_SUCCESS;
}
