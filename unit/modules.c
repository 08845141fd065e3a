/* A GPU module that is loaded at run time must match the library and the job's providers. */
#include "unit.h"

#include "devices/modules.h"

TEST(a_module_with_other_headers_is_refused)
{
    assert_int_equal(gda_modules_check_stamp((struct gda_module_stamp){GDA_DEVICE_ABI, -1}, 1),
                     GDA_OK);
    assert_int_equal(gda_modules_check_stamp((struct gda_module_stamp){~GDA_DEVICE_ABI, -1}, 1),
                     GDA_ERR_UNSUPPORTED);
    assert_contains(gda_last_error(), "headers of another gdashmem");
}

TEST(a_module_without_a_provider_of_the_job_is_refused)
{
    struct gda_module_stamp only_mlx5 = {GDA_DEVICE_ABI, GDA_PROVIDER_mlx5};
    unsigned mlx5 = 1u << GDA_PROVIDER_mlx5, ipc = 1u << GDA_PROVIDER_ipc;

    assert_int_equal(gda_modules_check_stamp(only_mlx5, mlx5), GDA_OK);
    assert_int_equal(gda_modules_check_stamp(only_mlx5, mlx5 | ipc), GDA_ERR_UNSUPPORTED);
    assert_contains(gda_last_error(), "-DGDA_ONLY_PROVIDER=mlx5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_with_other_headers_is_refused),
        cmocka_unit_test(a_module_without_a_provider_of_the_job_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
