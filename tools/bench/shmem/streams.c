/* Host calls on a stream. A size is for each pair of PEs, or that of a reduction's result. */
#include "bench.h"

#include <gdashmem/streams.h>

/* No call of the library: what the GPU can do when all PEs copy their own memory at once. */
static void copy(const struct job *job)
{
    must(gda_memcpy_async(job->to, job->from, job->bytes, NULL));
}

static void put(const struct job *job)
{
    rocshmem_putmem_on_stream(job->to, job->from, job->bytes, job->peer, NULL);
}

static void get(const struct job *job)
{
    rocshmem_getmem_on_stream(job->to, job->from, job->bytes, job->peer, NULL);
}

static void put_signal(const struct job *job)
{
    rocshmem_putmem_signal_on_stream(job->to, job->from, job->bytes, job->flags, 1,
                                     ROCSHMEM_SIGNAL_ADD, job->peer, NULL);
}

static void barrier(const struct job *job)
{
    (void)job;
    rocshmem_barrier_all_on_stream(NULL);
}

static void broadcast(const struct job *job)
{
    must(gda_broadcast_on_stream(rocshmem_gda_world(), job->team, job->to, job->from, job->bytes, 0,
                                 NULL));
}

static void alltoall(const struct job *job)
{
    must(gda_alltoall_on_stream(rocshmem_gda_world(), job->team, job->to, job->from, job->bytes,
                                NULL));
}

/* Under rocSHMEM's name, which can meet members that call from kernels. */
static void alltoallmem(const struct job *job)
{
    rocshmem_alltoallmem_on_stream(job->team, job->to, job->from, job->bytes, NULL);
}

static void fcollect(const struct job *job)
{
    must(gda_allgather_on_stream(rocshmem_gda_world(), job->team, job->to, job->from, job->bytes,
                                 NULL));
}

static void sum_scatter(const struct job *job)
{
    must(gda_reduce_scatter_on_stream(rocshmem_gda_world(), job->team, job->to, job->from,
                                      job->bytes / 4, GDA_FLOAT32, GDA_REDUCE_SUM, NULL));
}

static void sum_float(const struct job *job)
{
    must(gda_allreduce_on_stream(rocshmem_gda_world(), job->team, job->to, job->from,
                                 job->bytes / 4, GDA_FLOAT32, GDA_REDUCE_SUM, NULL));
}

static void sum_bfloat16(const struct job *job)
{
    must(gda_allreduce_on_stream(rocshmem_gda_world(), job->team, job->to, job->from,
                                 job->bytes / 2, GDA_BFLOAT16, GDA_REDUCE_SUM, NULL));
}

#define ON_STREAM(call, result, element, ...)                                                      \
    {"stream/" #call, NULL, call, GDA_GROUP, 1, 1, result, element, {__VA_ARGS__}, 0, false}

const struct test *stream_tests(void)
{
    static const struct test tests[] = {
        ON_STREAM(put, PUT, BYTE, 4 * KIB, 16 * MIB),
        ON_STREAM(get, GOT, BYTE, 4 * KIB, 16 * MIB),
        ON_STREAM(put_signal, PUT, BYTE, 4 * KIB, 16 * MIB),
        ON_STREAM(barrier, NOTHING, BYTE, 0),
        ON_STREAM(broadcast, BROADCAST, BYTE, 4 * KIB, MIB, 16 * MIB),
        ON_STREAM(alltoall, EXCHANGED, BYTE, 4 * KIB, 2 * MIB, 8 * MIB),
        ON_STREAM(alltoallmem, EXCHANGED, BYTE, 4 * KIB, 2 * MIB),
        ON_STREAM(fcollect, GATHERED, BYTE, 4 * KIB, 2 * MIB),
        ON_STREAM(sum_scatter, SUM_SCATTERED, FLOAT, 4 * KIB, 2 * MIB),
        ON_STREAM(sum_float, SUMMED, FLOAT, 4 * KIB, MIB, 16 * MIB),
        ON_STREAM(sum_bfloat16, SUMMED, BFLOAT16, 4 * KIB, MIB, 16 * MIB),
        {"raw/copy", NULL, copy, GDA_GROUP, 1, 1, COPIED, BYTE, {16 * MIB, 64 * MIB}, 0, false},
        GDA_ZERO,
    };

    return tests;
}
