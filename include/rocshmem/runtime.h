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

/* Hints, which this implementation has no use for. */
enum {
    ROCSHMEM_CTX_ZERO = 0,
    ROCSHMEM_CTX_NOSTORE = 1,
    ROCSHMEM_CTX_SERIALIZED = 2,
    ROCSHMEM_CTX_WG_PRIVATE = 4,
    ROCSHMEM_CTX_SHARED = 8,
};

typedef gda_shmem_ctx rocshmem_ctx_t;
typedef gda_unique_id rocshmem_uniqueid_t;

typedef struct rocshmem_init_attr {
    int32_t rank, nranks;
    rocshmem_uniqueid_t uid;
    void *mpi_comm;
} rocshmem_init_attr_t;

GDA_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_DEFAULT = {GDA_DEFAULT_CTX, NULL};
GDA_CONSTANT rocshmem_ctx_t ROCSHMEM_CTX_INVALID = {NULL, NULL};

GDA_EXPORT void rocshmem_init(void);
GDA_EXPORT int rocshmem_get_uniqueid(rocshmem_uniqueid_t *uid);
GDA_EXPORT int rocshmem_set_attr_uniqueid_args(int rank, int nranks, rocshmem_uniqueid_t *uid,
                                               rocshmem_init_attr_t *attr);
GDA_EXPORT int rocshmem_init_attr(unsigned flags, rocshmem_init_attr_t *attr);
GDA_EXPORT void rocshmem_finalize(void);

/* The world behind this API, for use with <gdashmem/verbs.h>. Null before init. */
GDA_EXPORT gda_world *rocshmem_gda_world(void);

GDA_EXPORT void *rocshmem_malloc(size_t bytes);
GDA_EXPORT void *rocshmem_calloc(size_t count, size_t size);
GDA_EXPORT void *rocshmem_align(size_t alignment, size_t bytes);
GDA_EXPORT void rocshmem_free(void *block);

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
    return gda_shmem_my_pe(ROCSHMEM_CTX_DEFAULT);
}

GDA_SHARED_FN int rocshmem_n_pes(void)
{
    return gda_shmem_n_pes(ROCSHMEM_CTX_DEFAULT);
}

GDA_SHARED_FN void *rocshmem_ptr(const void *symmetric, int pe)
{
    return gda_shmem_ptr(ROCSHMEM_CTX_DEFAULT, symmetric, pe);
}

GDA_SHARED_FN int rocshmem_ctx_create(int64_t options, rocshmem_ctx_t *ctx)
{
    (void)options;
    return gda_shmem_ctx_create(ROCSHMEM_CTX_DEFAULT, ctx, GDA_THREAD);
}

GDA_SHARED_FN void rocshmem_ctx_destroy(rocshmem_ctx_t ctx)
{
    gda_shmem_ctx_destroy(ctx, GDA_THREAD);
}

/* `ctx` is in work-group memory. An empty pool gives nonzero and ROCSHMEM_CTX_INVALID. */
GDA_SHARED_FN int rocshmem_wg_ctx_create(int64_t options, rocshmem_ctx_t *ctx)
{
    (void)options;
    return gda_shmem_ctx_create(ROCSHMEM_CTX_DEFAULT, ctx, GDA_GROUP);
}

GDA_SHARED_FN void rocshmem_wg_ctx_destroy(rocshmem_ctx_t *ctx)
{
    gda_shmem_ctx_destroy(*ctx, GDA_GROUP);
}

#endif
