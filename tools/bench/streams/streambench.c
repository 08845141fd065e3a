/*
 * streambench [-m MAX_BYTES] [NAME...]: times the collectives on a stream, and prints CSV.
 *
 * A row's bytes are those of its larger buffer. Its time is for one call, on the slowest PE: the
 * median of 5 runs of 20 calls, launched one by one and then replayed as a graph. Only rows whose
 * name contains a NAME are run. Each result is checked at both ends and in the middle.
 */
#include <gdashmem/streams.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALLS = 20,
    RUNS = 5,
    PERIOD = 7, /* element i of PE p is (i + p) % PERIOD + 1 */
};

enum {
    MEMCPY = GDA_REDUCE_SCATTER + 1, /* every PE copies within its own heap */
    PUT,                             /* every PE puts to the next */
};

struct row {
    const char *name;
    int pattern;
    gda_datatype type;
    gda_reduce_op op;
    bool ordinary_to, ordinary_from;
    size_t least_bytes;
};

static const struct row rows[] = {
    {"sum bf16 symmetric", GDA_REDUCE, GDA_BFLOAT16, GDA_REDUCE_SUM, false, false, 4096},
    {"sum bf16 to ordinary", GDA_REDUCE, GDA_BFLOAT16, GDA_REDUCE_SUM, true, false, 4096},
    {"sum bf16 ordinary", GDA_REDUCE, GDA_BFLOAT16, GDA_REDUCE_SUM, true, true, 4096},
    {"sum float symmetric", GDA_REDUCE, GDA_FLOAT32, GDA_REDUCE_SUM, false, false, 4096},
    {"sum float to ordinary", GDA_REDUCE, GDA_FLOAT32, GDA_REDUCE_SUM, true, false, 4096},
    {"sum float ordinary", GDA_REDUCE, GDA_FLOAT32, GDA_REDUCE_SUM, true, true, 4096},
    {"type sum half", GDA_REDUCE, GDA_FLOAT16, GDA_REDUCE_SUM, false, false, 16 << 20},
    {"type max double", GDA_REDUCE, GDA_FLOAT64, GDA_REDUCE_MAX, false, false, 16 << 20},
    {"type max int8", GDA_REDUCE, GDA_INT8, GDA_REDUCE_MAX, false, false, 16 << 20},
    {"type sum int32", GDA_REDUCE, GDA_INT32, GDA_REDUCE_SUM, false, false, 16 << 20},
    {"scatter symmetric", GDA_REDUCE_SCATTER, GDA_INT32, GDA_REDUCE_SUM, false, false, 65536},
    {"scatter ordinary", GDA_REDUCE_SCATTER, GDA_INT32, GDA_REDUCE_SUM, true, true, 65536},
    {"allgather symmetric", GDA_FCOLLECT, GDA_INT32, GDA_REDUCE_SUM, false, false, 65536},
    {"allgather ordinary", GDA_FCOLLECT, GDA_INT32, GDA_REDUCE_SUM, true, true, 65536},
    {"alltoall symmetric", GDA_ALLTOALL, GDA_INT32, GDA_REDUCE_SUM, false, false, 65536},
    {"alltoall ordinary", GDA_ALLTOALL, GDA_INT32, GDA_REDUCE_SUM, true, true, 65536},
    {"broadcast symmetric", GDA_BROADCAST, GDA_INT32, GDA_REDUCE_SUM, false, false, 65536},
    {"broadcast ordinary", GDA_BROADCAST, GDA_INT32, GDA_REDUCE_SUM, true, true, 65536},
    {"copy by memcpy", MEMCPY, GDA_INT32, GDA_REDUCE_SUM, false, false, 16 << 20},
    {"copy by put", PUT, GDA_INT32, GDA_REDUCE_SUM, false, false, 16 << 20},
};

static gda_world *world;
static gda_stream stream;
static gda_event started, stopped;
static int me, n_pes;
static size_t max_bytes = 64 << 20;
static char *targets[2], *sources[2]; /* symmetric, and ordinary */

static void require(gda_status status)
{
    if (status == GDA_OK)
        return;
    fprintf(stderr, "streambench: %s\n", gda_last_error());
    exit(EXIT_FAILURE);
}

static size_t size_of(gda_datatype type)
{
    return type == GDA_INT8                           ? 1
           : type == GDA_FLOAT64                      ? 8
           : type == GDA_INT32 || type == GDA_FLOAT32 ? 4
                                                      : 2;
}

