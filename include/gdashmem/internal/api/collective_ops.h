/*
 * The untyped teams, collectives and waits on many words, under both SHMEM layers. The context
 * names the world and the queues; its own team plays no part.
 *
 * A collective returns 0, or nonzero under ROCSHMEM_ON_ERROR=return. Buffers need not be
 * symmetric, as long as all members agree in that, and `to` may equal `from`.
 */
#ifndef GDASHMEM_INTERNAL_API_COLLECTIVE_OPS_H
#define GDASHMEM_INTERNAL_API_COLLECTIVE_OPS_H

#include <gdashmem/internal/api/shmem_ops.h>
#include <gdashmem/internal/coll/reduction.h>

typedef enum gda_quorum {
    GDA_ALL,  /* gives 1 if all words meet their condition, else 0 */
    GDA_ANY,  /* gives the index of one that does, else SIZE_MAX */
    GDA_SOME, /* gives how many do, and lists them in `indices` */
} gda_quorum;

struct gda_word_set {
    const void *words;
    size_t count;
    const int *excluded; /* null, or nonzero for each word to leave out */
    const void *values;  /* null, or for each word a value that replaces the condition's */
    size_t *indices;
};

/* Each gives -1 for GDA_TEAM_INVALID, or if there is no such member. */
GDA_API int gda_shmem_team_my_pe(gda_shmem_ctx ctx, gda_team team);
GDA_API int gda_shmem_team_n_pes(gda_shmem_ctx ctx, gda_team team);
GDA_API int gda_shmem_team_translate(gda_shmem_ctx ctx, gda_team from, int pe, gda_team to);

/* A context whose PE numbers are the team's, and the team of a context. */
GDA_API int gda_shmem_team_ctx_create(gda_shmem_ctx parent, gda_team team, bool relaxed,
                                      gda_shmem_ctx *ctx, gda_scope scope);
GDA_API gda_team gda_shmem_ctx_team(gda_shmem_ctx ctx);

/*
 * For the host, and collective on `parent`. Each PE may name another team, if the teams are
 * disjoint. Bad arguments or a lack of room give nonzero on all PEs, whatever the policy.
 */
GDA_EXPORT int gda_shmem_team_split(gda_shmem_ctx ctx, gda_team parent, int start, int stride,
                                    int size, gda_team *team);
GDA_EXPORT int gda_shmem_team_split_2d(gda_shmem_ctx ctx, gda_team parent, int xrange, gda_team *x,
                                       gda_team *y);
GDA_EXPORT void gda_shmem_team_destroy(gda_shmem_ctx ctx, gda_team team);

/* These two ignore GDA_TEAM_INVALID. */
GDA_API int gda_shmem_team_sync(gda_shmem_ctx ctx, gda_team team, gda_scope scope);
GDA_API int gda_shmem_team_barrier(gda_shmem_ctx ctx, gda_team team, gda_scope scope);

/* `bytes` is what one member gives to one other. */
GDA_API int gda_shmem_broadcast(gda_shmem_ctx ctx, gda_team team, void *to, const void *from,
                                size_t bytes, int root, gda_scope scope);
GDA_API int gda_shmem_fcollect(gda_shmem_ctx ctx, gda_team team, void *to, const void *from,
                               size_t bytes, gda_scope scope);
GDA_API int gda_shmem_alltoall(gda_shmem_ctx ctx, gda_team team, void *to, const void *from,
                               size_t bytes, gda_scope scope);

/* Counts and offsets are by member, in elements of `size` bytes. `to` must be symmetric. */
GDA_API int gda_shmem_alltoallv(gda_shmem_ctx ctx, gda_team team, void *to, const size_t *to_counts,
                                const size_t *to_offsets, const void *from,
                                const size_t *from_counts, const size_t *from_offsets, size_t size,
                                gda_scope scope);

/* With `scatter`, `from` holds `count` elements for each member. */
GDA_API int gda_shmem_reduce(gda_shmem_ctx ctx, gda_team team, void *to, const void *from,
                             size_t count, struct gda_reduction how, bool scatter, gda_scope scope);

typedef enum gda_opening_result {
    GDA_ALL_ON_STREAMS,
    GDA_RAN_AS_IN_KERNELS,
    GDA_OPENING_FAILED,
} gda_opening_result;

/*
 * For the library's own kernel. One work-group starts a collective that other members may be
 * calling from kernels. It runs all of it, unless the collective is long and every member votes for
 * channels.
 */
GDA_API gda_opening_result gda_open_stream_collective(const gda_ctx *ctx, gda_team team,
                                                      gda_pattern pattern, void *to,
                                                      const void *from, size_t bytes, int root,
                                                      struct gda_reduction how, bool vote);

/* That kernel defines this on a GPU: a work-group's part of a collective in channels. */
struct gda_stream_call;
GDA_API void gda_run_stream_collective(const struct gda_stream_call *call);

/* And this, for one thread: a put or a get that several NICs share. */
GDA_API void gda_run_striped_transfer(const struct gda_stream_call *call);

/* Waits for the quorum, or with `once` only looks. An empty set returns at once. */
GDA_API size_t gda_shmem_wait_many(gda_shmem_ctx ctx, struct gda_word_set set,
                                   struct gda_condition condition, gda_quorum quorum, bool once);

#if GDA_GPU_PASS
#include <gdashmem/internal/api/collective_impl.h>
#endif

#endif
