/*
 * Dispatch and combine for a mixture of experts, in bfloat16, repeated with no barrier or quiet.
 *
 * Each token chooses `top` experts. For each choice, the token's row of values is sent to the
 * expert's PE (dispatch), and the expert's answer is sent back and summed (combine). The sender
 * sorts its rows by expert. A row's position in that order is its slot, and indexes both the
 * receiver's inbox and the sender's answers. So an expert's rows are contiguous, and no row needs a
 * header.
 *
 * Only one wave ever waits, so any grid size works, and PEs that share a GPU cannot starve each
 * other. One set of buffers is enough: a PE starts a round only after every PE has answered its
 * previous round, and a PE answers only after it has finished reading the rows.
 */
#include "example.h"

/* Eight bfloat16, moved by one load or store. */
struct GDA_ALIGNED(16) chunk {
    uint32_t pairs[4];
};

struct choice {
    uint32_t expert;
    float weight;
};

struct layer {
    unsigned tokens, chunks, top; /* `chunks` make a row */
    unsigned local_experts;       /* on each PE */
    uint64_t round;               /* from 1 */

    const struct choice *choices; /* [token][top], for this round */
    struct chunk *input, *output; /* [token] rows */
    uint32_t *slots;              /* [token][top] */
    uint32_t *starts;             /* each expert's first slot, and then the end */
    uint64_t *finished_groups, *wrong;

    /* Peers write these. */
    struct chunk *inbox;             /* [sender][slot] rows */
    uint32_t *inbox_starts;          /* [sender][local_experts + 1] */
    struct chunk *answers;           /* [slot] rows */
    uint64_t *dispatched, *answered; /* [PE]: the last round that it has sent whole */
};

union float_bits {
    float number;
    uint32_t bits;
};

GDA_SHARED_FN float unpack(uint32_t pair, unsigned half)
{
    union float_bits value;

    value.bits = half ? pair & 0xffff0000 : pair << 16;
    return value.number;
}

GDA_SHARED_FN uint32_t pack(float low, float high)
{
    union float_bits first = {low}, second = {high};

    return first.bits >> 16 | (second.bits & 0xffff0000);
}

GDA_FN unsigned wave_count(void)
{
    return gda_group_count() * (gda_group_size() / gda_wave_size());
}

/* Numbers the waves across groups first, so that a short list of work spreads over the device. */
GDA_FN unsigned wave_rank(void)
{
    return gda_wave_id() * gda_group_count() + gda_group_id();
}

/*
 * Ends a kernel that sends. The last group to finish signals every PE, and waits for their signals.
 * Its fence covers the puts that other groups made before, even with relaxed ordering.
 */
GDA_FN void exchange_signals(const struct layer *layer, uint64_t *signals)
{
    int lane = (int)gda_lane_id(), lanes = (int)gda_wave_size();
    bool last = false;

    gda_sync_group();
    if (gda_wave_id() != 0)
        return;
    if (lane == 0) {
        gda_release_device();
        last = (gda_fetch_add(layer->finished_groups, 1) + 1) % gda_group_count() == 0;
        gda_acquire_device();
    }
    gda_sync_wave();
    if (!gda_ballot(gda_wave_lanes(), last))
        return;
    rocshmem_fence();
    for (int pe = lane; pe < rocshmem_n_pes(); pe += lanes)
        rocshmem_signal_set(&signals[rocshmem_my_pe()], layer->round, pe);
    for (int pe = lane; pe < rocshmem_n_pes(); pe += lanes)
        rocshmem_signal_wait_until(&signals[pe], ROCSHMEM_CMP_GE, layer->round);
}

/* A counting sort, with a wave for each expert. */
GDA_KERNEL(sort_choices, struct layer, layer)
{
    unsigned experts = layer.local_experts * (unsigned)rocshmem_n_pes();
    unsigned rows = layer.tokens * layer.top, lane = gda_lane_id();
    gda_lanes wave = gda_wave_lanes();

    for (unsigned expert = wave_rank(); expert <= experts; expert += wave_count()) {
        unsigned slot = 0;

        for (unsigned row = lane; row < rows; row += gda_wave_size())
            slot += layer.choices[row].expert < expert;
        for (unsigned distance = 1; distance < gda_wave_size(); distance *= 2)
            slot += gda_shuffle32(wave, slot, lane ^ distance);
        if (lane == 0)
            layer.starts[expert] = slot;

        for (unsigned row = lane; row - lane < rows; row += gda_wave_size()) {
            bool chosen = row < rows && layer.choices[row].expert == expert;
            gda_lanes choosers = gda_ballot(wave, chosen);

            if (chosen)
                layer.slots[row] = slot + gda_count_bits(choosers & (((gda_lanes)1 << lane) - 1));
            slot += gda_count_bits(choosers);
        }
    }
}

