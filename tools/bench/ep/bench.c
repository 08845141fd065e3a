/*
 * Times a dispatch and a combine in each mode, with the routing of examples/moe.c and no experts
 * between them, and checks the bf16 sums. With ROCSHMEM_STATS=on it counts what crosses the network
 * instead.
 */
#include "../../../examples/example.h"

#include <gdashmem/bindings.h>
#include <gdashmem/ep.h>
#include <gdashmem/info.h>
#include <gdashmem/stats.h>
#include <math.h>

static unsigned tokens = 128, prefill = 4096, hidden = 7168, top = 8, experts = 256;
static unsigned rounds = 100, chunk = 1024, groups, prefill_groups;
static gda_world *world;
static int me, ranks;

struct variant {
    const char *name;
    gda_ep_mode mode;
    gda_ep_route route;
    gda_ep_format format;
    bool in_place, is_split;
};

/* All in device memory, but for the first two. */
struct workload {
    float *weight_sums; /* of the last round */
    uint64_t far_choices;
    unsigned tokens, rounds;
    uint16_t *x, *out;
    int64_t *experts; /* [round][token][top] */
    float *weights;
};

static unsigned draw(unsigned limit)
{
    static uint64_t state;

    state = state * 6364136223846793005u + 1442695040888963407u + 2 * (unsigned)me;
    return (unsigned)(state >> 33) % limit;
}

static void *device_zeros(size_t bytes)
{
    void *block;

    must(gda_device_malloc(bytes, &block));
    return block;
}

static void *move_to_device(void *data, size_t bytes)
{
    void *block = device_zeros(bytes);

    must(gda_memcpy(block, data, bytes));
    free(data);
    return block;
}

static unsigned local_experts(void)
{
    return (experts - 1) / (unsigned)ranks + 1;
}

static uint16_t input_at(size_t i)
{
    return (uint16_t)(0x3f80 + (i * 7 + i / hidden + (size_t)me) % 251);
}

static float widen(uint16_t value)
{
    return ldexpf((float)(128 + (value & 127)), (value >> 7) - 127 - 7);
}

/* An expert's popularity ranges from twice the mean down to zero, alike on all ranks. */
static void choose(int64_t *chosen, unsigned favourite)
{
    for (unsigned k = 0; k < top;) {
        unsigned one = draw(experts), other = draw(experts), earlier = 0;

        chosen[k] = (favourite + (one < other ? one : other)) % experts;
        while (chosen[earlier] != chosen[k])
            earlier++;
        k += earlier == k;
    }
}

/* A prefill's combine has no weights, and gives a token once for each rank that it went to. */
static float factor_of(const int64_t *chosen, const float *weights, bool is_prefill)
{
    float factor = 0;

    for (unsigned k = 0; k < top; k++) {
        unsigned earlier = 0;

        while (chosen[earlier] / local_experts() != chosen[k] / local_experts())
            earlier++;
        factor += is_prefill ? (float)(earlier == k) : weights[k];
    }
    return factor;
}

static struct workload make_workload(unsigned count, unsigned round_count, bool is_prefill)
{
    size_t all = (size_t)round_count * count, elements = (size_t)count * hidden;
    struct workload load = {host_zeros(count, sizeof(float)), 0, count, round_count, 0, 0, 0, 0};
    int64_t *chosen = host_zeros(all * top, sizeof(*chosen));
    float *weights = host_zeros(all * top, sizeof(*weights));
    uint16_t *x = host_zeros(elements, sizeof(*x));

