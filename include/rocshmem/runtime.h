/* Start-up, the symmetric heap and contexts. Part of <rocshmem/api.h>. */
#ifndef ROCSHMEM_RUNTIME_H
#define ROCSHMEM_RUNTIME_H

#define ROCSHMEM_UNIQUE_ID_BYTES 128

enum ROCSHMEM_STATUS {
    ROCSHMEM_SUCCESS,
    ROCSHMEM_ERROR,
};

enum {
    ROCSHMEM_INIT_WITH_MPI_COMM,
    ROCSHMEM_INIT_WITH_UNIQUEID,
};

enum rocshmem_thread_ops {
    ROCSHMEM_THREAD_SINGLE,
    ROCSHMEM_THREAD_FUNNELED,
    ROCSHMEM_THREAD_WG_FUNNELED,
    ROCSHMEM_THREAD_SERIALIZED,
    ROCSHMEM_THREAD_MULTIPLE,
};

enum rocshmem_team_configs {
    ROCSHMEM_TEAM_DEFAULT_CONFIGS,
    ROCSHMEM_TEAM_NUM_CONTEXTS,
};

/* Context options. rocSHMEM's own are hints, and this implementation ignores them. */
enum {
    ROCSHMEM_CTX_ZERO = 0,
    ROCSHMEM_CTX_NOSTORE = 1,
    ROCSHMEM_CTX_SERIALIZED = 2,
    ROCSHMEM_CTX_WG_PRIVATE = 4,
    ROCSHMEM_CTX_SHARED = 8,
    ROCSHMEM_CTX_RELAXED = 1 << 16, /* puts are ordered only as far as OpenSHMEM promises */
};

typedef gda_shmem_ctx rocshmem_ctx_t;
typedef gda_team rocshmem_team_t;

#if defined(__cplusplus) && !GDA_RTC
typedef std::array<uint8_t, ROCSHMEM_UNIQUE_ID_BYTES> rocshmem_uniqueid_t;
#else
typedef gda_unique_id rocshmem_uniqueid_t;
#endif

/* Contexts are not reserved for teams, so this has no effect. */
typedef struct {
    int num_contexts;
} rocshmem_team_config_t;

typedef struct {
    int32_t rank, nranks;
    rocshmem_uniqueid_t uid;
    void *mpi_comm; /* points to an MPI_Comm */
} rocshmem_init_attr_t;

GDA_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = {GDA_DEFAULT_CTX, NULL};
GDA_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_INVALID = {NULL, NULL};
GDA_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_INVALID = GDA_TEAM_INVALID;
GDA_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_WORLD = GDA_TEAM_WORLD;
GDA_CONSTANT rocshmem_team_t ROCSHMEM_TEAM_SHARED = GDA_TEAM_SHARED;

GDA_EXPORT void rocshmem_init(void);
GDA_EXPORT void rocshmem_init_comm(const void *mpi_comm); /* points to an MPI_Comm */
GDA_EXPORT int rocshmem_init_thread(int requested, int *provided);
GDA_EXPORT int rocshmem_get_uniqueid(rocshmem_uniqueid_t *uid);
GDA_EXPORT int rocshmem_set_attr_uniqueid_args(int rank, int nranks, rocshmem_uniqueid_t *uid,
                                               rocshmem_init_attr_t *attr);
GDA_EXPORT int rocshmem_init_attr(unsigned flags, rocshmem_init_attr_t *attr);
GDA_EXPORT void rocshmem_finalize(void);

GDA_EXPORT void rocshmem_info_get_version(int *major, int *minor);
GDA_EXPORT void rocshmem_info_get_name(char *name);
GDA_EXPORT void rocshmem_vendor_get_version_info(int *major, int *minor, int *patch);
GDA_EXPORT void rocshmem_dump_stats(void);
GDA_EXPORT void rocshmem_reset_stats(void);

/* A value for `ctx_opaque` that works in any kernel, even one with no default context. */
GDA_EXPORT void *rocshmem_get_device_ctx(void);

/* This PE's number according to the launcher, or with `count` the number of PEs. -1 if unknown. */
GDA_EXPORT int gda_shmem_ask_launcher(bool count);

/* The world behind this API, for use with <gdashmem/verbs.h>. Null before init. */
GDA_EXPORT gda_world *rocshmem_gda_world(void);

GDA_EXPORT void *rocshmem_malloc(size_t bytes);
GDA_EXPORT void *rocshmem_calloc(size_t count, size_t size);
GDA_EXPORT void *rocshmem_align(size_t alignment, size_t bytes);
GDA_EXPORT void rocshmem_free(void *block);

GDA_EXPORT int rocshmem_buffer_register(void *buffer, size_t bytes);
GDA_EXPORT int rocshmem_buffer_unregister(void *buffer);
GDA_EXPORT void rocshmem_buffer_unregister_all(void);
GDA_EXPORT void *rocshmem_buffer_register_symmetric(void *buffer, size_t bytes);
GDA_EXPORT int rocshmem_buffer_unregister_symmetric(void *buffer);

GDA_EXPORT int rocshmem_team_split_strided(rocshmem_team_t parent, int start, int stride, int size,
                                           const rocshmem_team_config_t *config, long config_mask,
                                           rocshmem_team_t *team);