/* One wave sends each row, so a popular expert delays no group. Each PE also gets its `starts`. */
GDA_KERNEL(dispatch, struct layer, layer)
{
    unsigned me = (unsigned)rocshmem_my_pe(), n_pes = (unsigned)rocshmem_n_pes();
    unsigned rows = layer.tokens * layer.top, bounds = layer.local_experts + 1;

    for (unsigned row = wave_rank(); row < rows; row += wave_count())
        rocshmem_putmem_nbi_wave(layer.inbox +
                                     ((size_t)me * rows + layer.slots[row]) * layer.chunks,
                                 layer.input + (size_t)(row / layer.top) * layer.chunks,
                                 layer.chunks * sizeof(struct chunk),
                                 (int)(layer.choices[row].expert / layer.local_experts));
    for (unsigned pe = wave_count() - 1 - wave_rank(); pe < n_pes; pe += wave_count())
        rocshmem_putmem_nbi_wave(layer.inbox_starts + me * bounds,
                                 layer.starts + pe * layer.local_experts, bounds * sizeof(uint32_t),
                                 (int)pe);
    exchange_signals(&layer, layer.dispatched);
}

/*
 * Stands in for the expert's matrix product. It only negates one element, so that the measured time
 * is that of moving rows.
 */
GDA_FN void apply_expert(const struct layer *layer, unsigned expert, struct chunk *row)
{
    unsigned element = expert % (layer->chunks * 8);

    row[element / 8].pairs[element % 8 / 2] ^= 0x8000u << element % 2 * 16;
}

/* Rows from all senders go to the waves round-robin, which balances uneven routing. */
GDA_KERNEL(answer, struct layer, layer)
{
    unsigned me = (unsigned)rocshmem_my_pe(), n_pes = (unsigned)rocshmem_n_pes();
    unsigned rows = layer.tokens * layer.top, next = wave_rank();

    for (unsigned turn = 1; turn <= n_pes; turn++) {
        unsigned sender = (me + turn) % n_pes;
        const uint32_t *starts = layer.inbox_starts + sender * (layer.local_experts + 1);
        unsigned count = starts[layer.local_experts] - starts[0];

        for (; next < count; next += wave_count()) {
            unsigned slot = starts[0] + next;
            struct chunk *row = layer.inbox + ((size_t)sender * rows + slot) * layer.chunks;

            for (unsigned i = gda_lane_id(); i < layer.local_experts; i += gda_wave_size())
                if (starts[i] <= slot && slot < starts[i + 1])
                    apply_expert(&layer, me * layer.local_experts + i, row);
            rocshmem_putmem_nbi_wave(layer.answers + (size_t)slot * layer.chunks, row,
                                     layer.chunks * sizeof(struct chunk), (int)sender);
        }
        next -= count;
    }
    exchange_signals(&layer, layer.answered);
}

/* Each token's output is the weighted sum of its answers. */
GDA_KERNEL(combine, struct layer, layer)
{
    for (unsigned i = (unsigned)gda_global_id(); i < layer.tokens * layer.chunks;
         i += (unsigned)gda_global_size()) {
        unsigned first = i / layer.chunks * layer.top, column = i % layer.chunks;
        float sums[8] = {0};
        struct chunk result;

        for (unsigned row = first; row < first + layer.top; row++) {
            struct chunk part = layer.answers[(size_t)layer.slots[row] * layer.chunks + column];

            GDA_UNROLL
            for (unsigned k = 0; k < 8; k++)
                sums[k] += layer.choices[row].weight * unpack(part.pairs[k / 2], k % 2);
        }
        GDA_UNROLL
        for (unsigned k = 0; k < 4; k++)
            result.pairs[k] = pack(sums[2 * k], sums[2 * k + 1]);
        layer.output[i] = result;
    }
}

/* Recomputes the output from local data and compares. The inputs make every sum exact. */
GDA_KERNEL(check, struct layer, layer)
{
    unsigned hidden = layer.chunks * 8;

    for (size_t i = gda_global_id(); i < (size_t)layer.tokens * hidden / 2;
         i += gda_global_size()) {
        unsigned first = (unsigned)(2 * i / hidden) * layer.top, element = 2 * i % hidden;
        uint32_t pair = layer.input[i / 4].pairs[i % 4];
        float low = 0, high = 0;

        for (unsigned row = first; row < first + layer.top; row++) {
            struct choice choice = layer.choices[row];
            unsigned negated = choice.expert % hidden;

            low += (negated == element ? -choice.weight : choice.weight) * unpack(pair, 0);
            high += (negated == element + 1 ? -choice.weight : choice.weight) * unpack(pair, 1);
        }
        if (layer.output[i / 4].pairs[i % 4] != pack(low, high))
            gda_fetch_add(layer.wrong, 1);
    }
}

static unsigned tokens = 128, hidden = 7168, top = 8, experts = 256;
static unsigned rounds = 100, groups = 128, threads = 256;

static unsigned draw(unsigned limit)
{
    static uint64_t state;

    state = state * 6364136223846793005u + 1442695040888963407u + 2 * (unsigned)rocshmem_my_pe();
    return (unsigned)(state >> 33) % limit;
}

/*
 * Skewed routing: an expert's popularity ranges from twice the mean down to zero. All PEs favour
 * the same experts in a round.
 */
