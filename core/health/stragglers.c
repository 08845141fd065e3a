#include "stragglers.h"

#include "stuck_queues.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    OBSERVATION_US = 100 * 1000,
};

GDA_STATIC_ASSERT(sizeof((struct gda_position){0}.entered) ==
                      (GDA_CHECKED_BARRIERS + 1) * sizeof(uint64_t),
                  "a position has a count for each side's barrier, and one for checked barriers");

static const char *const places[] = {
    [GDA_SIDE_KERNELS] = "a barrier in a kernel",
    [GDA_SIDE_HOST] = "a barrier on the host",
    [GDA_CHECKED_BARRIERS] = "an allocation, a free or finalize",
};

/* By the bits of gda_position.waits. */
static const char *const waits[] = {
    [2 * GDA_SIDE_KERNELS] = "waits for a word in a kernel",
    [2 * GDA_SIDE_KERNELS + 1] = "waits in a barrier or a collective in a kernel",
    [2 * GDA_SIDE_HOST] = "waits for a word or a lock on the host",
    [2 * GDA_SIDE_HOST + 1] = "waits in a barrier or a collective on the host",
};

/* Those that have been under way since the last call. */
static uint32_t take_waits(const gda_world *world)
{
    uint32_t bits = 0;

    for (unsigned bit = 0; bit < 2 * GDA_SIDES; bit++)
        if (__atomic_exchange_n(&world->sides[bit / 2].mailbox->waiting[bit % 2], 0,
                                __ATOMIC_RELAXED))
            bits |= 1u << bit;
    return bits;
}

/* Null if the PE is not known to wait. */
static const char *describe_wait(const struct gda_position *position)
{
    for (unsigned bit = 0; bit < 2 * GDA_SIDES; bit++)
        if (position->waits >> bit & 1)
            return waits[bit];
    return NULL;
}

struct gda_position gda_my_position(gda_world *world)
{
    struct gda_position position = {.entered[GDA_CHECKED_BARRIERS] = world->checked_barriers};
    struct gda_queue_mark *marks = gda_mark_queues(world);

    take_waits(world);
    usleep(OBSERVATION_US);
    position.waits = take_waits(world);
    gda_describe_stuck_queue(world, marks, position.stuck_queue, sizeof(position.stuck_queue));
    free(marks);
    for (unsigned id = 0; id < GDA_SIDES; id++) {
        const struct gda_side *side = &world->sides[id];

        side->device->copy(side->device, &position.entered[id], &side->ctx.state->barrier_count,
                           sizeof(uint64_t));
    }
    return position;
}

/* Every PE's answer to one query. */
struct answers {
    int n_pes;
    struct gda_position *all;
    bool *answered;
};

static bool ask(gda_world *world, struct answers *answers)
{
    int n_pes = world->env.n_pes;

    *answers = (struct answers){n_pes, calloc((size_t)n_pes, sizeof(*answers->all)),
                                calloc((size_t)n_pes, sizeof(bool))};
    if (!answers->all || !answers->answered)
        return false;
    gda_mesh_query_positions(world->mesh, gda_my_position(world), answers->all, answers->answered);
    return true;
}

static void forget(struct answers *answers)
{
    free(answers->all);
    free(answers->answered);
}

/* These are causes, of which a PE that did not come may be only an effect. */
static bool describe_cause(const struct answers *answers, char *text, size_t size)
{
    struct gda_pe_list silent = {0};
    int stuck = -1;

    for (int pe = 0; pe < answers->n_pes; pe++) {
        if (!answers->answered[pe])
            gda_pe_list_add(&silent, pe);
        else if (stuck < 0 && *answers->all[pe].stuck_queue)
            stuck = pe;
    }
    if (silent.count)
        gda_append(text, size, "%s did not answer. Look for a stopped process or a lost host",
                   gda_pe_list_text(&silent));
    else if (stuck >= 0)
        gda_append(text, size, "PE %d's %s. Check that link, and that every reservation is rung",
                   stuck, answers->all[stuck].stuck_queue);
    return silent.count || stuck >= 0;
}

/* Where a PE has gone that the caller has not, or null. */
static const char *find_detour(const struct gda_position *theirs, const struct gda_position *mine)
{
    for (unsigned kind = GDA_CHECKED_BARRIERS + 1; kind--;)
        if (theirs->entered[kind] > mine->entered[kind])
            return places[kind];
    return NULL;
}

static bool describe_absence(const struct answers *answers, int my_pe, unsigned kind,
                             uint64_t number, char *text, size_t size)
{
    struct gda_pe_list absent = {0};
    const char *detour, *wait;

    for (int pe = 0; pe < answers->n_pes; pe++)
        if (answers->answered[pe] && answers->all[pe].entered[kind] < number)
            gda_pe_list_add(&absent, pe);
    if (!absent.count)
        return false;
    detour = find_detour(&answers->all[absent.first[0]], &answers->all[my_pe]);
    wait = describe_wait(&answers->all[absent.first[0]]);
    gda_append(text, size, "%s did not come", gda_pe_list_text(&absent));
    if (detour)
        gda_append(text, size, "; PE %d went to %s instead", absent.first[0], detour);
    else if (wait)
        gda_append(text, size, "; PE %d %s", absent.first[0], wait);
    gda_append(text, size, ". ");
    return true;
}

bool gda_name_stragglers(gda_world *world, unsigned kind, uint64_t number, char *text, size_t size)
{
    struct answers answers;
    bool possible = ask(world, &answers);

    if (possible) {
        bool any_absent = describe_absence(&answers, world->env.my_pe, kind, number, text, size);

        if (!describe_cause(&answers, text, size))
            gda_append(text, size, "%s",
                       any_absent
                           ? "Check that every PE makes this call"
                           : "Every PE has come, but late or over a dead link. Check the network");
    }
    forget(&answers);
    return possible;
}

void gda_name_cause(gda_world *world, int peer, const char *otherwise, char *text, size_t size)
{
    struct answers answers;
    bool possible = ask(world, &answers);
    const char *wait =
        possible && peer >= 0 && answers.answered[peer] ? describe_wait(&answers.all[peer]) : NULL;

    if (wait)
        gda_append(text, size, "That PE %s. ", wait);
    if (!possible || !describe_cause(&answers, text, size))
        gda_append(text, size, "%s", otherwise);
    forget(&answers);
}