GDA_EXPORT int rocshmem_team_split_2d(rocshmem_team_t parent, int xrange,
                                      const rocshmem_team_config_t *x_config, long x_mask,
                                      rocshmem_team_t *x_team,
                                      const rocshmem_team_config_t *y_config, long y_mask,
                                      rocshmem_team_t *y_team);
GDA_EXPORT void rocshmem_team_destroy(rocshmem_team_t team);

GDA_SHARED_FN int rocshmem_team_my_pe(rocshmem_team_t team)
{
    return gda_shmem_team_my_pe(ROCSHMEM_CTX_DEFAULT, team);
}

GDA_SHARED_FN int rocshmem_team_n_pes(rocshmem_team_t team)
{
    return gda_shmem_team_n_pes(ROCSHMEM_CTX_DEFAULT, team);
}

GDA_SHARED_FN int rocshmem_team_translate_pe(rocshmem_team_t src_team, int src_pe,
                                             rocshmem_team_t dest_team)
{
    return gda_shmem_team_translate(ROCSHMEM_CTX_DEFAULT, src_team, src_pe, dest_team);
}

GDA_SHARED_FN void rocshmem_global_exit(int status)
{
    gda_shmem_global_exit(ROCSHMEM_CTX_DEFAULT, status);
}

GDA_SHARED_FN void rocshmem_query_thread(int *provided)
{
    *provided = ROCSHMEM_THREAD_MULTIPLE;
}

GDA_SHARED_FN int rocshmem_ctx_my_pe(rocshmem_ctx_t ctx)
{
    return gda_shmem_my_pe(ctx);
}

GDA_SHARED_FN int rocshmem_ctx_n_pes(rocshmem_ctx_t ctx)
{
    return gda_shmem_n_pes(ctx);
}

GDA_SHARED_FN int rocshmem_my_pe(void)
{
#if !GDA_GPU_PASS
    if (!rocshmem_gda_world())
        return gda_shmem_ask_launcher(false);
#endif
    return gda_shmem_my_pe(ROCSHMEM_CTX_DEFAULT);
}

GDA_SHARED_FN int rocshmem_n_pes(void)
{
#if !GDA_GPU_PASS
    if (!rocshmem_gda_world())
        return gda_shmem_ask_launcher(true);
#endif
    return gda_shmem_n_pes(ROCSHMEM_CTX_DEFAULT);
}

GDA_SHARED_FN void *rocshmem_ptr(const void *symmetric, int pe)
{
    return gda_shmem_ptr(ROCSHMEM_CTX_DEFAULT, symmetric, pe);
}

GDA_SHARED_FN int rocshmem_ctx_create(int64_t options, rocshmem_ctx_t *ctx)
{
    return gda_shmem_ctx_create(ROCSHMEM_CTX_DEFAULT, options & ROCSHMEM_CTX_RELAXED, ctx,
                                GDA_THREAD);
}

GDA_SHARED_FN void rocshmem_ctx_destroy(rocshmem_ctx_t ctx)
{
    gda_shmem_ctx_destroy(ctx, GDA_THREAD);
}

/* `ctx` is in work-group memory. An empty pool gives nonzero and ROCSHMEM_CTX_INVALID. */
GDA_SHARED_FN int rocshmem_wg_ctx_create(int64_t options, rocshmem_ctx_t *ctx)
{
    return gda_shmem_ctx_create(ROCSHMEM_CTX_DEFAULT, options & ROCSHMEM_CTX_RELAXED, ctx,
                                GDA_GROUP);
}

GDA_SHARED_FN void rocshmem_wg_ctx_destroy(rocshmem_ctx_t *ctx)
{
    gda_shmem_ctx_destroy(*ctx, GDA_GROUP);
}

GDA_SHARED_FN int rocshmem_wg_team_create_ctx(rocshmem_team_t team, long options,
                                              rocshmem_ctx_t *ctx)
{
    return gda_shmem_team_ctx_create(ROCSHMEM_CTX_DEFAULT, team, options & ROCSHMEM_CTX_RELAXED,
                                     ctx, GDA_GROUP);
}

/*
 * gdashmem stages no copies in LDS (work-group memory), so these calls reserve none. Each also has
 * an older name.
 */

GDA_SHARED_FN size_t rocshmem_query_lds_stage_bytes(void)
{
    return 0;
}

GDA_SHARED_FN size_t rocshmem_query_tdm_lds_bytes(void)
{
    return rocshmem_query_lds_stage_bytes();
}

GDA_SHARED_FN void rocshmem_set_lds_stage(void *memory, size_t bytes)
{
    (void)memory;
    (void)bytes;
}

GDA_SHARED_FN void rocshmem_set_tdm_lds(void *memory, size_t bytes)
{
    rocshmem_set_lds_stage(memory, bytes);
}

/* Older programs call these in each kernel. A work-group needs no set-up. */

GDA_SHARED_FN void rocshmem_wg_init(void)
{
}

GDA_SHARED_FN void rocshmem_wg_finalize(void)
{
}

GDA_SHARED_FN void rocshmem_wg_init_thread(int requested, int *provided)
{
    (void)requested;
    rocshmem_query_thread(provided);
}

#endif
