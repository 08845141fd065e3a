/* Detection of SHMEM calls before init, on a mock GPU that uses host memory. */
#include "unit.h"

#include "devices/preinit_guard.h"

#include <sys/wait.h>
#include <unistd.h>

static gda_ctx module_copy;
static uint32_t stray_call;

static gda_status copy(const struct gda_device *device, void *to, const void *from, size_t bytes)
{
    (void)device;
    memcpy(to, from, bytes);
    return GDA_OK;
}

static void *find_copy(void)
{
    return &module_copy;
}

static const struct gda_device gpu = {
    .kind = GDA_DEVICE_CUDA, .stray_call = &stray_call, .copy = copy};

TEST(a_stray_call_ends_the_process_with_its_name)
{
    char message[256] = "";
    int output[2], how;

    assert_int_equal(pipe(output), 0);
    if (fork() == 0) {
        dup2(output[1], STDERR_FILENO);
        if (gda_preinit_guard_start(&gpu) == GDA_OK && module_copy.stray_call)
            __atomic_store_n(module_copy.stray_call, 1 + GDA_OP_GET, __ATOMIC_RELAXED);
        sleep(10);
        _exit(EXIT_SUCCESS);
    }
    close(output[1]);
    assert_true(read(output[0], message, sizeof(message) - 1) > 0);
    close(output[0]);
    assert_contains(message, "get before init");
    assert_true(wait(&how) > 0 && WIFEXITED(how));
    assert_int_equal(WEXITSTATUS(how), EXIT_FAILURE);
}

TEST(a_launch_leaves_the_context_of_an_open_world_alone)
{
    assert_int_equal(gda_preinit_guard_start(&gpu), GDA_OK);
    assert_ptr_equal(module_copy.stray_call, &stray_call);
    gda_preinit_guard_suspend();
    assert_null(module_copy.stray_call);

    module_copy.n_pes = 2;
    assert_int_equal(gda_preinit_guard_start(&gpu), GDA_OK);
    assert_int_equal(module_copy.n_pes, 2);

    gda_preinit_guard_allow();
    assert_int_equal(gda_preinit_guard_start(&gpu), GDA_OK);
    assert_ptr_equal(module_copy.stray_call, &stray_call);
    gda_preinit_guard_suspend();
}

int main(void)
{
    static struct gda_module module = {
        .abi = GDA_DEVICE_ABI, .device = GDA_DEVICE_CUDA, .find_ctx = find_copy};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stray_call_ends_the_process_with_its_name),
        cmocka_unit_test(a_launch_leaves_the_context_of_an_open_world_alone),
    };

    gda_module_register(&module);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