    for (size_t token = 0; token < all; token++) {
        choose(chosen + token * top, (unsigned)(token / count) * 97);
        for (size_t i = token * top; i < (token + 1) * top; i++) {
            weights[i] = (float)(1 + draw(15)) / 64;
            load.far_choices +=
                gda_host_of(world, (int)(chosen[i] / local_experts())) != gda_host_of(world, me);
        }
        load.weight_sums[token % count] =
            factor_of(chosen + token * top, weights + token * top, is_prefill);
    }
    for (size_t i = 0; i < elements; i++)
        x[i] = input_at(i);
    load.x = move_to_device(x, elements * sizeof(*x));
    load.out = device_zeros(elements * sizeof(*x));
    load.experts = move_to_device(chosen, all * top * sizeof(*chosen));
    load.weights = move_to_device(weights, all * top * sizeof(*weights));
    return load;
}

static void check_sums(const struct workload *load)
{
    size_t elements = (size_t)load->tokens * hidden;
    uint16_t *out = host_zeros(elements, sizeof(*out));

    must(gda_memcpy(out, load->out, elements * sizeof(*out)));
    for (size_t i = 0; i < elements; i += 1 + i % 5) {
        float wanted = widen(input_at(i)) * load->weight_sums[i / hidden];

        require(fabsf(widen(out[i]) - wanted) <= wanted * 3 / 256, "ep-bench: a sum is wrong");
    }
    free(out);
}

/* The receiver's arrays have room for the most that can arrive. */
struct run {
    const struct variant *variant;
    const struct workload *load;
    gda_ep *ep;
    void *rows, *fp8_rows, *scales, *counts, *routing, *row_experts, *row_weights;
    size_t routing_bytes, *rows_in_round;
};

static void decode_round(struct run *run, size_t round)
{
    const struct variant *variant = run->variant;
    const struct workload *load = run->load;
    const float *weights = load->weights + round * tokens * top;
    bool is_late = variant->mode == GDA_EP_DECODE_LATE_WEIGHTS;
    struct gda_ep_dispatch_args dispatch = {.send_only = variant->is_split,
                                            .tokens = tokens,
                                            .top_k = top,
                                            .x = load->x,
                                            .experts = load->experts + round * tokens * top,
                                            .weights = is_late ? NULL : weights,
                                            .format = variant->format,
                                            .rows = variant->format == GDA_EP_BF16 ? run->rows
                                                                                   : run->fp8_rows,
                                            .scales = run->scales,
                                            .counts = run->counts};
    struct gda_ep_combine_args combine = {0,         variant->is_split,        variant->in_place,
                                          run->rows, is_late ? weights : NULL, load->out};

    must(gda_ep_dispatch(run->ep, &dispatch, NULL));
    if (variant->is_split)
        must(gda_ep_receive(run->ep, 0, NULL));
    must(gda_ep_combine(run->ep, &combine, NULL));
    if (variant->is_split)
        must(gda_ep_receive(run->ep, 0, NULL));
}

static void prefill_round(struct run *run, size_t round)
{
    const struct workload *load = run->load;
    struct gda_ep_prefill_args args = {.x = load->x,
                                       .weights = load->weights + round * prefill * top,
                                       .rows = run->rows,
                                       .row_experts = run->row_experts,
                                       .row_weights = run->row_weights};
    struct gda_ep_plan plan;

    must(gda_ep_prefill_plan(run->ep, load->experts + round * prefill * top, prefill, top, &plan,
                             NULL, NULL));
    if (plan.routing_bytes > run->routing_bytes) {
        must(gda_device_free(run->routing));
        run->routing = device_zeros(run->routing_bytes = plan.routing_bytes);
    }
    args.routing = run->routing;
    run->rows_in_round[round] = plan.rows;
    must(gda_ep_prefill_dispatch(run->ep, &plan, &args, NULL));
    must(gda_ep_prefill_combine(run->ep, &plan, run->routing, run->rows, load->out, NULL));
}

/* The rows that a prefill round moved to this rank and back, as plain copies. */
static void copy_round(struct run *run, size_t round)
{
    size_t bytes = run->rows_in_round[round] * hidden * sizeof(uint16_t);

    must(gda_memcpy_async(run->fp8_rows, run->rows, bytes, NULL));
    must(gda_memcpy_async(run->rows, run->fp8_rows, bytes, NULL));
}

