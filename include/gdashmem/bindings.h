/* What a language binding, or a library on top, needs besides the verbs. Host code only. */
#ifndef GDASHMEM_BINDINGS_H
#define GDASHMEM_BINDINGS_H

#include <gdashmem/kernel.h>
#include <gdashmem/verbs.h>

/*
 * A managed block is symmetric memory that each PE drops by itself, as a destructor must. It stays
 * valid until then, even past gda_finalize.
 */
typedef struct gda_managed gda_managed;

/*
 * Collective, as gda_malloc is. If the heap is full it waits for the device to be idle, and frees
 * the blocks that every PE has dropped.
 */
GDA_EXPORT gda_status gda_managed_alloc(gda_world *world, size_t bytes, gda_managed **block,
                                        void **address);

/* From any thread, and never collective. In a forked child it does nothing. */
GDA_EXPORT void gda_managed_drop(gda_managed *block);

/*
 * A peer's copy of bytes in a managed block, or null if loads and stores do not reach that peer. It
 * stays mapped until this PE drops the block.
 */
GDA_EXPORT gda_status gda_managed_on_peer(gda_world *world, const void *address, size_t bytes,
                                          int pe, void **mapped);

/* False once the world has ended, in a forked child, and during a global exit. It takes no lock. */
GDA_EXPORT bool gda_world_is_open(const gda_world *world);

/* The world's first failure, if any, with its message in gda_last_error. No system call. */
GDA_EXPORT gda_status gda_world_check(gda_world *world);

/*
 * Waits for a stream, or gives GDA_AGAIN after `timeout_ns`. Then it is gda_world_check, and also
 * reports, once, the latest call that was refused in a kernel.
 */
GDA_EXPORT gda_status gda_world_await_stream(gda_world *world, gda_stream stream,
                                             uint64_t timeout_ns);

/*
 * Fails the world on every PE, without ending any process. Waits and collectives end with
 * GDA_ERR_PEER, in running kernels too, and their message quotes `why`.
 */
GDA_EXPORT gda_status gda_world_abort(gda_world *world, const char *why);

/*
 * Collective, for setting up. It takes the bootstrap network, and so needs no queues. `all` is host
 * memory with `bytes` for each PE, of which the caller has filled in its own. If `status` is a
 * failure on any PE, nothing moves, and all get the lowest such PE's status and last error.
 */
GDA_EXPORT gda_status gda_bootstrap_allgather(gda_world *world, gda_status status, void *all,
                                              size_t bytes);

#endif
