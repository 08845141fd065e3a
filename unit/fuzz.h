/* Seeded damage to well-formed messages. SEED replays a run, and FUZZ_ROUNDS makes it longer. */
#ifndef UNIT_FUZZ_H
#define UNIT_FUZZ_H

#include "unit.h"

static uint64_t fuzz_state;

/* Gives the number of rounds to run. */
static inline uint64_t fuzz_begin(uint64_t usual_rounds)
{
    const char *seed = getenv("SEED"), *rounds = getenv("FUZZ_ROUNDS");

    fuzz_state = seed ? strtoull(seed, NULL, 0) : 1;
    print_message("SEED=%llu\n", (unsigned long long)fuzz_state);
    return rounds ? strtoull(rounds, NULL, 0) : usual_rounds;
}

static inline uint64_t fuzz_below(uint64_t bound)
{
    fuzz_state = fuzz_state * 6364136223846793005 + 1442695040888963407;
    return (fuzz_state >> 24) % bound;
}

/* Changes a few bits, bytes or aligned words, and sometimes cuts the end off. Gives the size. */
static inline size_t fuzz_damage(void *data, size_t bytes)
{
    static const uint32_t edges[] = {0,      1,       2,       3,          4,          0xff,
                                     0xffff, 1 << 20, 1 << 28, 0x7fffffff, 0x80000000, 0xffffffff};
    uint8_t *start = data;

    for (uint64_t changes = fuzz_below(4); changes && bytes >= sizeof(*edges); changes--) {
        size_t at = fuzz_below(bytes - sizeof(*edges) + 1);
        uint64_t how = fuzz_below(3);

        if (how == 0)
            start[at] ^= (uint8_t)(1 << fuzz_below(8));
        else if (how == 1)
            start[at] = (uint8_t)fuzz_below(256);
        else
            memcpy(start + at / 4 * 4, &edges[fuzz_below(sizeof(edges) / sizeof(*edges))], 4);
    }
    return fuzz_below(8) ? bytes : fuzz_below(bytes + 1);
}

#endif
