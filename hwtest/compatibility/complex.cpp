// OpenSHMEM's complex reductions are single functions in C++, which a profiling tool can define.
#include <complex>
#include <pshmem.h>

#include "checks.h"

using namespace std;

static int profiled;

extern "C" int shmem_complexd_sum_reduce(shmem_team_t team, gda_osh_complexd *dest,
                                         const gda_osh_complexd *source, size_t nreduce)
{
    profiled++;
    return pshmem_complexd_sum_reduce(team, dest, source, nreduce);
}

// `Routine` can be deduced only from a name that is not overloaded.
template <typename Type, typename Routine> static void on_team(Routine routine, double wanted)
{
    static Type source = 3, dest;

    INSIST(routine(SHMEM_TEAM_WORLD, &dest, &source, 1) == 0 && __real__ dest == wanted);
}

template <typename Type, typename Routine> static void on_set(Routine routine, double wanted)
{
    static Type source = 3, dest, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    static long sync[SHMEM_REDUCE_SYNC_SIZE];

    routine(&dest, &source, 1, 0, 0, 2, work, sync);
    INSIST(__real__ dest == wanted);
}

int main()
{
    shmem_init();
    on_team<gda_osh_complexf>(&shmem_complexf_sum_reduce, 6);
    on_team<gda_osh_complexf>(shmem_complexf_prod_reduce, 9);
    on_team<gda_osh_complexd>(&shmem_complexd_sum_reduce, 6);
    on_team<gda_osh_complexd>(shmem_complexd_prod_reduce, 9);
    on_set<gda_osh_complexf>(&shmem_complexf_sum_to_all, 6);
    on_set<gda_osh_complexf>(shmem_complexf_prod_to_all, 9);
    on_set<gda_osh_complexd>(&shmem_complexd_sum_to_all, 6);
    on_set<gda_osh_complexd>(shmem_complexd_prod_to_all, 9);
    INSIST(profiled == 1);
    shmem_finalize();
    return 0;
}
