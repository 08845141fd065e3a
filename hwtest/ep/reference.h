/*
 * A plain model of dispatch and combine. Every input is a function of a round's seed, so each rank
 * can work out what all the others sent.
 */
#ifndef HWTEST_EP_REFERENCE_H
#define HWTEST_EP_REFERENCE_H

#include "../worlds/checks.h"

#include <gdashmem/ep.h>
#include <gdashmem/info.h>
#include <math.h>

enum routing {
    UNEVEN, /* with repeats, and choices of no expert */
    FULL,   /* the most tokens, and every choice made */
    ONE_EXPERT,
    NO_TOKENS,
    ROUTINGS,
};

struct round {
    gda_world *world;
    struct gda_ep_config config;
    uint64_t seed;
    enum routing routing;
    unsigned most_tokens, top_k;
    gda_ep_format format;
    gda_ep_scales scale_format;
    uint64_t lost;          /* a bit for each rank that takes no part */
    uint64_t lost_later;    /* for each that dispatches and does not combine */
    const int64_t *bad_ids; /* two, which take the place of -1 */
    const int *rails;       /* each rank's, if they are not its place in its host */
};

enum salt {
    TOKENS,
    EXPERT,
    WEIGHT,
    INPUT,
    OUTPUT,
    SHAPE
};

static inline uint64_t draw(const struct round *round, enum salt salt, int rank, uint64_t at)
{
    return stamp(rank, stamp((int)salt, stamp(0, round->seed) + at)) >> 16;
}

static inline unsigned local_experts(const struct round *round)
{
    return (round->config.experts + (unsigned)job.n_pes - 1) / (unsigned)job.n_pes;
}

static inline unsigned tokens_of(const struct round *round, int rank)
{
    if (round->routing == UNEVEN)
        return draw(round, TOKENS, rank, 0) % (round->most_tokens + 1);
    return round->routing == NO_TOKENS ? 0 : round->most_tokens;
}

/* As the caller passes it. */
static inline int64_t given_expert(const struct round *round, int rank, unsigned token, unsigned k)
{
    uint64_t bits = draw(round, EXPERT, rank, token * GDA_EP_MAX_TOP_K + k);
    unsigned experts = round->config.experts, one = bits % experts, other = (bits >> 16) % experts;

    if (round->routing == ONE_EXPERT)
        return (int64_t)(round->seed % experts);
    if (round->routing == UNEVEN && (bits >> 32) % 5 == 0)
        return round->bad_ids ? round->bad_ids[token % 2] : -1;
    return (int64_t)((round->seed + (one < other ? one : other)) % experts);
}

/* In these tests a world that lacks any queues lacks some on every rank. */
static inline bool is_rail_only(const gda_world *world)
{
    bool lacks = false;

    for (int rank = 0; rank < job.n_pes; rank++)
        lacks |= !gda_provider_name(world, rank);
    return lacks;
}

/* The rank through which `from` reaches `to`. */
static inline int way_to(const struct round *round, int from, int to)
{
    bool on_rail = (round->config.route == GDA_EP_ROUTE_RAIL || is_rail_only(round->world)) &&
                   strcmp(gda_provider_name(round->world, job.me), "ipc") == 0;
    int host = gda_host_of(round->world, to), members[64] = {0}, size = 0, place = 0;

    if (!on_rail || host == gda_host_of(round->world, from))
        return to;
    for (int rank = 0; rank < job.n_pes; rank++) {
        if (gda_host_of(round->world, rank) == host &&
            (!round->rails || round->rails[rank] == round->rails[from]))
            members[size++] = rank;
        place += rank < from && gda_host_of(round->world, rank) == gda_host_of(round->world, from);
    }
    return size ? members[place % size] : to;
}

/* The expert that must get the token, or -1. */
static inline int expert_of(const struct round *round, uint64_t lost, int rank, unsigned token,
                            unsigned k)
{
    int64_t expert = given_expert(round, rank, token, k);
    int owner;

    if (expert < 0 || expert >= round->config.experts)
        return -1;
    owner = (int)(expert / local_experts(round));
    if (lost && (lost >> rank | lost >> owner | lost >> way_to(round, rank, owner)) & 1)
        return -1;
    return (int)expert;
}

static inline float weight_of(const struct round *round, int rank, unsigned token, unsigned k)
{
    return (float)(100 + draw(round, WEIGHT, rank, token * GDA_EP_MAX_TOP_K + k) % 901) / 1000;
}

