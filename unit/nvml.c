/* The link to a GPU that CUDA does not show, on a stand-in for NVML with three GPUs. */
#include "unit.h"

#include <dlfcn.h>
#include <stdbool.h>

static const char *const addresses[] = {"0000:19:00.0", "0000:3B:00.0", "0000:9B:00.0"};
static bool is_installed;
static int users;

static int nvml_init(void)
{
    users++;
    return 0;
}

static int nvml_shut_down(void)
{
    users--;
    return 0;
}

static int nvml_find(const char *address, const void **gpu)
{
    for (size_t i = 0; i < 3 && users; i++)
        if (strcmp(address, addresses[i]) == 0) {
            *gpu = addresses[i];
            return 0;
        }
    return 6; /* NVML_ERROR_NOT_FOUND */
}

/* Only the first two have NVLink. The third can read and write, which are capabilities 0 and 1. */
static int nvml_ask(const void *from, const void *to, int capability, int *status)
{
    bool has_nvlink = from != addresses[2] && to != addresses[2];

    *status = capability < 2 || (has_nvlink && capability == 3) ? 0 : 5; /* OK, NOT_SUPPORTED */
    return 0;
}

static void *look_up(const char *name)
{
    if (strcmp(name, "nvmlInit_v2") == 0)
        return (void *)nvml_init;
    if (strcmp(name, "nvmlDeviceGetHandleByPciBusId_v2") == 0)
        return (void *)nvml_find;
    if (strcmp(name, "nvmlDeviceGetP2PStatus") == 0)
        return (void *)nvml_ask;
    return strcmp(name, "nvmlShutdown") == 0 ? (void *)nvml_shut_down : NULL;
}

#define dlopen(name, flags) (is_installed ? &users : NULL)
#define dlsym(library, name) look_up(name)
#include "devices/gpu/nvml.c" // NOLINT(bugprone-suspicious-include)

TEST(nvml_tells_nvlink_from_pcie)
{
    bool has_atomics;

    is_installed = true;
    assert_int_equal(gda_nvml_link_has_atomics(addresses[0], addresses[1], &has_atomics), GDA_OK);
    assert_true(has_atomics);
    assert_int_equal(gda_nvml_link_has_atomics(addresses[0], addresses[2], &has_atomics), GDA_OK);
    assert_false(has_atomics);
    assert_int_equal(users, 0);
}

TEST(no_answer_is_an_error)
{
    bool has_atomics;

    is_installed = true;
    assert_int_equal(gda_nvml_link_has_atomics(addresses[0], "0000:FF:00.0", &has_atomics),
                     GDA_ERR_UNSUPPORTED);
    assert_contains(gda_last_error(), "the GPU at 0000:FF:00.0 is hidden");
    is_installed = false;
    assert_int_equal(gda_nvml_link_has_atomics(addresses[0], addresses[1], &has_atomics),
                     GDA_ERR_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvml_tells_nvlink_from_pcie),
        cmocka_unit_test(no_answer_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
