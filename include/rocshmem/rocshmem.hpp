/* rocSHMEM's API for C++. An independent implementation, not AMD's. */
#ifndef ROCSHMEM_ROCSHMEM_HPP
#define ROCSHMEM_ROCSHMEM_HPP

#include <gdashmem/compiler.h>

#if !GDA_RTC && __has_include(<mpi.h>)
/* Leave out MPI's C++ bindings, which would need another library at link time. */
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>
#endif

#include "api.h"

GDA_SHARED_FN bool operator==(const rocshmem_ctx &a, const rocshmem_ctx &b)
{
    return a.ctx_opaque == b.ctx_opaque && a.team_opaque == b.team_opaque;
}

GDA_SHARED_FN bool operator!=(const rocshmem_ctx &a, const rocshmem_ctx &b)
{
    return !(a == b);
}

namespace rocshmem
{

using ::rocshmem_ctx;

#ifndef VERSION
constexpr char VERSION[] = ROCSHMEM_VERSION;
#endif

namespace host
{
using rocshmem::ROCSHMEM_TEAM_SHARED;
using rocshmem::ROCSHMEM_TEAM_WORLD;
} // namespace host

namespace device = host;

#ifdef MPI_VERSION
static inline void rocshmem_init(MPI_Comm comm)
{
    rocshmem_init_comm(&comm);
}

static inline int rocshmem_init_thread(int, int *provided, MPI_Comm comm)
{
    rocshmem_init_comm(&comm);
    if (provided)
        rocshmem_query_thread(provided);
    return ROCSHMEM_SUCCESS;
}
#endif

GDA_SHARED_FN void rocshmem_barrier(rocshmem_team_t team)
{
    rocshmem_team_barrier(team);
}

/* Contexts that need no creating, for any index. Neighbours use different queues. */
struct gda_roc_ctx_array {
#if GDA_GPU_COMPILER
    __host__ __device__
#endif
        rocshmem_ctx_t
        operator[](size_t index) const
    {
        return gda_shmem_permanent_ctx(index);
    }
};

GDA_CONSTANT gda_roc_ctx_array rocshmem_ctx_array = {};

enum class BackendType {
    GDA_BACKEND,
    RO_BACKEND,
    IPC_BACKEND,
};

#if !GDA_RTC
/* A job that mixes ipc with a network counts as the network's. */
static inline BackendType rocshmem_query_backend_type()
{
    for (int pe = rocshmem_ctx_n_pes(ROCSHMEM_CTX_DEFAULT); pe--;) {
        const char *provider = gda_provider_name(rocshmem_gda_world(), pe);

        if (strcmp(provider, "ipc") != 0)
            return strcmp(provider, "ro") ? BackendType::GDA_BACKEND : BackendType::RO_BACKEND;
    }
    return BackendType::IPC_BACKEND;
}
#endif

/* Older forms: the vector waits with one value, and a broadcast to an active set. */
#define GDA_ROC_OLDER_FORMS(name, type, kind)                                                      \
    GDA_ROC_WAITS_ON_MANY(GDA_SHARED_FN, name, type, kind, _vector, type value, &value, NULL)      \
    GDA_HOST_FN void rocshmem_ctx_##name##_broadcast(                                              \
        rocshmem_ctx_t ctx, type *dest, const type *source, int nelems, int pe_root, int pe_start, \
        int log_pe_stride, int pe_size, long *p_sync)                                              \
    {                                                                                              \
        rocshmem_ctx_broadcastmem_active_set(ctx, dest, source, (size_t)nelems * sizeof(type),     \
                                             pe_root, pe_start, log_pe_stride, pe_size, p_sync);   \
    }

GDA_RMA_TYPES(GDA_ROC_OLDER_FORMS)

} // namespace rocshmem

#include "overloads.hpp"

#endif