static inline float widen(uint16_t bfloat16)
{
    uint32_t bits = (uint32_t)bfloat16 << 16;
    float value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* Some blocks are zero or tiny, and the rest span enough powers of two for FP8's subnormals. */
static inline uint16_t input_of(const struct round *round, int rank, unsigned token,
                                unsigned channel)
{
    uint64_t at = (uint64_t)token << 20 | channel, bits = draw(round, INPUT, rank, at);
    unsigned kind = channel < 128 ? 2 : draw(round, SHAPE, rank, at / 128) % 8;

    if (kind == 0)
        return bits & 0x8000;
    return (uint16_t)((bits & 0x807f) | ((kind == 1 ? 90 : 112) + (bits >> 16) % 20) << 7);
}

/* What an expert, or in prefill a rank, answers. */
static inline uint16_t output_of(const struct round *round, int rank, unsigned token, int expert,
                                 unsigned channel)
{
    uint64_t bits = draw(round, OUTPUT, rank, ((uint64_t)token << 16 | expert) << 20 | channel);

    return (uint16_t)((bits & 0x80ff) | 126 << 7);
}

/* Up to three ranks round a sum on its way, each by at most one part in 256. */
static inline bool is_close(uint16_t seen, double sum, double magnitudes)
{
    return fabs(widen(seen) - sum) <= magnitudes * 3 / 256;
}

/* Memory that a test frees all at once. */
struct arena {
    void *host[32], *device[32];
    unsigned hosts, devices;
};

static inline void *on_host(struct arena *arena, size_t bytes)
{
    void *block = calloc(1, bytes + 1);

    if (!block || arena->hosts == sizeof(arena->host) / sizeof(*arena->host))
        abort();
    return arena->host[arena->hosts++] = block;
}

enum {
    GUARD_BYTES = 64,
    FILL = 0x5a,
};

/* Filled, and followed by a guard that `download` checks. */
static inline void *on_device(struct arena *arena, size_t bytes)
{
    void **block = &arena->device[arena->devices++];

    REQUIRE_OK(gda_device_malloc(bytes + GUARD_BYTES, block));
    REQUIRE_OK(gda_memset(*block, FILL, bytes + GUARD_BYTES));
    return *block;
}

static inline void *upload(struct arena *arena, const void *data, size_t bytes)
{
    void *block = on_device(arena, bytes);

    REQUIRE_OK(gda_memcpy(block, data, bytes));
    return block;
}

static inline bool is_untouched(const void *data, size_t bytes)
{
    const uint8_t *first = data;

    return !bytes || (*first == FILL && memcmp(first, first + 1, bytes - 1) == 0);
}

static inline void *download(struct arena *arena, const void *block, size_t bytes)
{
    char *data = on_host(arena, bytes + GUARD_BYTES);

    REQUIRE_OK(gda_memcpy(data, block, bytes + GUARD_BYTES));
    REQUIRE(is_untouched(data + bytes, GUARD_BYTES), true);
    return data;
}

static inline void release(struct arena *arena)
{
    while (arena->hosts)
        free(arena->host[--arena->hosts]);
    while (arena->devices)
        REQUIRE_OK(gda_device_free(arena->device[--arena->devices]));
}

/* This rank's inputs, on the device. */
struct inputs {
    unsigned tokens;
    void *x;
    int64_t *experts;
    float *weights;
};

static inline struct inputs make_inputs(const struct round *round, struct arena *arena)
{
    unsigned tokens = tokens_of(round, job.me), hidden = round->config.hidden;
    size_t choices = (size_t)tokens * round->top_k, elements = (size_t)tokens * hidden;
    uint16_t *x = on_host(arena, elements * sizeof(*x));
    int64_t *experts = on_host(arena, choices * sizeof(*experts));
    float *weights = on_host(arena, choices * sizeof(*weights));

    for (unsigned i = 0; i < elements; i++)
        x[i] = input_of(round, job.me, i / hidden, i % hidden);
    for (unsigned i = 0; i < choices; i++) {
        experts[i] = given_expert(round, job.me, i / round->top_k, i % round->top_k);
        weights[i] = weight_of(round, job.me, i / round->top_k, i % round->top_k);
    }
    return (struct inputs){tokens, upload(arena, x, elements * sizeof(*x)),
                           upload(arena, experts, choices * sizeof(*experts)),
                           upload(arena, weights, choices * sizeof(*weights))};
}

#define REFUSED(call, status, words) (REQUIRE(call, status), REQUIRE_SAID(gda_last_error(), words))

static inline gda_ep *create(const struct round *round)
{
    size_t on_heap;
    gda_ep *ep;

    REQUIRE_OK(gda_ep_create(round->world, &round->config, sizeof(round->config), &ep));
    REQUIRE_OK(gda_ep_heap_bytes(round->world, &round->config, sizeof(round->config), &on_heap));
    REQUIRE(on_heap < gda_ep_bytes(ep) && on_heap > gda_ep_bytes(ep) / 4, true);
    return ep;
}

#endif
