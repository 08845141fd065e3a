/*
 * SHMEM puts, signals and waits, for registers.sh. Groups of 1,024 threads leave each 64 registers,
 * and the first three kernels must fit in those. transfer_with_fence spills one.
 */
#include <rocshmem/rocshmem.h>

struct exchange {
    char *to, *from;
    uint64_t *signal;
    size_t bytes;
    unsigned rounds;
    int pe;
};

extern "C" __global__ void __launch_bounds__(1024, 1) transfer_by_group(struct exchange x)
{
    rocshmem_putmem_nbi_wg(x.to, x.from, x.bytes, x.pe);
    rocshmem_putmem_signal_wg(x.to, x.from, x.bytes, x.signal, 1, ROCSHMEM_SIGNAL_ADD, x.pe);
    rocshmem_signal_wait_until(x.signal, ROCSHMEM_CMP_GE, 1);
    rocshmem_quiet();
}

extern "C" __global__ void __launch_bounds__(1024, 1) transfer_with_signal(struct exchange x)
{
    for (unsigned round = 1; round <= x.rounds; round++) {
        rocshmem_putmem_signal_wave(x.to, x.from, x.bytes, x.signal, 1, ROCSHMEM_SIGNAL_ADD, x.pe);
        rocshmem_signal_wait_until(x.signal, ROCSHMEM_CMP_GE, round);
    }
}

extern "C" __global__ void __launch_bounds__(1024, 1) transfer_with_fence(struct exchange x)
{
    for (unsigned round = 1; round <= x.rounds; round++) {
        rocshmem_putmem_nbi_wave(x.to, x.from, x.bytes, x.pe);
        rocshmem_fence();
        rocshmem_signal_add(x.signal, 1, x.pe);
        rocshmem_signal_wait_until(x.signal, ROCSHMEM_CMP_GE, round);
    }
}

/* With no bound it may take more, but few enough for a group of 512 threads. */
extern "C" __global__ void transfer_back_and_forth(struct exchange x)
{
    for (unsigned round = 1; round <= x.rounds; round++) {
        if (x.pe)
            rocshmem_putmem_signal_wg(x.to, x.from, x.bytes, x.signal, round, ROCSHMEM_SIGNAL_ADD,
                                      x.pe);
        if (gda_thread_id() == 0)
            rocshmem_signal_wait_until(x.signal, ROCSHMEM_CMP_GE, round);
        gda_sync_group();
        if (!x.pe)
            rocshmem_putmem_signal_wg(x.to, x.from, x.bytes, x.signal, round, ROCSHMEM_SIGNAL_ADD,
                                      x.pe);
    }
}
