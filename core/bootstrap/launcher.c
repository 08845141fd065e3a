#include "launcher.h"

#include "report.h"
#include "settings.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_number(const char *name, int *number)
{
    const char *text = getenv(name);
    char *end;
    long value = text ? strtol(text, &end, 10) : -1;

    *number = (int)value;
    return value >= 0 && value <= GDA_MAX_PES && end != text && !*end;
}

static bool read_job_id(struct gda_job_id *job)
{
    const char *text = getenv(GDA_ENV_JOB_ID);

    if (!text || strlen(text) != 2 * sizeof(*job) || text[strspn(text, "0123456789abcdef")])
        return false;
    for (size_t i = 0; i < sizeof(*job); i++) {
        char digits[3] = {text[2 * i], text[2 * i + 1], '\0'};

        ((uint8_t *)job)[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    return true;
}

gda_status gda_find_membership(const struct gda_init_attr *attr, struct gda_membership *member)
{
    *member = (struct gda_membership){.n_pes = 1};
    if (attr) {
        member->my_pe = attr->my_pe;
        member->n_pes = attr->n_pes;
        memcpy(&member->job, &attr->id, sizeof(member->job));
    } else if (!getenv(GDA_ENV_JOB_ID)) {
        return GDA_OK;
    } else if (!read_number(GDA_ENV_PE, &member->my_pe) ||
               !read_number(GDA_ENV_N_PES, &member->n_pes) || !read_job_id(&member->job)) {
        return gda_fail(GDA_ERR_INVALID, GDA_ENV_JOB_ID ", " GDA_ENV_PE " or " GDA_ENV_N_PES
                                                        " is damaged. Leave them to gdashmem-run");
    }
    if (member->my_pe < 0 || member->my_pe >= member->n_pes || member->n_pes > GDA_MAX_PES)
        return gda_fail(GDA_ERR_INVALID,
                        "this process cannot be PE %d of %d. Number PEs from 0, up to %d of them",
                        member->my_pe, member->n_pes, GDA_MAX_PES);
    if (member->job.magic != GDA_ID_MAGIC)
        return gda_fail(GDA_ERR_INVALID, "the unique id is not one that gdashmem made. Get it on "
                                         "one PE, and copy all 128 bytes to the others");
    return GDA_OK;
}

gda_status gda_get_unique_id(gda_unique_id *id)
{
    struct gda_settings settings;
    union gda_endpoint endpoint;
    gda_status status = gda_settings_load(&settings);

    if (!id)
        return gda_fail(GDA_ERR_INVALID, "there is nowhere to put the unique id. Pass a pointer");
    if (status == GDA_OK)
        status = gda_find_own_endpoint(&settings, &endpoint);
    return status == GDA_OK ? gda_rendezvous_start(endpoint, id, NULL) : status;
}

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* Containers on one kernel count as separate hosts unless they share the PID namespace. */
uint64_t gda_host_id(const struct gda_settings *settings)
{
    const uint64_t seed = 0xcbf29ce484222325;
    char boot[64] = "", name[256] = "";
    struct stat pids = {0};
    FILE *file;

    if (*settings->host_id)
        return hash_text(seed, settings->host_id);
    file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        if (!fgets(boot, sizeof(boot), file))
            *boot = '\0';
        fclose(file);
    }
    gethostname(name, sizeof(name) - 1);
    stat("/proc/self/ns/pid", &pids);
    return hash_text(hash_text(seed, boot), name) ^ pids.st_ino;
}
