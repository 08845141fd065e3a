/*
 * Verbs on the application's own memory. A PE registers a buffer as a memory region (MR), and sends
 * its descriptor to peers by any means. They import it, and then name its bytes by handle and
 * offset. No call here is collective, and any thread may make them.
 *
 * A `remote` handle comes from gda_mr_import, and goes with a queue to the region's owner. A
 * `local` one comes from gda_mr_register. Scopes, ordering and completion are as in
 * <gdashmem/verbs.h>.
 */
#ifndef GDASHMEM_REGIONS_H
#define GDASHMEM_REGIONS_H

#include <gdashmem/kernel.h>
#include <gdashmem/region_types.h>
#include <gdashmem/verbs.h>

/*
 * Host or device memory of any size and alignment, with GDA_ACCESS_ flags. It may overlap other
 * regions, of this world or another.
 */
GDA_EXPORT gda_status gda_mr_register(gda_world *world, void *base, size_t bytes, unsigned access,
                                      gda_mr_handle *mr);

/* Stores the descriptor, and its length in `bytes`. It holds for any PE of this world. */
GDA_EXPORT gda_status gda_mr_export(gda_world *world, gda_mr_handle mr, void *descriptor,
                                    size_t capacity, size_t *bytes);

/* `bytes` may be more than the descriptor's length. */
GDA_EXPORT gda_status gda_mr_import(gda_world *world, const void *descriptor, size_t bytes,
                                    gda_mr_handle *mr);

/* Ends a registration or an import, once its transfers are complete. gda_finalize ends them all. */
GDA_EXPORT gda_status gda_mr_release(gda_world *world, gda_mr_handle mr);

struct gda_mr_info {
    void *base; /* null if it was imported */
    size_t bytes;
    int pe; /* the owner */
    unsigned access;
};

GDA_EXPORT gda_status gda_mr_query(gda_world *world, gda_mr_handle mr, struct gda_mr_info *info);

/* Transfers of any size. gda_qp_index gives an index to test or wait for. */

GDA_API gda_status gda_mr_write(gda_qp *qp, gda_mr_handle remote, uint64_t remote_offset,
                                gda_mr_handle local, uint64_t local_offset, size_t bytes,
                                gda_scope scope);
GDA_API gda_status gda_mr_read(gda_qp *qp, gda_mr_handle local, uint64_t local_offset,
                               gda_mr_handle remote, uint64_t remote_offset, size_t bytes,
                               gda_scope scope);

/* With no bytes it only signals, and `remote` and `local` may be 0. */
GDA_API gda_status gda_mr_write_signal(gda_qp *qp, gda_mr_handle remote, uint64_t remote_offset,
                                       gda_mr_handle local, uint64_t local_offset, size_t bytes,
                                       struct gda_mr_signal signal, gda_scope scope);

/* The atomics of <gdashmem/verbs.h>. With `old` null they fetch nothing. */

GDA_API gda_status gda_mr_fetch_add(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                    unsigned bytes, uint64_t add, uint64_t *old);
GDA_API gda_status gda_mr_compare_swap(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                       unsigned bytes, uint64_t compare, uint64_t swap,
                                       uint64_t *old);
GDA_API gda_status gda_mr_masked_fetch_add(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                           unsigned bytes, uint64_t add, uint64_t boundary,
                                           uint64_t *old);
GDA_API gda_status gda_mr_masked_compare_swap(gda_qp *qp, gda_mr_handle remote, uint64_t offset,
                                              unsigned bytes, uint64_t compare,
                                              uint64_t compare_mask, uint64_t swap,
                                              uint64_t swap_mask, uint64_t *old);

/*
 * Posts a list, or none of it if a piece or the signal is refused. The caller must be able to load
 * the pieces, and may reuse them once this returns. `index`, which may be null, is for gda_test_cq
 * and gda_poll_cq.
 */
GDA_API gda_status gda_post_list(gda_qp *qp, const struct gda_list *list, gda_scope scope,
                                 uint64_t *index);

/*
 * For `parts` work-groups of one size that share a list, each with its own `part`. If there are
 * several, none signals: once all have returned, one calls this with `parts` 0 to do so.
 */
GDA_API gda_status gda_post_list_part(gda_qp *qp, const struct gda_list *list, unsigned part,
                                      unsigned parts);

/*
 * Moves a list in the order of a stream, to or from the owner of its remote regions. Kernels must
 * be able to load the pieces until then. A graph can capture the call. gda_world_error reports what
 * fails later, a piece that is out of range included.
 */
GDA_EXPORT gda_status gda_post_list_on_stream(gda_world *world, const struct gda_list *list,
                                              gda_stream stream);

/* The index at which all that has been posted to the queue is complete, gda_write included. */
GDA_API gda_status gda_qp_index(gda_qp *qp, uint64_t *index);

#if GDA_GPU_PASS
#include <gdashmem/internal/api/regions_impl.h>
#endif

#endif
