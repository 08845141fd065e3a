/* Fills the buffers before a row, and checks every element of its result. */
#include "bench.h"

struct data {
    struct job job;
    enum result result;
    enum element element;
    int stride, members;
    size_t count;    /* elements to fill or check */
    uint64_t *total; /* of wrong elements, or with COUNTED of the words */
};

GDA_SHARED_FN size_t size_of(enum element element)
{
    return element == BYTE                      ? 1
           : element == BFLOAT16                ? 2
           : element == INT || element == FLOAT ? 4
                                                : 8;
}

GDA_FN uint64_t bits_of(enum element element, unsigned value)
{
    union {
        float narrow;
        double wide;
        uint32_t word;
        uint64_t pair;
    } number;

    if (element < FLOAT)
        return value;
    if (element == DOUBLE) {
        number.wide = value;
        return number.pair;
    }
    number.narrow = (float)value;
    return element == FLOAT ? number.word : number.word >> 16;
}

GDA_KERNEL(fill, struct data, data)
{
    size_t size = size_of(data.element);

    for (size_t i = gda_global_id(); i < data.count * size; i += gda_global_size()) {
        uint64_t bits = bits_of(data.element, value_of(data.element, data.job.me, i / size));

        data.job.from[i] = (char)(bits >> 8 * (i % size));
        data.job.to[i] = 0;
    }
}

GDA_FN unsigned reduction_of(const struct data *data, size_t index)
{
    unsigned sum = 0, most = 0;

    for (int rank = 0; rank < data->members; rank++) {
        unsigned value = value_of(data->element, rank * data->stride, index);

        sum += value;
        most = value > most ? value : most;
    }
    return data->result == MAXIMUM ? most : sum;
}

GDA_FN unsigned expected(const struct data *data, size_t index)
{
    size_t each = data->job.bytes / size_of(data->element);
    size_t mine = (size_t)(data->job.me / data->stride) * each;

    switch (data->result) {
    case COPIED:
        return value_of(data->element, data->job.me, index);
    case BROADCAST:
        return value_of(data->element, 0, index);
    case GATHERED:
    case EXCHANGED:
        return value_of(data->element, (int)(index / each) * data->stride,
                        index % each + (data->result == EXCHANGED ? mine : 0));
    case SUMMED:
    case MAXIMUM:
        return reduction_of(data, index);
    case SUM_SCATTERED:
        return reduction_of(data, mine + index);
    default:
        return value_of(data->element, data->job.peer, index);
    }
}

GDA_KERNEL(check, struct data, data)
{
    size_t size = size_of(data.element);
    uint64_t total = 0;

    for (size_t i = gda_global_id(); i < data.count; i += gda_global_size()) {
        uint64_t bits = gda_load_system(data.job.to + i * size, (unsigned)size);

        total += data.result == COUNTED ? bits : bits != bits_of(data.element, expected(&data, i));
    }
    if (total)
        gda_fetch_add(data.total, total);
}

static struct data describe(const struct test *test, const struct job *job, int stride)
{
    struct data data = {*job,
                        test->result,
                        test->element,
                        stride,
                        (rocshmem_n_pes() + stride - 1) / stride,
                        job->window * job->callers * job->bytes / size_of(test->element),
                        job->flags};

    if (test->result == GATHERED || test->result == EXCHANGED || test->result == SUM_SCATTERED)
        data.count *= (size_t)data.members;
    return data;
}

static void launch(const struct gda_kernel *kernel, const struct data *data)
{
    must(gda_launch(kernel, GDA_GPU_COMPILER ? gda_grid(512, 256) : gda_grid(1, 32), data));
}

size_t buffer_bytes(const struct test *test, const struct job *job, int stride)
{
    return describe(test, job, stride).count * size_of(test->element);
}

void fill_buffers(const struct test *test, const struct job *job, int stride)
{
    struct data data = describe(test, job, stride);

    launch(&fill, &data);
}

bool result_is_right(const struct test *test, const struct job *job, int stride)
{
    struct data data = describe(test, job, stride);
    bool first = job->me == 0, last = job->me == rocshmem_n_pes() - 1;
    uint64_t total;

    if (test->result == NOTHING || job->me % stride ||
        (test->result <= ROUND_TRIP &&
         !(test->result == GOT ? first : last || (first && test->result == ROUND_TRIP))))
        return true;
    if (test->result == SUM_SCATTERED)
        data.count /= (size_t)data.members;
    must(gda_memset(data.total, 0, sizeof(total)));
    launch(&check, &data);
    must(gda_memcpy(&total, data.total, sizeof(total)));
    return total == (test->result == COUNTED ? job->callers * job->steps : 0);
}