/* For small positive numbers. */
static uint64_t encode(gda_datatype type, int value)
{
    double real = value;
    uint64_t bits;

    memcpy(&bits, &real, sizeof(bits));
    switch (type) {
    case GDA_FLOAT16:
        return (bits >> 42) - (1008 << 10);
    case GDA_BFLOAT16:
        return (bits >> 45) - (896 << 7);
    case GDA_FLOAT32:
        return (bits >> 29) - ((uint64_t)896 << 23);
    default:
        return type == GDA_FLOAT64 ? bits : (uint64_t)value;
    }
}

static int given(int pe, size_t index)
{
    return (int)((index + (size_t)pe) % PERIOD) + 1;
}

static void fill(char *source, gda_datatype type)
{
    size_t size = size_of(type), done = PERIOD * size;
    char period[PERIOD * sizeof(uint64_t)];

    for (size_t i = 0; i < PERIOD; i++) {
        uint64_t bits = encode(type, given(me, i));

        memcpy(period + i * size, &bits, size);
    }
    require(gda_memcpy(source, period, done));
    for (; done < max_bytes; done *= 2)
        require(gda_memcpy_async(source + done, source,
                                 done < max_bytes - done ? done : max_bytes - done, stream));
}

/* The elements in one block. */
static size_t count_of(const struct row *row, size_t bytes)
{
    bool has_blocks = row->pattern == GDA_FCOLLECT || row->pattern == GDA_ALLTOALL ||
                      row->pattern == GDA_REDUCE_SCATTER;

    return bytes / size_of(row->type) / (has_blocks ? (size_t)n_pes : 1);
}

static gda_status call(const struct row *row, size_t bytes)
{
    char *to = targets[row->ordinary_to], *from = sources[row->ordinary_from];
    size_t count = count_of(row, bytes), block = count * size_of(row->type);
    gda_team all = GDA_TEAM_WORLD;

    switch (row->pattern) {
    case GDA_BROADCAST:
        return gda_broadcast_on_stream(world, all, to, from, block, 0, stream);
    case GDA_FCOLLECT:
        return gda_allgather_on_stream(world, all, to, from, block, stream);
    case GDA_ALLTOALL:
        return gda_alltoall_on_stream(world, all, to, from, block, stream);
    case GDA_REDUCE:
        return gda_allreduce_on_stream(world, all, to, from, count, row->type, row->op, stream);
    case GDA_REDUCE_SCATTER:
        return gda_reduce_scatter_on_stream(world, all, to, from, count, row->type, row->op,
                                            stream);
    case MEMCPY:
        return gda_memcpy_async(to, from, block, stream);
    default:
        return gda_put_on_stream(world, all, to, from, block, (me + 1) % n_pes, stream);
    }
}

static int wanted(const struct row *row, size_t count, size_t index)
{
    size_t mine = gda_scatters((gda_pattern)row->pattern) ? (size_t)me * count : 0;
    int result = 0;

    if (row->pattern >= MEMCPY)
        return given(row->pattern == PUT ? (me + n_pes - 1) % n_pes : me, index);
    if (row->pattern < GDA_REDUCE)
        return given((int)(index / count), mine + index % count);
    for (int pe = 0; pe < n_pes; pe++) {
        int next = given(pe, mine + index);

        result = row->op == GDA_REDUCE_SUM ? result + next : next > result ? next : result;
    }
    return result;
}

static void check(const struct row *row, size_t bytes)
{
    size_t count = count_of(row, bytes), size = size_of(row->type);
    size_t last = count * (gda_gathers((gda_pattern)row->pattern) ? (size_t)n_pes : 1) - 1;

    for (size_t half = 0; half <= 2; half++) {
        size_t index = last * half / 2;
        uint64_t seen = 0;

        require(gda_memcpy(&seen, targets[row->ordinary_to] + index * size, size));
        if (seen == encode(row->type, wanted(row, count, index)))
            continue;
        fprintf(stderr, "streambench: %s of %zu bytes is wrong at element %zu on PE %d\n",
                row->name, bytes, index, me);
        exit(EXIT_FAILURE);
    }
}

static void call_often(const struct row *row, size_t bytes)
{
    for (int i = 0; i < CALLS; i++)
        require(call(row, bytes));
}

#if GDA_GPU_COMPILER
static void require_runtime(GDA_RUNTIME(Error_t) error)
{
    if (error == GDA_RUNTIME(Success))
        return;
    fprintf(stderr, "streambench: %s\n", GDA_RUNTIME(GetErrorString)(error));
    exit(EXIT_FAILURE);
}

