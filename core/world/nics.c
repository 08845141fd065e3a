#include "nics.h"

#include "transports.h"

static unsigned most_wanted(const struct gda_settings *settings)
{
    uint64_t wanted = settings->merge_nics || *settings->force_merge ? GDA_MAX_NICS : 1;

    wanted = settings->nics_per_pe ? settings->nics_per_pe : wanted;
    return (unsigned)(wanted < settings->qps_per_pe ? wanted : settings->qps_per_pe);
}

unsigned gda_nics_on_offer(const struct gda_provider_env *env, int provider)
{
    struct gda_provider_env asked = *env;
    unsigned count;

    asked.nic_count = most_wanted(env->settings);
    if (asked.nic_count == 1 || !gda_providers[provider]->count_nics)
        return 1;
    count = gda_providers[provider]->count_nics(&asked);
    return count < asked.nic_count ? count : asked.nic_count;
}

/* Those of the first provider in the list that has any. */
static struct gda_nics count_own(const gda_world *world)
{
    struct gda_nics own = {.count = 1, .provider = -1, .shortest_pe = world->env.my_pe};

    for (unsigned i = 0; i < world->providers.count && most_wanted(&world->settings) > 1; i++) {
        int provider = world->providers.ids[i];
        unsigned count;

        if (gda_provider_kinds[provider] == GDA_PROVIDER_IS_FALLBACK)
            break;
        if (gda_provider_kinds[provider] == GDA_PROVIDER_IS_NIC &&
            gda_provider_load(provider) == GDA_OK &&
            (count = gda_nics_on_offer(&world->env, provider))) {
            own.count = count;
            own.provider = provider;
            break;
        }
    }
    own.hoped =
        world->settings.nics_per_pe > own.count ? (unsigned)world->settings.nics_per_pe : own.count;
    return own;
}

static void keep_least(void *mine, const void *theirs)
{
    struct gda_nics *least = mine;
    const struct gda_nics *other = theirs;

    if (other->count < least->count ||
        (other->count == least->count && other->shortest_pe < least->shortest_pe)) {
        least->count = other->count;
        least->shortest_pe = other->shortest_pe;
    }
    least->hoped = other->hoped > least->hoped ? other->hoped : least->hoped;
    least->provider = other->provider == least->provider ? least->provider : -1;
}

gda_status gda_nics_choose(gda_world *world)
{
    gda_status status;

    world->nics = count_own(world);
    status = gda_mesh_combine(world->mesh, &world->nics, sizeof(world->nics), keep_least);
    if (world->nics.provider < 0)
        world->nics.count = 1;
    world->transport_count = GDA_TRANSPORT_NETWORK + world->nics.count;
    return status;
}

void gda_nics_confirm(gda_world *world)
{
    const struct gda_transport *network = &world->transports[GDA_TRANSPORT_NETWORK];
    struct gda_nics *nics = &world->nics;

    if (!network->ops || network->provider != nics->provider)
        nics->count = 1;
    if (world->env.my_pe != 0 || !network->ops || !network->ops->count_nics ||
        nics->count == nics->hoped)
        return;
    if (nics->count == world->settings.qps_per_pe)
        gda_log(GDA_LOG_WARN,
                "each PE uses %u of the %u NICs asked for, since each needs a queue. Raise "
                "ROCSHMEM_GDA_NUM_QPS_PER_PE",
                nics->count, nics->hoped);
    else
        gda_log(GDA_LOG_WARN,
                "each PE uses %u NIC%s and not %u, since PE %d has no more. Run gdashmem-info on "
                "its host, with its settings",
                nics->count, nics->count == 1 ? "" : "s", nics->hoped, nics->shortest_pe);
}

void gda_append_nic(const gda_world *world, int provider, unsigned queue, char *text, size_t size)
{
    const struct gda_transport *transport;

    if (world->nics.count == 1 || provider != world->nics.provider)
        return;
    transport = &world->transports[GDA_TRANSPORT_NETWORK + queue % world->nics.count];
    gda_append(text, size, " (%s)", transport->ops->nic_name(transport->self));
}
