/* Start-up under a PMIx launcher, such as srun --mpi=pmix. */
#include "launchers.h"

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pmix_proc_t self;
static pid_t starter;

static gda_status check(pmix_status_t error, const char *call)
{
    if (error == PMIX_SUCCESS)
        return GDA_OK;
    return gda_fail(GDA_ERR_SYSTEM,
                    "PMIx_%s failed (%s). Check that the launcher's PMIx fits the one that "
                    "gdashmem was built with",
                    call, PMIx_Error_string(error));
}

#define CALL(name, ...) check(PMIx_##name(__VA_ARGS__), #name)

static bool is_running(void)
{
    return starter != 0;
}

static void finish(bool has_failed)
{
    (void)has_failed;
    if (getpid() != starter)
        return;
    starter = 0;
    PMIx_Finalize(NULL, 0);
}

static void finish_at_exit(int status, void *unused)
{
    (void)unused;
    if (status == 0)
        finish(false);
}

static gda_status get(pmix_rank_t rank, const char *key, pmix_value_t **value)
{
    pmix_proc_t owner = self;

    owner.rank = rank;
    return CALL(Get, &owner, key, NULL, 0, value);
}

static gda_status get_count(const char *key, int *count)
{
    pmix_value_t *value;
    gda_status status = get(PMIX_RANK_WILDCARD, key, &value);

    if (status == GDA_OK) {
        *count = (int)value->data.uint32;
        PMIX_VALUE_RELEASE(value);
    }
    return status;
}

static gda_status start(const void *communicator, struct gda_ranks *ranks)
{
    (void)communicator;
    if (!is_running()) {
        gda_status status = CALL(Init, &self, NULL, 0);

        if (status != GDA_OK)
            return status;
        starter = getpid();
        if (on_exit(finish_at_exit, NULL) != 0)
            return gda_out_of_memory();
    }
    ranks->rank = (int)self.rank;
    return get_count(PMIX_JOB_SIZE, &ranks->size);
}

static gda_status is_on_one_host(const struct gda_ranks *ranks, uint64_t loopback, bool *answer)
{
    int here = 0;
    gda_status status = get_count(PMIX_LOCAL_SIZE, &here);

    (void)loopback;
    *answer = here == ranks->size;
    return status;
}

static gda_status broadcast(const struct gda_ranks *ranks, void *data, size_t bytes)
{
    static unsigned broadcasts; /* a key can be put only once */
    pmix_value_t sent = {.type = PMIX_BYTE_OBJECT, .data.bo = {data, bytes}}, *received;
    pmix_info_t collect = {.key = PMIX_COLLECT_DATA, .value = {PMIX_BOOL, .data.flag = true}};
    gda_status status = GDA_OK;
    pmix_key_t key;

    snprintf(key, sizeof(key), "gdashmem.%u", broadcasts++);
    if (ranks->rank == 0)
        status = CALL(Put, PMIX_GLOBAL, key, &sent);
    if (status == GDA_OK)
        status = check(PMIx_Commit(), "Commit");
    if (status == GDA_OK)
        status = CALL(Fence, NULL, 0, &collect, 1);
    if (status == GDA_OK)
        status = get(0, key, &received);
    if (status != GDA_OK)
        return status;
    if (received->type == PMIX_BYTE_OBJECT && received->data.bo.size == bytes)
        memcpy(data, received->data.bo.bytes, bytes);
    else
        status = gda_fail(GDA_ERR_UNSUPPORTED,
                          "PE 0 runs a different build of gdashmem. Install one everywhere");
    PMIX_VALUE_RELEASE(received);
    return status;
}

GDA_PLUGIN_EXPORT const struct gda_launcher_ops gda_launcher = {
    GDA_DEVICE_ABI, is_running, start, is_on_one_host, broadcast, NULL, finish,
};