static void run_rounds(struct run *run, void (*round_of)(struct run *, size_t))
{
    for (size_t round = 0; round < run->load->rounds; round++)
        round_of(run, round);
    must(gda_device_synchronize());
}

/* Microseconds for each round, until the last rank has finished. */
static double time_rounds(struct run *run, void (*round_of)(struct run *, size_t))
{
    uint64_t start;

    rocshmem_barrier_all();
    start = gda_clock_ns();
    run_rounds(run, round_of);
    rocshmem_barrier_all();
    return (double)(gda_clock_ns() - start) / 1e3 / run->load->rounds;
}

/* The network's, if there is one. */
static const char *farthest_provider(void)
{
    for (int rank = 0; rank < ranks; rank++)
        if (gda_host_of(world, rank) != gda_host_of(world, me) && gda_provider_name(world, rank))
            return gda_provider_name(world, rank);
    return gda_provider_name(world, me);
}

/* The network's share, summed over ranks, beside one write each way for each expert. */
static void report_traffic(const struct run *run)
{
    const struct workload *load = run->load;
    double all = (double)ranks * load->tokens * load->rounds, row = 2.0 * hidden;
    double sent = run->variant->format == GDA_EP_BF16 ? row : hidden + hidden / 32.0;
    uint64_t(*counts)[3] = host_zeros((size_t)ranks, sizeof(*counts)), seen[3] = {0};
    struct gda_stats stats;

    must(gda_stats_read(world, farthest_provider(), &stats));
    counts[me][0] = stats.bytes;
    counts[me][1] = stats.operations;
    counts[me][2] = load->far_choices;
    must(gda_bootstrap_allgather(world, GDA_OK, counts, sizeof(*counts)));
    for (int i = 0; i < 3 * ranks; i++)
        seen[i % 3] += counts[i / 3][i % 3];
    if (me == 0)
        printf("%-28s %7.0f B %5.2f writes a token; one for each expert: %7.0f B %5.2f writes\n",
               run->variant->name, (double)seen[0] / all, (double)seen[1] / all,
               (double)seen[2] / all * (sent + row), (double)seen[2] / all * 2);
    free(counts);
}

static void measure(struct run *run)
{
    bool is_prefill = run->variant->mode == GDA_EP_PREFILL;
    void (*round_of)(struct run *, size_t) = is_prefill ? prefill_round : decode_round;
    double best = INFINITY, copy = INFINITY;

    must(gda_stats_reset(world));
    run_rounds(run, round_of);
    if (getenv("ROCSHMEM_STATS"))
        report_traffic(run);
    for (unsigned pass = 0; pass < 3 && !getenv("ROCSHMEM_STATS"); pass++) {
        best = fmin(best, time_rounds(run, round_of));
        if (is_prefill)
            copy = fmin(copy, time_rounds(run, copy_round));
    }
    must(gda_ep_error(run->ep, NULL));
    if (run->variant->format == GDA_EP_BF16)
        check_sums(run->load);
    if (me != 0 || isinf(best))
        return;
    printf("%-28s %d PEs %8.1f us %6.0f MB of buffers", run->variant->name, ranks, best,
           (double)gda_ep_bytes(run->ep) / 1e6);
    if (is_prefill)
        printf("; plain copies %.1f us, so %.0f%% of their rate", copy, 100 * copy / best);
    printf("\n");
}

