/* Teams and contexts. A shmem_team_t has the bits of a gda_team. */
#include "world/teams.h"
#include "layer.h"

#include <stdlib.h>

enum {
    /* A context's memory is reused only after this many others were destroyed. */
    QUARANTINE = 1024,
};

static shmem_team_config_t *configs; /* by slot */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, gda_osh_ctx) contexts = TAILQ_HEAD_INITIALIZER(contexts),
                                 destroyed = TAILQ_HEAD_INITIALIZER(destroyed);
static size_t destroyed_count;

gda_status osh_teams_create(const gda_world *world)
{
    configs = calloc(gda_team_slot_count(world), sizeof(*configs));
    return configs ? GDA_OK : gda_out_of_memory();
}

/* With the lock held. */
static void retire(shmem_ctx_t ctx)
{
    TAILQ_REMOVE(&contexts, ctx, link);
    ctx->members.size = 0;
    ctx->team = SHMEM_TEAM_INVALID;
    TAILQ_INSERT_TAIL(&destroyed, ctx, link);
    destroyed_count++;
}

/* Null if memory is short. */
static shmem_ctx_t add_context(shmem_team_t team, struct gda_team_shape members)
{
    shmem_ctx_t ctx;

    pthread_mutex_lock(&lock);
    if (destroyed_count > QUARANTINE) {
        ctx = TAILQ_FIRST(&destroyed);
        TAILQ_REMOVE(&destroyed, ctx, link);
        destroyed_count--;
    } else {
        ctx = malloc(sizeof(*ctx));
    }
    if (ctx) {
        *ctx = (struct gda_osh_ctx){.members = members, .team = team};
        TAILQ_INSERT_TAIL(&contexts, ctx, link);
    }
    pthread_mutex_unlock(&lock);
    return ctx;
}

/* Destroys the contexts of one team, or of all teams if given SHMEM_TEAM_INVALID. */
static void destroy_contexts(shmem_team_t team)
{
    pthread_mutex_lock(&lock);
    for (shmem_ctx_t ctx = TAILQ_FIRST(&contexts), next; ctx; ctx = next) {
        next = TAILQ_NEXT(ctx, link);
        if (!team || ctx->team == team)
            retire(ctx);
    }
    pthread_mutex_unlock(&lock);
}

void osh_teams_destroy(void)
{
    destroy_contexts(SHMEM_TEAM_INVALID);
    for (shmem_ctx_t ctx = TAILQ_FIRST(&destroyed), next; ctx; ctx = next) {
        next = TAILQ_NEXT(ctx, link);
        free(ctx);
    }
    TAILQ_INIT(&destroyed);
    destroyed_count = 0;
    free(configs);
}

static shmem_team_config_t *config_of(shmem_team_t team)
{
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED)
        return &configs[GDA_SLOT_WORLD];
    return &configs[gda_team_unpack((gda_team)team).slot];
}

OSH_DEFINE(int, shmem_team_my_pe, shmem_team_t team)
{
    return gda_shmem_team_my_pe(OSH_QUEUES, (gda_team)team);
}

OSH_DEFINE(int, shmem_team_n_pes, shmem_team_t team)
{
    return gda_shmem_team_n_pes(OSH_QUEUES, (gda_team)team);
}

OSH_DEFINE(int, shmem_team_translate_pe, shmem_team_t src_team, int src_pe, shmem_team_t dest_team)
{
    return gda_shmem_team_translate(OSH_QUEUES, (gda_team)src_team, src_pe, (gda_team)dest_team);
}

OSH_DEFINE(void *, shmem_team_ptr, shmem_team_t team, const void *dest, int pe)
{
    return pshmem_ptr(dest, pshmem_team_translate_pe(team, pe, SHMEM_TEAM_WORLD));
}

OSH_DEFINE(int, shmem_team_get_config, shmem_team_t team, long config_mask,
           shmem_team_config_t *config)
{
    if (!gda_team_exists(osh_world("shmem_team_get_config"), (gda_team)team) ||
        (config_mask && !config) || config_mask & ~SHMEM_TEAM_NUM_CONTEXTS)
        return 1;
    if (config_mask)
        *config = *config_of(team);
    return 0;
}

static void hand_out(gda_team made, const shmem_team_config_t *config, long mask,
                     shmem_team_t *place)
{
    shmem_team_t team = (shmem_team_t)made;

    if (team)
        config_of(team)->num_contexts =
            config && mask & SHMEM_TEAM_NUM_CONTEXTS ? config->num_contexts : 0;
    if (place)
        *place = team;
}

