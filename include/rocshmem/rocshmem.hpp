/* rocSHMEM's API for C++. An independent implementation, not AMD's. */
#ifndef ROCSHMEM_ROCSHMEM_HPP
#define ROCSHMEM_ROCSHMEM_HPP

#include <rocshmem/api.h>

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

GDA_SHARED_FN void rocshmem_fence(int pe)
{
    rocshmem_fence_pe(pe);
}

GDA_SHARED_FN void rocshmem_ctx_fence(rocshmem_ctx_t ctx, int pe)
{
    rocshmem_ctx_fence_pe(ctx, pe);
}

} // namespace rocshmem

#endif
