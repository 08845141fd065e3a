/* Settings and provider lists, as people type them. */
#include "unit.h"

#include "util/providers.h"
#include "util/settings.h"

static struct gda_settings settings;

static gda_status load_with(const char *name, const char *value)
{
    gda_status status;

    setenv(name, value, 1);
    status = gda_settings_load(&settings);
    unsetenv(name);
    return status;
}

static int clear_environment(void **state)
{
    (void)state;
    return clearenv();
}

TEST(sizes_take_units)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {{"2G", 2ull << 30},     {"512MiB", 512 << 20}, {"0x100000", 1 << 20},
                 {" 64 mb\r", 64 << 20}, {"1.5g", 3 << 29},     {"", 1 << 30}};

    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        assert_int_equal(load_with("ROCSHMEM_HEAP_SIZE", sizes[i].text), GDA_OK);
        assert_int_equal(settings.heap_size, sizes[i].bytes);
    }
}

TEST(bad_values_name_the_good_ones)
{
    static const char *const sizes[] = {"-1",         "2X", "G", "1", "99999999999999999999",
                                        "9999999999T"};

    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        assert_int_equal(load_with("ROCSHMEM_HEAP_SIZE", sizes[i]), GDA_ERR_INVALID);
        assert_contains(gda_last_error(), "a size such as 512M");
    }
    assert_int_equal(load_with("ROCSHMEM_DEVICE", "gpu"), GDA_ERR_INVALID);
    assert_contains(gda_last_error(), "one of cpu|hip|cuda|auto");
}

TEST(seconds_and_flags)
{
    assert_int_equal(load_with("ROCSHMEM_TIMEOUT", "0.25"), GDA_OK);
    assert_int_equal(settings.timeout, 250000000);
    assert_int_equal(load_with("ROCSHMEM_TIMEOUT", "Off"), GDA_OK);
    assert_int_equal(settings.timeout, 0);
    assert_int_equal(load_with("ROCSHMEM_CPU_LOCKSTEP", "TRUE"), GDA_OK);
    assert_true(settings.cpu_lockstep);
    assert_int_equal(settings.timeout, 600000000000);
}

TEST(a_choice_with_on_and_off_takes_any_word_for_them)
{
    static const char *const words[][2] = {
        {"1", "on"}, {"True", "on"}, {"0", "off"}, {"no", "off"}};

    for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
        uint64_t meant;

        assert_int_equal(load_with("ROCSHMEM_GDA_FLUSH", words[i][1]), GDA_OK);
        meant = settings.flush;
        assert_int_equal(load_with("ROCSHMEM_GDA_FLUSH", words[i][0]), GDA_OK);
        assert_int_equal(settings.flush, meant);
    }
    assert_int_equal(load_with("ROCSHMEM_GDA_DOORBELL", "1"), GDA_ERR_INVALID);
}

TEST(numbers_are_decimal_unless_they_say_otherwise)
{
    assert_int_equal(load_with("ROCSHMEM_GDA_NUM_QPS_PER_PE", "010"), GDA_OK);
    assert_int_equal(settings.qps_per_pe, 10);
    assert_int_equal(load_with("ROCSHMEM_TIMEOUT", ".5"), GDA_OK);
    assert_int_equal(settings.timeout, 500000000);
    assert_int_equal(load_with("ROCSHMEM_TIMEOUT", "0x"), GDA_ERR_INVALID);
    assert_int_equal(load_with("ROCSHMEM_GDA_ENABLE_DMABUF", "Off\r"), GDA_OK);
    assert_false(settings.dmabuf);
    assert_int_equal(load_with("ROCSHMEM_DEBUG_LEVEL", "WARN:noversion"), GDA_OK);
}

TEST(other_names_count_when_the_setting_is_unset)
{
    setenv("ROCSHMEM_GDA_NUM_QPS_PER_PE_DEFAULT_CTX", "3", 1);
    assert_int_equal(load_with("ROCSHMEM_GDA_NUM_QPS_PER_PE_USR_CTX", "2"), GDA_OK);
    assert_int_equal(settings.qps_per_pe, 3);
    assert_int_equal(load_with("ROCSHMEM_GDA_NUM_QPS_PER_PE", "1"), GDA_OK);
    assert_int_equal(settings.qps_per_pe, 1);
    assert_int_equal(load_with("ROCSHMEM_SQ_SIZE", "100"), GDA_ERR_INVALID);
    assert_contains(gda_last_error(), "ROCSHMEM_SQ_SIZE=100");
    assert_int_equal(settings.sq_size, 1024);
}

