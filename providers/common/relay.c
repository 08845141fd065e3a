#include "relay.h"

#include <gdashmem/util.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EAGER_NS = 200 * 1000, /* after a doorbell, before the thread starts to sleep */
    LONGEST_SLEEP_NS = 500 * 1000,
};

/* One forwarded word: its register, its value at the last poll, and the last value rung. */
struct line {
    uint64_t *reg;
    uint64_t seen, rung;
};

struct gda_relay {
    const struct gda_device *device;
    uint64_t *words, *mapped_words; /* only posters write them */
    size_t bytes;
    struct gda_poll_member member;
    uint64_t last_rung;
    _Atomic unsigned count;
    struct line lines[];
};

static struct gda_poll_group relays = {.name = "gda-doorbell"};

/*
 * Words are read from last to first and rung from first to last. So if a kernel stored to an
 * earlier word and then to a later one, the NIC never gets the later one first.
 */
static bool forward(struct gda_relay *relay)
{
    unsigned count = relay->count;
    bool rang = false;

    for (unsigned i = count; i-- > 0;)
        relay->lines[i].seen = __atomic_load_n(&relay->words[i], __ATOMIC_ACQUIRE);
    for (struct line *line = relay->lines; line < relay->lines + count; line++) {
        if (line->seen == line->rung)
            continue;
        gda_release_to_nic(false);
        gda_store_doorbell(line->reg, line->seen);
        line->rung = line->seen;
        rang = true;
    }
    return rang;
}

/*
 * A GPU's store cannot wake a thread, so this polls. It spins for a while after each doorbell, and
 * then sleeps for an eighth of the time that it has been idle.
 */
static uint64_t poll_relay(void *argument)
{
    struct gda_relay *relay = argument;
    uint64_t idle;

    if (forward(relay))
        relay->last_rung = gda_clock_ns();
    idle = gda_clock_ns() - relay->last_rung;
    if (idle < EAGER_NS)
        return 0;
    return idle / 8 < LONGEST_SLEEP_NS ? idle / 8 : LONGEST_SLEEP_NS;
}

gda_status gda_relay_start(const struct gda_device *device, unsigned capacity,
                           struct gda_relay **started)
{
    struct gda_relay *relay = calloc(1, sizeof(*relay) + capacity * sizeof(*relay->lines));
    size_t page = (size_t)getpagesize();
    void *mapped = NULL;
    gda_status status;

    if (!relay)
        return gda_out_of_memory();
    relay->device = device;
    relay->bytes = (capacity * sizeof(*relay->words) / page + 1) * page;
    relay->words = aligned_alloc(page, relay->bytes);
    status = relay->words ? device->map_host(device, relay->words, relay->bytes, false, &mapped)
                          : gda_out_of_memory();
    if (status == GDA_OK) {
        relay->mapped_words = mapped;
        memset(relay->words, 0, relay->bytes);
        relay->member = (struct gda_poll_member){.poll = poll_relay, .argument = relay};
        status = gda_poll_group_join(&relays, &relay->member);
    }
    if (status == GDA_OK)
        *started = relay;
    else
        gda_relay_stop(relay);
    return status;
}

uint64_t *gda_relay_add(struct gda_relay *relay, void *reg)
{
    relay->lines[relay->count].reg = reg;
    return &relay->mapped_words[relay->count++];
}

void gda_relay_stop(struct gda_relay *relay)
{
    gda_poll_group_leave(&relay->member);
    if (relay->mapped_words)
        relay->device->unmap_host(relay->device, relay->words);
    free(relay->words);
    free(relay);
}
