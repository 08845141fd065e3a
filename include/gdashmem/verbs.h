/*
 * The verbs: queues that kernels drive themselves, on every provider.
 *
 * GDA_EXPORT calls are for the host. GDA_API calls work on the host and in kernels. A `remote`
 * pointer is the caller's own address of a symmetric object.
 */
#ifndef GDASHMEM_VERBS_H
#define GDASHMEM_VERBS_H

#include <gdashmem/module.h>
#include <gdashmem/types.h>

/* Worlds */

typedef struct gda_unique_id {
    uint8_t bytes[128];
} gda_unique_id;

struct gda_init_attr {
    int my_pe, n_pes;
    gda_unique_id id;
};

/* One process calls this, and passes the id to every PE by its own means. It serves one init. */
GDA_EXPORT gda_status gda_get_unique_id(gda_unique_id *id);

/* Collective. With `attr` null the launcher defines the job; with no launcher it has one PE. */
GDA_EXPORT gda_status gda_init(const struct gda_init_attr *attr, gda_world **world);

#define GDA_NO_HEAP SIZE_MAX
#define GDA_NO_TIMEOUT UINT64_MAX

typedef enum gda_error_policy {
    GDA_RETURN_ERRORS,
    GDA_EXIT_ON_ERROR, /* a failure on any PE ends them all, with one message */
} gda_error_policy;

/*
 * A zero or null field leaves the environment's setting in force. New fields go at the end, and
 * leave no padding there.
 */
struct gda_world_options {
    size_t heap_size;      /* or GDA_NO_HEAP */
    unsigned qp_count;     /* kernels' queues to each peer */
    unsigned qp_depth;     /* slots in each */
    unsigned buffer_count; /* 4 KiB buffers for fetched results and staging */
    gda_error_policy on_error;
    uint64_t timeout_ns;      /* for each wait, or GDA_NO_TIMEOUT */
    uint64_t init_timeout_ns; /* for the other PEs to reach init, or GDA_NO_TIMEOUT */
    const char *providers;    /* such as "ipc,mlx5" */
    const char *settings;     /* any others, such as "HEAP_MEMORY=host USE_IB_HCA=mlx5_1" */

    /* The PEs to which this one needs network queues, beside any in the setting PEERS. */
    const int *peers;
    size_t peer_count;
};

/* gda_init with options for this world alone. `size` is sizeof(*options). */
GDA_EXPORT gda_status gda_init_with_options(const struct gda_init_attr *attr,
                                            const struct gda_world_options *options, size_t size,
                                            gda_world **world);

/* Collective. Kernels that use the world must have ended. The world is gone whatever the status. */
GDA_EXPORT gda_status gda_finalize(gda_world *world);

/*
 * Closes the world without waiting for any PE, or for work in flight. The others see this PE as
 * dead. Kernels that use the world must have ended.
 */
GDA_EXPORT gda_status gda_leave(gda_world *world);

/* Collective, with the same arguments on each PE. Blocks are aligned to at least 128 bytes. */
GDA_EXPORT gda_status gda_malloc(gda_world *world, size_t bytes, void **block);
GDA_EXPORT gda_status gda_aligned_alloc(gda_world *world, size_t alignment, size_t bytes,
                                        void **block);
GDA_EXPORT gda_status gda_free(gda_world *world, void *block);

/* Null for a world that has ended. */
GDA_EXPORT gda_ctx *gda_world_ctx(gda_world *world);
GDA_EXPORT const char *gda_provider_name(const gda_world *world, int pe);

/*
 * The first failure of a GDA_API call, or else the latest refusal, as a message with its cause and
 * remedy. GDA_OK if there was neither.
 */
GDA_EXPORT gda_status gda_world_error(gda_world *world, char *message, size_t size);

/*
 * Counts the PEs that died or whose queues broke, and stores the first `capacity` of them. A
 * failure ends the waits on local words with GDA_ERR_PEER; after this call they work again.
 */
GDA_EXPORT int gda_failed_pes(gda_world *world, int *pes, int capacity);

/*
 * While `*flag` is nonzero, the calling thread's blocking calls end with GDA_ERR_INTERRUPTED, init
 * included. Any thread or signal handler may set it, and the caller clears it. Null removes the
 * flag. Returns the previous one.
 */