TEST(only_near_misses_draw_a_suggestion)
{
    static const char *const misses[][2] = {
        {"ROCSHMEM_HEAPSIZE", "ROCSHMEM_HEAP_SIZE"},
        {"ROCSHMEM_PROVIDERS", "ROCSHMEM_PROVIDER"},
        {"ROCSHMEM_TIMOEUT", "ROCSHMEM_TIMEOUT"},
        {"rocshmem_device", "ROCSHMEM_DEVICE"},
        {"ROCSHMEM_GID_INDEX", "ROCSHMEM_GDA_GID_INDEX"},
        {"ROCSHMEM_MAX_CONTEXTS", "ROCSHMEM_MAX_NUM_CONTEXTS"},
    };
    static const char *const others[] = {
        "ROCSHMEM_HEAP_SIZE", "ROCSHMEM_SQ_SIZE", "ROCSHMEM_SLAB_SIZE", "ROCSHMEM_DIR",
        "ROCSHMEM_HOME",      "ROCSHMEM_ROOT",    "ROCSHMEM_VERSION",   "ROCSHMEM_INSTALL_DIR",
        "ROCSHMEM_SIZE",      "ROCSHMEM_",        "NVSHMEM_HEAP_SIZE",  "",
    };

    for (size_t i = 0; i < sizeof(misses) / sizeof(*misses); i++) {
        assert_non_null(gda_setting_like(misses[i][0]));
        assert_string_equal(gda_setting_like(misses[i][0]), misses[i][1]);
    }
    for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
        assert_null(gda_setting_like(others[i]));
}

static const char *list_for(const char *name, const char *value)
{
    static char text[128];
    struct gda_provider_list list;

    assert_int_equal(load_with(name, value), GDA_OK);
    if (gda_provider_list_from(&settings, &list) != GDA_OK)
        return gda_last_error();
    gda_provider_list_format(&list, text, sizeof(text));
    return text;
}

TEST(provider_lists)
{
    assert_string_equal(list_for("ROCSHMEM_PROVIDER", " MLX5 , ipc,mlx5 "), "mlx5,ipc");
    assert_contains(list_for("ROCSHMEM_PROVIDER", "gda"), "mlx5");
    assert_null(strstr(list_for("ROCSHMEM_PROVIDER", "gda"), "ipc"));
    assert_contains(list_for("ROCSHMEM_PROVIDER", ","), "unknown provider");
    assert_string_equal(list_for("ROCSHMEM_BACKEND", "ipc"), "ipc");
    assert_contains(list_for("ROCSHMEM_GDA_PROVIDER", "ipc"), "ROCSHMEM_GDA_PROVIDER names");
    setenv("ROCSHMEM_GDA_PROVIDER", "mlx5", 1);
    assert_string_equal(list_for("ROCSHMEM_BACKEND", "gda"), "ipc,mlx5");
    assert_string_equal(list_for("ROCSHMEM_PROVIDER", "ipc"), "ipc");
    setenv("ROCSHMEM_DISABLE_MIXED_IPC", "1", 1);
    assert_string_equal(list_for("ROCSHMEM_BACKEND", "gda"), "mlx5");
}

TEST(each_word_of_a_choice_gives_its_enumerator)
{
#define CHOICE(name, field, word, value) {"ROCSHMEM_" name, word, &settings.field, value}
    static const struct {
        const char *name, *word;
        const uint64_t *field;
        uint64_t value;
    } choices[] = {
        CHOICE("DEVICE", device, "cuda", GDA_DEVICE_CUDA),
        CHOICE("DEVICE", device, "auto", GDA_DEVICE_AUTO),
        CHOICE("HEAP_MEMORY", heap_memory, "host", GDA_HEAP_ON_HOST),
        CHOICE("ON_ERROR", on_error, "return", GDA_ON_ERROR_RETURN),
        CHOICE("DEBUG_LEVEL", debug_level, "warn", GDA_LOG_WARN),
        CHOICE("DEBUG_LEVEL", debug_level, "info", GDA_LOG_INFO),
        CHOICE("DEBUG_LEVEL", debug_level, "trace", GDA_LOG_TRACE),
        CHOICE("GDA_DOORBELL", doorbell, "gpu", GDA_DOORBELL_GPU),
        CHOICE("GDA_DOORBELL", doorbell, "cpu", GDA_DOORBELL_CPU),
        CHOICE("GDA_FLUSH", flush, "on", GDA_FLUSH_ON),
        CHOICE("GDA_FLUSH", flush, "off", GDA_FLUSH_OFF),
        CHOICE("RO_CARRIER", ro_carrier, "mpi", GDA_NETMOD_MPI),
        CHOICE("RO_CARRIER", ro_carrier, "libfabric", GDA_NETMOD_LIBFABRIC),
    };

    for (size_t i = 0; i < sizeof(choices) / sizeof(*choices); i++) {
        assert_int_equal(load_with(choices[i].name, choices[i].word), GDA_OK);
        assert_int_equal(*choices[i].field, choices[i].value);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(sizes_take_units, clear_environment),
        cmocka_unit_test_setup(bad_values_name_the_good_ones, clear_environment),
        cmocka_unit_test_setup(seconds_and_flags, clear_environment),
        cmocka_unit_test_setup(a_choice_with_on_and_off_takes_any_word_for_them, clear_environment),
        cmocka_unit_test_setup(numbers_are_decimal_unless_they_say_otherwise, clear_environment),
        cmocka_unit_test_setup(other_names_count_when_the_setting_is_unset, clear_environment),
        cmocka_unit_test_setup(only_near_misses_draw_a_suggestion, clear_environment),
        cmocka_unit_test_setup(each_word_of_a_choice_gives_its_enumerator, clear_environment),
        cmocka_unit_test_setup(provider_lists, clear_environment),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
