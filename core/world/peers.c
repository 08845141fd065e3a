#include "world.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

struct place {
    uint64_t host;
    int pe;
};

static int by_host(const void *first, const void *second)
{
    const struct place *a = first, *b = second;

    if (a->host != b->host)
        return a->host < b->host ? -1 : 1;
    return a->pe - b->pe;
}

static gda_status name_rail(const gda_world *world, bool *named)
{
    int n_pes = world->env.n_pes, local_rank = 0;
    struct place *places = calloc((size_t)n_pes, sizeof(*places));

    if (!places)
        return gda_out_of_memory();
    for (int pe = 0; pe < n_pes; pe++)
        places[pe] = (struct place){world->host_ids[pe], pe};
    qsort(places, (size_t)n_pes, sizeof(*places), by_host);
    for (int i = 0; i < n_pes; i++) {
        local_rank = i && places[i].host == places[i - 1].host ? local_rank + 1 : 0;
        named[places[i].pe] |= local_rank == world->env.local_pe;
    }
    free(places);
    return GDA_OK;
}

static gda_status refuse_word(const char *word)
{
    return gda_fail(GDA_ERR_INVALID,
                    "ROCSHMEM_PEERS has \"%s\". Use all, rail, host, none, a PE, a range such as "
                    "4-7, or a distance such as +1 or -1, with commas between them",
                    word);
}

static gda_status name_range(const gda_world *world, const char *source, long first, long last,
                             bool *named)
{
    if (first < 0 || last >= world->env.n_pes)
        return gda_fail(GDA_ERR_BAD_PE, "%s names PE %ld on PE %d. Use 0 to %d", source,
                        first < 0 ? first : last, world->env.my_pe, world->env.n_pes - 1);
    memset(named + first, true, (size_t)(last - first + 1));
    return GDA_OK;
}

static gda_status name_numbers(const gda_world *world, const char *word, bool *named)
{
    long n_pes = world->env.n_pes;
    char *end;
    long first = strtol(word, &end, 10), last = first;

    if (!isdigit((unsigned char)*word))
        first = last = (world->env.my_pe + first % n_pes + n_pes) % n_pes;
    else if (*end == '-' && isdigit((unsigned char)end[1]))
        last = strtol(end + 1, &end, 10);
    if (*end || last < first)
        return refuse_word(word);
    return name_range(world, "ROCSHMEM_PEERS", first, last, named);
}

static gda_status name_word(const gda_world *world, const char *word, bool *named)
{
    bool all = strcasecmp(word, "all") == 0;

    if (strcasecmp(word, "rail") == 0)
        return name_rail(world, named);
    if (strcasecmp(word, "none") == 0)
        return GDA_OK;
    if (!all && strcasecmp(word, "host") != 0)
        return name_numbers(world, word, named);
    for (int pe = 0; pe < world->env.n_pes; pe++)
        named[pe] |= all || gda_is_on_my_host(world, pe);
    return GDA_OK;
}

/* A list in the options takes the place of the setting's default. */
static gda_status name_peers(const gda_world *world, bool *named)
{
    const struct gda_peers *peers = &world->peers;
    gda_status status = GDA_OK;
    GDA_SETTING_TEXT words;
    char *rest;

    memcpy(words, world->settings.peers, sizeof(words));
    if (peers->listed && strcasecmp(words, "all") == 0)
        *words = '\0';
    for (char *word = strtok_r(words, ", ", &rest); word && status == GDA_OK;
         word = strtok_r(NULL, ", ", &rest))
        status = name_word(world, word, named);
    for (size_t i = 0; peers->listed && i < peers->listed_count && status == GDA_OK; i++)
        status = name_range(world, "options.peers", peers->listed[i], peers->listed[i], named);
    named[world->env.my_pe] = true;
    return status;
}

static void either(void *mine, const void *theirs)
{
    *(bool *)mine |= *(const bool *)theirs;
}

static gda_status find_if_partial(gda_world *world, const bool *connected)
{
    world->peers.is_partial = memchr(connected, false, (size_t)world->env.n_pes);
    return gda_mesh_combine(world->mesh, &world->peers.is_partial, sizeof(bool), either);
}

gda_status gda_peers_choose(gda_world *world)
{
    size_t n_pes = (size_t)world->env.n_pes;
    bool *named = world->peers.connected = calloc(2 * n_pes, sizeof(*named));
    gda_status status =
        gda_mesh_agree(world->mesh, named ? name_peers(world, named) : gda_out_of_memory());
    bool *named_by;

    GDA_ASSUME(status != GDA_OK || named); /* all PEs succeeded, so this one did */
    if (status == GDA_OK)
        status = find_if_partial(world, named);
    if (status != GDA_OK || !world->peers.is_partial)
        return status;

    named_by = named + n_pes;
    status = gda_mesh_alltoall(world->mesh, named, named_by, sizeof(*named));
    for (size_t pe = 0; pe < n_pes; pe++)
        named[pe] |= named_by[pe];
    return status == GDA_OK ? find_if_partial(world, named) : status;
}

void gda_peers_destroy(gda_world *world)
{
    free(world->peers.connected);
}
