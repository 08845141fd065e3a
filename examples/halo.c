/*
 * Jacobi iteration on a grid that wraps around at its edges. Each PE holds a band of rows, and a
 * copy (the halo) of the row above and the row below. In each step two work-groups compute the
 * band's edge rows and send them to the neighbours, while the other groups compute the inside.
 *
 * No barrier or quiet is needed. When a neighbour's signal for a step arrives, that neighbour has
 * received our previous edge and finished reading it. So both the source and the destination of
 * that earlier put can be reused.
 */
#include "example.h"

struct step {
    float *from, *to;  /* rows 1 to `rows`, between two halo rows */
    uint64_t *arrived; /* one signal for each halo: how many steps have arrived */
    unsigned rows, columns, done;
};

GDA_SHARED_FN float average(const float *above, const float *row, const float *below,
                            unsigned column, unsigned columns)
{
    float sides = row[(column + columns - 1) % columns] + row[(column + 1) % columns];

    return (above[column] + below[column] + sides) / 4;
}

GDA_FN void compute_row(const struct step *step, size_t row)
{
    const float *from = step->from + row * step->columns;

    for (unsigned column = gda_thread_id(); column < step->columns; column += gda_group_size())
        step->to[row * step->columns + column] =
            average(from - step->columns, from, from + step->columns, column, step->columns);
}

GDA_FN void exchange_edge(const struct step *step, bool lower)
{
    size_t edge = lower ? step->rows : 1, their_halo = lower ? 0 : step->rows + 1;
    int neighbour = (rocshmem_my_pe() + (lower ? 1 : rocshmem_n_pes() - 1)) % rocshmem_n_pes();

    if (gda_thread_id() == 0)
        rocshmem_signal_wait_until(&step->arrived[lower], ROCSHMEM_CMP_GE, step->done);
    gda_sync_group();
    compute_row(step, edge);
    rocshmem_float_put_signal_nbi_wg(step->to + their_halo * step->columns,
                                     step->to + edge * step->columns, step->columns,
                                     &step->arrived[!lower], 1, ROCSHMEM_SIGNAL_ADD, neighbour);
}

GDA_KERNEL(relax, struct step, step)
{
    if (gda_group_id() < 2)
        exchange_edge(&step, gda_group_id() == 1);
    else
        for (unsigned row = gda_group_id(); row < step.rows; row += gda_group_count() - 2)
            compute_row(&step, row);
}

static unsigned rows = 128, columns = 1024, steps = 100, groups = 16, threads = 256;

static size_t torus_rows(void)
{
    return (size_t)rocshmem_n_pes() * rows;
}

static float *row_of(float *torus, size_t row)
{
    return torus + row % torus_rows() * columns;
}

/* The same steps on the whole torus, by the host alone. */
static void relax_on_host(float *torus)
{
    size_t cells = torus_rows() * columns;
    float *next = (float *)host_zeros(cells, sizeof(float));

    for (unsigned step = 0; step < steps; step++) {
        for (size_t row = 1; row <= torus_rows(); row++) {
            const float *above = row_of(torus, row - 1), *below = row_of(torus, row + 1);
            float *from = row_of(torus, row), *to = row_of(next, row);

            for (unsigned column = 0; column < columns; column++)
                to[column] = average(above, from, below, column, columns);
        }
        memcpy(torus, next, cells * sizeof(float));
    }
    free(next);
}

int main(int argc, char **argv)
{
    const struct example_option options[] = {{"rows", &rows},       {"columns", &columns},
                                             {"steps", &steps},     {"groups", &groups},
                                             {"threads", &threads}, {NULL, NULL}};
    size_t row_bytes, first;
    float *torus, *band;
    struct step step;
    gda_event timer;
    double elapsed;

    read_options(argc, argv, options);
    require(rows >= 2 && groups >= 3, "rows must be at least 2, and groups at least 3");
    choose_device();
    rocshmem_init();
    row_bytes = columns * sizeof(float);
    first = (size_t)rocshmem_my_pe() * rows;
    step.rows = rows;
    step.columns = columns;
    step.from = (float *)symmetric_zeros(rows + 2, row_bytes);
    step.to = (float *)symmetric_zeros(rows + 2, row_bytes);
    step.arrived = (uint64_t *)symmetric_zeros(2, sizeof(uint64_t));

    torus = (float *)host_zeros(torus_rows(), row_bytes);
    for (size_t i = 0; i < torus_rows() * columns; i++)
        torus[i] = (float)(i * i % 1009);
    for (size_t row = 0; row < rows + 2; row++)
        must(gda_memcpy(step.from + row * columns, row_of(torus, torus_rows() + first + row - 1),
                        row_bytes));

    rocshmem_barrier_all();
    timer = start_timer();
    for (step.done = 0; step.done < steps; step.done++) {
        float *spent = step.from;

        must(gda_launch(&relax, gda_grid(groups, threads), &step));
        step.from = step.to;
        step.to = spent;
    }
    elapsed = microseconds_since(timer);

    band = (float *)host_zeros(rows, row_bytes);
    must(gda_memcpy(band, step.from + columns, rows * row_bytes));
    relax_on_host(torus);
    for (size_t i = 0; i < (size_t)rows * columns; i++)
        require(band[i] == torus[first * columns + i], "halo: the result differs from the host's");
    rocshmem_barrier_all();
    if (rocshmem_my_pe() == 0)
        printf("halo: %d PEs, %u rows of %u each: correct, %.1f us a step\n", rocshmem_n_pes(),
               rows, columns, elapsed / steps);
    free(band);
    free(torus);
    rocshmem_finalize();
    return EXIT_SUCCESS;
}