OSH_DEFINE(int, shmem_team_split_strided, shmem_team_t parent_team, int start, int stride, int size,
           const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team)
{
    gda_team team = GDA_TEAM_INVALID;
    int result = gda_shmem_team_split(OSH_QUEUES, (gda_team)parent_team, start, stride, size,
                                      new_team ? &team : NULL);

    hand_out(team, config, config_mask, new_team);
    return result;
}

OSH_DEFINE(int, shmem_team_split_2d, shmem_team_t parent_team, int xrange,
           const shmem_team_config_t *xaxis_config, long xaxis_mask, shmem_team_t *xaxis_team,
           const shmem_team_config_t *yaxis_config, long yaxis_mask, shmem_team_t *yaxis_team)
{
    gda_team x = GDA_TEAM_INVALID, y = GDA_TEAM_INVALID;
    int result = gda_shmem_team_split_2d(OSH_QUEUES, (gda_team)parent_team, xrange,
                                         xaxis_team ? &x : NULL, yaxis_team ? &y : NULL);

    hand_out(x, xaxis_config, xaxis_mask, xaxis_team);
    hand_out(y, yaxis_config, yaxis_mask, yaxis_team);
    return result;
}

OSH_DEFINE(void, shmem_team_destroy, shmem_team_t team)
{
    if (team == SHMEM_TEAM_WORLD || team == SHMEM_TEAM_SHARED) {
        osh_refuse(
            "shmem_team_destroy was given a predefined team. Destroy only those from a split");
    } else if (team && !gda_is_late_release(gda_host_world)) {
        pshmem_quiet();
        destroy_contexts(team);
        gda_shmem_team_destroy(OSH_QUEUES, (gda_team)team);
    }
}

OSH_DEFINE(int, shmem_team_create_ctx, shmem_team_t team, long options, shmem_ctx_t *ctx)
{
    const long known = SHMEM_CTX_SERIALIZED | SHMEM_CTX_PRIVATE | SHMEM_CTX_NOSTORE;
    int size = pshmem_team_n_pes(team), start = pshmem_team_translate_pe(team, 0, SHMEM_TEAM_WORLD);
    int stride = pshmem_team_translate_pe(team, size > 1, SHMEM_TEAM_WORLD) - start;
    struct gda_team_shape members = {.start = start, .stride = stride, .size = size};

    if (!OSH_IS_GIVEN(ctx))
        return 1;
    *ctx = size > 0 && !(options & ~known) ? add_context(team, members) : SHMEM_CTX_INVALID;
    return !*ctx;
}

OSH_DEFINE(int, shmem_ctx_create, long options, shmem_ctx_t *ctx)
{
    return pshmem_team_create_ctx(SHMEM_TEAM_WORLD, options, ctx);
}

OSH_DEFINE(void, shmem_ctx_destroy, shmem_ctx_t ctx)
{
    bool known;

    if (!ctx || gda_is_late_release(gda_host_world))
        return;
    pshmem_quiet();
    pthread_mutex_lock(&lock);
    known = ctx != SHMEM_CTX_DEFAULT && ctx->members.size;
    if (known)
        retire(ctx);
    pthread_mutex_unlock(&lock);
    if (!known)
        osh_refuse("shmem_ctx_destroy was given the default context, or one that is gone. Destroy "
                   "each created context once, before its team");
}

OSH_DEFINE(int, shmem_ctx_get_team, shmem_ctx_t ctx, shmem_team_t *team)
{
    if (!team)
        return 1;
    *team = ctx == SHMEM_CTX_DEFAULT ? SHMEM_TEAM_WORLD : ctx ? ctx->team : SHMEM_TEAM_INVALID;
    return !*team;
}

int osh_refuse_ctx_pe(shmem_ctx_t ctx, int pe)
{
    if (ctx && !ctx->members.size)
        osh_refuse("a call was given a context that was destroyed, itself or with its team. "
                   "Destroy it after its last use");
    else if (ctx)
        osh_refuse("a context's team has no PE %d. Use 0 to %d", pe, ctx->members.size - 1);
    else
        osh_refuse(
            "a call was given SHMEM_CTX_INVALID. Check that the context's creation succeeded");
    return -1;
}