GDA_EXPORT const volatile int *gda_set_interrupt_flag(const volatile int *flag);

/* Refuses a hipModule_t or a CUmodule that has other headers, or lacks a provider of the world. */
GDA_EXPORT gda_status gda_check_module(gda_world *world, void *module);

/* Makes every PE treat a stalled one as dead. Any thread may call it, while others wait. */
GDA_EXPORT gda_status gda_declare_dead(gda_world *world, int pe);

/* Contexts. A handle works on the host and as a kernel argument. */

GDA_API int gda_my_pe(const gda_ctx *ctx);
GDA_API int gda_n_pes(const gda_ctx *ctx);

/* GDA_ERR_NO_CONTEXT if the pool is empty. Destroy a context on the side that created it. */
GDA_API gda_status gda_ctx_create(const gda_ctx *parent, gda_ctx **ctx);
GDA_API gda_status gda_ctx_destroy(gda_ctx *ctx);

/* Queues. The host and kernels have separate ones: get a queue where you use it. */

GDA_API unsigned gda_qp_count(const gda_ctx *ctx);
GDA_API gda_status gda_get_qp(const gda_ctx *ctx, int pe, unsigned index, gda_qp **qp);
GDA_API bool gda_is_connected(const gda_ctx *ctx, int pe); /* whether this side has queues to it */
GDA_API unsigned gda_qp_depth(const gda_qp *qp);
GDA_API size_t gda_qp_max_message(const gda_qp *qp);

/* The peer's copy of a symmetric object, if loads and stores reach it. Otherwise null. */
GDA_API void *gda_peer_pointer(const gda_qp *qp, const void *remote);

/*
 * One thread makes each of these calls, while nobody posts. In between only one wave, one thread or
 * one work-group may post, through any context. A work-group saves fences. A wave or a thread also
 * skips the atomics, for transfers within the heap and work requests, if all of it calls together.
 */
GDA_API gda_status gda_own_qp(gda_qp *qp);
GDA_API gda_status gda_own_qp_for_thread(gda_qp *qp);
GDA_API gda_status gda_own_qp_for_group(gda_qp *qp);
GDA_API gda_status gda_share_qp(gda_qp *qp);

/* Work requests */

struct gda_send_wr {
    gda_opcode opcode;
    unsigned flags;
    void *remote;
    void *local;      /* registered, unless inline. For an atomic, the result, or null to drop it */
    size_t bytes;     /* 4 or 8 for an atomic */
    uint64_t operand; /* to add, or to swap in */
    uint64_t compare;
    uint64_t mask; /* the bits to swap, or the top bit of each field to add */
    uint64_t compare_mask;
};

GDA_API unsigned gda_wr_slots(const gda_qp *qp, const struct gda_send_wr *wr);

/*
 * Lanes that call gda_reserve together must name one queue, and their slots must fit in it. After
 * GDA_OK every one of them must reach gda_ring_sq_db, and must not reserve, poll or wait before.
 * A request that gda_fill_wqe refuses takes no slot, and slots left over do nothing.
 */
GDA_API gda_status gda_reserve(gda_qp *qp, unsigned slots, struct gda_reservation *reservation);
GDA_API gda_status gda_fill_wqe(struct gda_reservation *reservation, const struct gda_send_wr *wr);
GDA_API gda_status gda_ring_sq_db(struct gda_reservation *reservation, uint64_t *index);

/* The three in one call, for any mix of lanes and queues. `index` may be null here and above. */
GDA_API gda_status gda_post_send(gda_qp *qp, const struct gda_send_wr *wr, uint64_t *index);

/* Waits until the queue has completed up to `index`. gda_test_cq gives GDA_AGAIN instead. */
GDA_API gda_status gda_poll_cq(gda_qp *qp, uint64_t index);
GDA_API gda_status gda_test_cq(gda_qp *qp, uint64_t index);

/* Returns to the NIC the completion entries that have arrived. Polling does so too. */
GDA_API gda_status gda_ring_cq_db(gda_qp *qp);

/* Reads the value that a completed atomic fetched: some NICs store it byte-swapped. */
GDA_API gda_status gda_atomic_result(gda_qp *qp, const struct gda_send_wr *wr, uint64_t *old);

