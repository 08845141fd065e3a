/*
 * Host calls that run in stream order: those of <gdashmem/streams.h>, on the default world. Part of
 * <rocshmem/api.h>.
 */
#ifndef ROCSHMEM_STREAMS_H
#define ROCSHMEM_STREAMS_H

GDA_EXPORT void rocshmem_barrier_all_on_stream(gda_stream stream);
GDA_EXPORT void rocshmem_sync_all_on_stream(gda_stream stream);
GDA_EXPORT void rocshmem_quiet_on_stream(gda_stream stream);
GDA_EXPORT void rocshmem_barrier_on_stream(rocshmem_team_t team, gda_stream stream);
GDA_EXPORT void rocshmem_team_sync_on_stream(rocshmem_team_t team, gda_stream stream);
GDA_EXPORT void rocshmem_putmem_on_stream(void *dest, const void *source, size_t bytes, int pe,
                                          gda_stream stream);
GDA_EXPORT void rocshmem_getmem_on_stream(void *dest, const void *source, size_t bytes, int pe,
                                          gda_stream stream);
GDA_EXPORT void rocshmem_putmem_signal_on_stream(void *dest, const void *source, size_t bytes,
                                                 uint64_t *sig_addr, uint64_t signal, int sig_op,
                                                 int pe, gda_stream stream);
GDA_EXPORT void rocshmem_signal_set_on_stream(uint64_t *sig_addr, uint64_t signal, int pe,
                                              gda_stream stream);
GDA_EXPORT void rocshmem_signal_add_on_stream(uint64_t *sig_addr, uint64_t signal, int pe,
                                              gda_stream stream);
GDA_EXPORT void rocshmem_signal_wait_until_on_stream(uint64_t *sig_addr, int cmp, uint64_t value,
                                                     gda_stream stream);
GDA_EXPORT void rocshmem_alltoallmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                               size_t bytes, gda_stream stream);
GDA_EXPORT void rocshmem_broadcastmem_on_stream(rocshmem_team_t team, void *dest,
                                                const void *source, size_t bytes, int pe_root,
                                                gda_stream stream);

/* An extension. `bytes` is what each member gives. */
GDA_EXPORT void rocshmem_fcollectmem_on_stream(rocshmem_team_t team, void *dest, const void *source,
                                               size_t bytes, gda_stream stream);

/* The untyped implementation of rocshmem_ctx_T_OP_reduce[_scatter]_on_stream. */
GDA_EXPORT int gda_shmem_reduce_on_stream(rocshmem_ctx_t ctx, rocshmem_team_t team, void *dest,
                                          const void *source, size_t count,
                                          struct gda_reduction how, bool scatter,
                                          gda_stream stream);

/* Gives the default context to a hipModule_t or a CUmodule that was compiled with GDA_MODULE. */
GDA_EXPORT int rocshmem_hipmodule_init(void *module, gda_stream stream);

#endif