static void run_variant(const struct variant *variant, const struct workload *load)
{
    bool is_prefill = variant->mode == GDA_EP_PREFILL;
    struct gda_ep_config config = {.mode = variant->mode,
                                   .experts = experts,
                                   .hidden = hidden,
                                   .max_top_k = top,
                                   .max_tokens = is_prefill ? chunk : tokens,
                                   .route = variant->route,
                                   .groups = is_prefill ? prefill_groups : groups};
    size_t rows = (size_t)ranks * load->tokens * (is_prefill ? 1 : local_experts());
    struct run run = {.variant = variant, .load = load};
    void **arrays[] = {&run.rows,   &run.fp8_rows,    &run.scales,
                       &run.counts, &run.row_experts, &run.row_weights};
    size_t sizes[] = {rows * hidden * 2,  rows * hidden * (1 + is_prefill),
                      rows * hidden / 32, local_experts() * sizeof(int32_t),
                      rows * top * 8,     rows * top * 4};

    must(gda_ep_create(world, &config, sizeof(config), &run.ep));
    if (variant->in_place)
        must(gda_malloc(world, sizes[0], &run.rows));
    for (size_t i = variant->in_place; i < sizeof(sizes) / sizeof(*sizes); i++)
        *arrays[i] = device_zeros(sizes[i]);
    run.rows_in_round = host_zeros(load->rounds, sizeof(*run.rows_in_round));
    must(gda_memset(load->out, 0, (size_t)load->tokens * hidden * sizeof(*load->out)));
    measure(&run);
    must(gda_ep_destroy(run.ep));
    for (size_t i = variant->in_place; i < sizeof(sizes) / sizeof(*sizes); i++)
        must(gda_device_free(*arrays[i]));
    must(gda_device_free(run.routing));
    must(gda_free(world, variant->in_place ? run.rows : NULL));
    free(run.rows_in_round);
}

static void run_variants(bool is_prefill, unsigned count, unsigned round_count)
{
    const gda_ep_mode late = GDA_EP_DECODE_LATE_WEIGHTS;
    const struct variant variants[] = {
        {.name = "decode"},
        {.name = "decode, in halves", .is_split = true},
        {.name = "decode, in place", .in_place = true},
        {.name = "decode, FP8", .format = GDA_EP_E4M3},
        {.name = "decode, on the rail", .route = GDA_EP_ROUTE_RAIL},
        {.name = "late weights", .mode = late},
        {.name = "late weights, in place", .mode = late, .in_place = true},
        {.name = "prefill", .mode = GDA_EP_PREFILL},
    };
    struct workload load = make_workload(count, round_count, is_prefill);

    for (size_t i = 0; i < sizeof(variants) / sizeof(*variants); i++)
        if ((variants[i].mode == GDA_EP_PREFILL) == is_prefill &&
            (variants[i].route != GDA_EP_ROUTE_RAIL || gda_host_of(world, ranks - 1) != 0))
            run_variant(&variants[i], &load);
    free(load.weight_sums);
    must(gda_device_free(load.x));
    must(gda_device_free(load.out));
    must(gda_device_free(load.experts));
    must(gda_device_free(load.weights));
}

int main(int argc, char **argv)
{
    const struct example_option options[] = {
        {"tokens", &tokens}, {"prefill", &prefill}, {"hidden", &hidden},
        {"top", &top},       {"experts", &experts}, {"rounds", &rounds},
        {"chunk", &chunk},   {"groups", &groups},   {"prefill_groups", &prefill_groups},
        {NULL, NULL}};
    const char *part = argc > 1 && !strchr(argv[1], '=') ? argv[1] : NULL;

    read_options(argc - !!part, argv + !!part, options);
    require(!part || !strcmp(part, "decode") || !strcmp(part, "prefill"),
            "usage: ep-bench [decode|prefill] [OPTION=NUMBER...]");
    require(top <= experts, "top must be at most experts");
    choose_device();
    rocshmem_init();
    world = rocshmem_gda_world();
    me = rocshmem_my_pe();
    ranks = rocshmem_n_pes();
    if (!part || !strcmp(part, "decode"))
        run_variants(false, tokens, rounds);
    if (!part || !strcmp(part, "prefill"))
        run_variants(true, prefill, rounds < 8 ? rounds : 8);
    rocshmem_finalize();
    return EXIT_SUCCESS;
}