static void *capture(const struct row *row, size_t bytes)
{
    auto native = (GDA_RUNTIME(Stream_t))stream;
    GDA_RUNTIME(GraphExec_t) runnable;
    GDA_RUNTIME(Graph_t) graph;

    require_runtime(GDA_RUNTIME(StreamBeginCapture)(native, GDA_RUNTIME(StreamCaptureModeGlobal)));
    call_often(row, bytes);
    require_runtime(GDA_RUNTIME(StreamEndCapture)(native, &graph));
    require_runtime(GDA_RUNTIME(GraphInstantiate)(&runnable, graph, nullptr, nullptr, 0));
    require_runtime(GDA_RUNTIME(GraphDestroy)(graph));
    return runnable;
}

static void replay(void *graph, bool is_last)
{
    require_runtime(
        GDA_RUNTIME(GraphLaunch)((GDA_RUNTIME(GraphExec_t))graph, (GDA_RUNTIME(Stream_t))stream));
    if (is_last)
        require_runtime(GDA_RUNTIME(GraphExecDestroy)((GDA_RUNTIME(GraphExec_t))graph));
}
#else
#define capture(row, bytes) NULL
#define replay(graph, is_last) ((void)0)
#endif

static int ascending(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The first run warms up. Launches that are not in a graph are timed with the host's share. */
static double measure(const struct row *row, size_t bytes, void *graph)
{
    float times[RUNS + 1], *shared = (float *)targets[0];

    require(gda_memset_async(targets[row->ordinary_to], 0, bytes, stream));
    for (int run = 0; run <= RUNS; run++) {
        require(gda_barrier(gda_world_ctx(world), GDA_THREAD));
        require(gda_sync_on_stream(world, GDA_TEAM_WORLD, stream));
        require(gda_event_record(started, stream));
        if (graph)
            replay(graph, run == RUNS);
        else
            call_often(row, bytes);
        require(gda_event_record(stopped, stream));
        require(gda_barrier_on_stream(world, GDA_TEAM_WORLD, stream));
        require(gda_stream_synchronize(stream));
        require(gda_event_elapsed_ms(started, stopped, &times[run]));
    }
    check(row, bytes);
    require(gda_memcpy(shared, times, sizeof(times)));
    require(gda_allreduce_on_stream(world, GDA_TEAM_WORLD, shared, shared, RUNS + 1, GDA_FLOAT32,
                                    GDA_REDUCE_MAX, NULL));
    require(gda_memcpy(times, shared, sizeof(times)));
    qsort(times + 1, RUNS, sizeof(*times), ascending);
    return times[1 + RUNS / 2] * 1e3 / CALLS;
}

static void run_row(const struct row *row)
{
    fill(sources[row->ordinary_from], row->type);
    for (size_t bytes = row->least_bytes; bytes <= max_bytes; bytes *= 4) {
        double launched = measure(row, bytes, NULL);
        double replayed = GDA_GPU_COMPILER ? measure(row, bytes, capture(row, bytes)) : 0;

        if (me == 0)
            printf("%s,%d,%zu,%.1f,%.1f\n", row->name, n_pes, bytes, launched, replayed);
        fflush(stdout);
    }
}

static void start(void)
{
    const char *pe = getenv("GDASHMEM_PE");
    int devices;

    require(gda_device_count(&devices));
    require(gda_device_select((pe ? (int)strtol(pe, NULL, 10) : 0) % devices));
    require(gda_init(NULL, &world));
    me = gda_team_rank(world, GDA_TEAM_WORLD);
    n_pes = gda_team_size(world, GDA_TEAM_WORLD);
    require(gda_stream_create(&stream));
    require(gda_event_create(&started));
    require(gda_event_create(&stopped));
    require(gda_malloc(world, max_bytes, (void **)&targets[0]));
    require(gda_malloc(world, max_bytes, (void **)&sources[0]));
    require(gda_device_malloc(max_bytes, (void **)&targets[1]));
    require(gda_device_malloc(max_bytes, (void **)&sources[1]));
}

int main(int argc, char **argv)
{
    int first = argc > 1 && strcmp(argv[1], "-m") == 0 ? 3 : 1;
    char *rest = NULL;

    if (first == 3 && (argc < 3 || (max_bytes = strtoull(argv[2], &rest, 0)) < 4096 || *rest)) {
        fprintf(stderr, "streambench: -m takes a plain number of bytes, from 4096\n");
        return EXIT_FAILURE;
    }
    start();
    if (me == 0)
        printf("name,pes,bytes,launched_us,replayed_us\n");
    for (const struct row *row = rows; row < rows + sizeof(rows) / sizeof(*rows); row++) {
        bool chosen = first == argc;

        for (int i = first; i < argc; i++)
            chosen |= strstr(row->name, argv[i]) != NULL;
        if (chosen)
            run_row(row);
    }
    require(gda_finalize(world));
    return EXIT_SUCCESS;
}
