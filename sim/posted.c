#include "posted.h"

#include "traffic.h"

#include <stdlib.h>

enum {
    MAX_DELAY_NS = 1000 * 1000,
};

struct posted {
    struct sim_pinned memory;
    uint64_t offset, bytes;
    struct posted *next;
    char payload[];
};

static struct link {
    struct posted *first, *last;
    uint64_t due;
} links[SIM_MAX_DEVICES];

void sim_post_write(unsigned device, const struct sim_pinned *memory, uint64_t offset,
                    const void *from, size_t bytes)
{
    struct link *link = &links[device];
    struct posted *write;

    if (!link->first && (!sim_has_several_nics() || sim_random(4) != 1)) {
        sim_dma_write(memory, offset, from, bytes);
        return;
    }
    write = sim_allocate(sizeof(*write) + bytes);
    *write = (struct posted){*memory, offset, bytes, NULL};
    memcpy(write->payload, from, bytes);
    if (link->first) {
        link->last->next = write;
    } else {
        link->first = write;
        link->due = sim_now_ns() + sim_random(MAX_DELAY_NS);
    }
    link->last = write;
}

void sim_push_writes(unsigned device)
{
    for (struct posted *write; (write = links[device].first); free(write)) {
        links[device].first = write->next;
        sim_dma_write(&write->memory, write->offset, write->payload, write->bytes);
    }
}

bool sim_land_due_writes(void)
{
    bool landed = false;

    for (unsigned device = 0; device < sim_settings.device_count; device++) {
        if (links[device].first && sim_now_ns() >= links[device].due) {
            sim_push_writes(device);
            landed = true;
        }
    }
    return landed;
}