/*
 * Transfers of any size, from or to any local memory. They are complete after a quiet. With
 * GDA_GROUP, only the first thread is sure to see a failure.
 */

GDA_API gda_status gda_write(gda_qp *qp, void *remote, const void *local, size_t bytes,
                             gda_scope scope);
GDA_API gda_status gda_write_signal(gda_qp *qp, void *remote, const void *local, size_t bytes,
                                    uint64_t *signal, uint64_t value, gda_signal_op op,
                                    gda_scope scope);
GDA_API gda_status gda_read(gda_qp *qp, void *local, const void *remote, size_t bytes,
                            gda_scope scope);

/*
 * A deferred write, like a request with GDA_WR_DEFER, need not ring the doorbell. The queue's next
 * ordinary post rings for it, as do gda_flush_sq, a poll of its index and a quiet. One of those
 * must follow on the same side: the host cannot ring for a kernel.
 */
GDA_API gda_status gda_write_deferred(gda_qp *qp, void *remote, const void *local, size_t bytes,
                                      gda_scope scope);
GDA_API gda_status gda_flush_sq(gda_qp *qp);

/* Atomics on 4 or 8 bytes. With `old` null they fetch nothing, and wait only if emulated. */

GDA_API gda_status gda_atomic_add(gda_qp *qp, void *remote, unsigned bytes, uint64_t add);
GDA_API gda_status gda_atomic_fetch_add(gda_qp *qp, void *remote, unsigned bytes, uint64_t add,
                                        uint64_t *old);
GDA_API gda_status gda_atomic_compare_swap(gda_qp *qp, void *remote, unsigned bytes,
                                           uint64_t compare, uint64_t swap, uint64_t *old);

/* No carry leaves a bit that is set in `boundary`. */
GDA_API gda_status gda_atomic_masked_fetch_add(gda_qp *qp, void *remote, unsigned bytes,
                                               uint64_t add, uint64_t boundary, uint64_t *old);
GDA_API gda_status gda_atomic_masked_compare_swap(gda_qp *qp, void *remote, unsigned bytes,
                                                  uint64_t compare, uint64_t compare_mask,
                                                  uint64_t swap, uint64_t swap_mask, uint64_t *old);

/* Ordering. The context forms cover every queue that the context can name. */

GDA_API gda_status gda_quiet_qp(gda_qp *qp);
GDA_API gda_status gda_quiet(const gda_ctx *ctx);
GDA_API gda_status gda_fence(const gda_ctx *ctx);

/* Waits for a local unsigned word of 1, 2, 4 or 8 bytes. */
GDA_API gda_status gda_wait_until(const gda_ctx *ctx, const void *word, unsigned bytes,
                                  gda_compare compare, uint64_t value);

enum {
    GDA_NO_PEER = -1,
};

/*
 * Waits with their own timeout, which may be 0 or GDA_NO_TIMEOUT. GDA_ERR_TIMEOUT from these breaks
 * nothing. `pe` is the PE that will write the word, and only its failure ends the wait.
 */
GDA_API gda_status gda_wait_for(const gda_ctx *ctx, const void *word, unsigned bytes,
                                gda_compare compare, uint64_t value, int pe, uint64_t timeout_ns);
GDA_API gda_status gda_poll_cq_for(gda_qp *qp, uint64_t index, uint64_t timeout_ns);
GDA_API gda_status gda_quiet_qp_for(gda_qp *qp, uint64_t timeout_ns);

/*
 * For a caller that polls by hand. Once it has seen a word that a peer wrote, this makes that
 * peer's earlier writes visible to it. The waits above do so themselves.
 */
GDA_API gda_status gda_flush_incoming(const gda_ctx *ctx);

/* A quiet, then a barrier among all PEs: all on the host, or all in kernels, one caller each. */
GDA_API gda_status gda_barrier(const gda_ctx *ctx, gda_scope scope);

/*
 * One caller ends every PE with this exit status. Streams are flushed; exit handlers may not run.
 */
GDA_API void gda_global_exit(const gda_ctx *ctx, int status);

#if GDA_GPU_PASS
#include <gdashmem/internal/api/verbs_impl.h>
#endif

#endif
