#include "stragglers.h"

#include <stdlib.h>

GDA_STATIC_ASSERT(sizeof(struct gda_position) == (GDA_CHECKED_BARRIERS + 1) * sizeof(uint64_t),
                  "a position has a count for each side's barrier, and one for checked barriers");

static const char *const places[] = {
    [GDA_SIDE_KERNELS] = "a barrier in a kernel",
    [GDA_SIDE_HOST] = "a barrier on the host",
    [GDA_CHECKED_BARRIERS] = "an allocation, a free or finalize",
};

struct gda_position gda_my_position(gda_world *world)
{
    struct gda_position position = {.entered[GDA_CHECKED_BARRIERS] = world->checked_barriers};

    for (unsigned id = 0; id < GDA_SIDES; id++) {
        const struct gda_side *side = &world->sides[id];

        side->device->copy(side->device, &position.entered[id], &side->ctx.state->barrier_count,
                           sizeof(uint64_t));
    }
    return position;
}

static void describe_absence(const gda_world *world, const struct gda_position *all,
                             const bool *answered, unsigned kind, uint64_t number, char *text,
                             size_t size)
{
    const struct gda_position *mine = &all[world->env.my_pe];
    struct gda_pe_list absent = {0}, silent = {0};
    const char *elsewhere = NULL;

    for (int pe = 0; pe < world->env.n_pes; pe++) {
        if (!answered[pe]) {
            gda_pe_list_add(&silent, pe);
        } else if (all[pe].entered[kind] < number) {
            gda_pe_list_add(&absent, pe);
            for (unsigned other = 0; other <= GDA_CHECKED_BARRIERS && absent.count == 1; other++)
                elsewhere =
                    all[pe].entered[other] > mine->entered[other] ? places[other] : elsewhere;
        }
    }
    if (absent.count)
        gda_append(text, size, "%s did not come", gda_pe_list_text(&absent));
    if (elsewhere)
        gda_append(text, size, "; PE %d went to %s instead", absent.first[0], elsewhere);
    if (absent.count)
        gda_append(text, size, ". Check that every PE makes this call");
    if (silent.count)
        gda_append(text, size, "%s%s did not answer. Look for a stopped process or a lost host",
                   absent.count ? ". " : "", gda_pe_list_text(&silent));
    if (!absent.count && !silent.count)
        gda_append(text, size,
                   "Every PE has come, but late or over a dead link. Check the network");
}

bool gda_name_stragglers(gda_world *world, unsigned kind, uint64_t number, char *text, size_t size)
{
    struct gda_position *all = calloc((size_t)world->env.n_pes, sizeof(*all));
    bool *answered = calloc((size_t)world->env.n_pes, sizeof(*answered));
    bool possible = all && answered;

    if (possible) {
        gda_mesh_query_positions(world->mesh, gda_my_position(world), all, answered);
        describe_absence(world, all, answered, kind, number, text, size);
    }
    free(all);
    free(answered);
    return possible;
}