static void choose_experts(struct choice *choices, unsigned favourite)
{
    for (unsigned k = 0; k < top;) {
        unsigned one = draw(experts), other = draw(experts);
        bool taken = false;

        choices[k].expert = (favourite + (one < other ? one : other)) % experts;
        choices[k].weight = (float)(1 + draw(15)) / 64;
        for (unsigned earlier = 0; earlier < k; earlier++)
            taken |= choices[earlier].expert == choices[k].expert;
        k += !taken;
    }
}

/* [round][token][top] */
static const struct choice *make_choices(void)
{
    size_t count = (size_t)rounds * tokens * top;
    struct choice *choices = (struct choice *)host_zeros(count, sizeof(*choices));
    void *on_device = symmetric_zeros(count, sizeof(*choices));

    for (size_t token = 0; token < (size_t)rounds * tokens; token++)
        choose_experts(choices + token * top, (unsigned)(token / tokens) * 97);
    must(gda_memcpy(on_device, choices, count * sizeof(*choices)));
    free(choices);
    return (const struct choice *)on_device;
}

static struct chunk *make_input(void)
{
    size_t count = (size_t)tokens * hidden / 2;
    uint32_t *pairs = (uint32_t *)host_zeros(count, sizeof(*pairs));
    void *on_device = symmetric_zeros(count, sizeof(*pairs));

    for (size_t i = 0; i < count; i++) {
        float low = (float)(1 + draw(255));

        pairs[i] = pack(low, (float)(1 + draw(255)));
    }
    must(gda_memcpy(on_device, pairs, count * sizeof(*pairs)));
    free(pairs);
    return (struct chunk *)on_device;
}

static struct layer make_layer(void)
{
    size_t n_pes = (size_t)rocshmem_n_pes(), rows = (size_t)tokens * top;
    size_t row_bytes = hidden * sizeof(uint16_t);
    struct layer layer = GDA_ZERO;

    layer.tokens = tokens;
    layer.chunks = hidden / 8;
    layer.top = top;
    layer.local_experts = (unsigned)((experts + n_pes - 1) / n_pes);
    layer.input = make_input();
    layer.output = (struct chunk *)symmetric_zeros(tokens, row_bytes);
    layer.slots = (uint32_t *)symmetric_zeros(rows, sizeof(uint32_t));
    layer.starts = (uint32_t *)symmetric_zeros(n_pes * layer.local_experts + 1, sizeof(uint32_t));
    layer.finished_groups = (uint64_t *)symmetric_zeros(1, sizeof(uint64_t));
    layer.wrong = (uint64_t *)symmetric_zeros(1, sizeof(uint64_t));
    layer.inbox = (struct chunk *)symmetric_zeros(n_pes * rows, row_bytes);
    layer.inbox_starts =
        (uint32_t *)symmetric_zeros(n_pes * (layer.local_experts + 1), sizeof(uint32_t));
    layer.answers = (struct chunk *)symmetric_zeros(rows, row_bytes);
    layer.dispatched = (uint64_t *)symmetric_zeros(n_pes, sizeof(uint64_t));
    layer.answered = (uint64_t *)symmetric_zeros(n_pes, sizeof(uint64_t));
    return layer;
}

static void launch(const struct gda_kernel *kernel, const struct layer *layer)
{
    must(gda_launch(kernel, gda_grid(groups, threads), layer));
}

static void queue_rounds(struct layer *layer, const struct choice *choices, bool checked)
{
    for (size_t round = 0; round < rounds; round++) {
        layer->round++;
        layer->choices = choices + round * tokens * top;
        launch(&sort_choices, layer);
        launch(&dispatch, layer);
        launch(&answer, layer);
        launch(&combine, layer);
        if (checked)
            launch(&check, layer);
    }
}

int main(int argc, char **argv)
{
    const struct example_option options[] = {
        {"tokens", &tokens}, {"hidden", &hidden}, {"top", &top},         {"experts", &experts},
        {"rounds", &rounds}, {"groups", &groups}, {"threads", &threads}, {NULL, NULL}};
    const struct choice *choices;
    struct layer layer;
    gda_event timer;
    uint64_t wrong;
    double elapsed;

    read_options(argc, argv, options);
    require(hidden % 8 == 0 && threads % 64 == 0 && top <= experts && top <= 256,
            "hidden must be a multiple of 8, threads of 64, and top at most experts and 256");
    choose_device();
    rocshmem_init();
    choices = make_choices();
    layer = make_layer();
    rocshmem_barrier_all();

    /* The first pass checks every round. The second is timed, and checks its last. */
    queue_rounds(&layer, choices, true);
    timer = start_timer();
    queue_rounds(&layer, choices, false);
    elapsed = microseconds_since(timer);
    launch(&check, &layer);

    must(gda_memcpy(&wrong, layer.wrong, sizeof(wrong)));
    require(wrong == 0, "moe: the output is wrong");
    rocshmem_barrier_all();
    if (rocshmem_my_pe() == 0)
        printf("moe: %d PEs, %u tokens of %u, top %u of %u experts: correct, %.1f us a round\n",
               rocshmem_n_pes(), tokens, hidden, top, experts, elapsed / rounds);
    rocshmem_finalize();
    return EXIT_SUCCESS;
}
