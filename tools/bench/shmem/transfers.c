/* Puts and gets in each scope, by many callers at once, with one quiet at the end. */
#include "bench.h"

#define TRANSFER_KERNEL(name, scope, call, ...)                                                    \
    GDA_KERNEL(name, struct job, job)                                                              \
    {                                                                                              \
        for (unsigned step = 0; step < job.steps; step++) {                                        \
            size_t offset = offset_of(&job, scope, step);                                          \
                                                                                                   \
            call(job.to + offset, job.from + offset, job.bytes, __VA_ARGS__);                      \
        }                                                                                          \
        gda_sync_group();                                                                          \
        if (gda_thread_id() == 0)                                                                  \
            rocshmem_quiet();                                                                      \
    }

#define SIGNAL_AND_PEER &job.flags[16 * gda_group_id()], 1, ROCSHMEM_SIGNAL_ADD, job.peer

TRANSFER_KERNEL(put, GDA_THREAD, rocshmem_putmem, job.peer)
TRANSFER_KERNEL(put_nbi, GDA_THREAD, rocshmem_putmem_nbi, job.peer)
TRANSFER_KERNEL(get, GDA_THREAD, rocshmem_getmem, job.peer)
TRANSFER_KERNEL(put_signal, GDA_THREAD, rocshmem_putmem_signal_nbi, SIGNAL_AND_PEER)
TRANSFER_KERNEL(put_nbi_wave, GDA_WAVE, rocshmem_putmem_nbi_wave, job.peer)
TRANSFER_KERNEL(get_nbi_wave, GDA_WAVE, rocshmem_getmem_nbi_wave, job.peer)
TRANSFER_KERNEL(put_signal_wave, GDA_WAVE, rocshmem_putmem_signal_nbi_wave, SIGNAL_AND_PEER)
TRANSFER_KERNEL(put_nbi_wg, GDA_GROUP, rocshmem_putmem_nbi_wg, job.peer)
TRANSFER_KERNEL(get_wg, GDA_GROUP, rocshmem_getmem_wg, job.peer)
TRANSFER_KERNEL(put_signal_wg, GDA_GROUP, rocshmem_putmem_signal_nbi_wg, SIGNAL_AND_PEER)

#define RATE(kernel, scope, result, ...)                                                           \
    {"rate/" #kernel, &kernel, NULL, scope, 32, 256, result, BYTE, {__VA_ARGS__}, 0, false}
#define BANDWIDTH(name, kernel, groups, result, bytes, skew)                                       \
    {"bandwidth/" name, &kernel, NULL, GDA_GROUP, groups, 512, result, BYTE, {bytes}, skew, false}

const struct test *transfer_tests(void)
{
    static const struct test tests[] = {
        RATE(put, GDA_THREAD, PUT, 8, 64),
        RATE(put_nbi, GDA_THREAD, PUT, 16, 256),
        RATE(get, GDA_THREAD, GOT, 8, 64),
        RATE(put_signal, GDA_THREAD, PUT, 64),
        RATE(put_nbi_wave, GDA_WAVE, PUT, 100, 256, 4 * KIB, 14 * KIB),
        RATE(get_nbi_wave, GDA_WAVE, GOT, 256, 4 * KIB),
        RATE(put_signal_wave, GDA_WAVE, PUT, 256, 4 * KIB),
        RATE(put_nbi_wg, GDA_GROUP, PUT, 4 * KIB, 64 * KIB),
        RATE(get_wg, GDA_GROUP, GOT, 4 * KIB, 64 * KIB),
        RATE(put_signal_wg, GDA_GROUP, PUT, 4 * KIB, 64 * KIB),
        BANDWIDTH("put_1_group", put_nbi_wg, 1, PUT, 16 * MIB, 0),
        BANDWIDTH("put_16_groups", put_nbi_wg, 16, PUT, 8 * MIB, 0),
        BANDWIDTH("put_16_groups_misaligned", put_nbi_wg, 16, PUT, 8 * MIB, 1),
        BANDWIDTH("put_128_groups", put_nbi_wg, 128, PUT, 2 * MIB, 0),
        BANDWIDTH("get_16_groups", get_wg, 16, GOT, 8 * MIB, 0),
        GDA_ZERO,
    };

    return tests;
}
