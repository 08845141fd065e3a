/* A NIC's whole name in a list means that NIC alone. This file plays libibverbs. */
#include "common/hca_list.h"

#include "checks.h"

static struct ibv_device function = {.name = "rocep1s0f0"}, virtual = {.name = "rocep1s0f0v0"};

struct ibv_device **ibv_get_device_list(int *count)
{
    static struct ibv_device *devices[] = {&virtual, &function, NULL};

    if (count)
        *count = 2;
    return devices;
}

void ibv_free_device_list(struct ibv_device **devices)
{
    (void)devices;
}

const char *ibv_get_device_name(struct ibv_device *device)
{
    return device->name;
}

static bool allows(const char *list, const struct ibv_device *device)
{
    struct gda_hca_list parsed = {.setting = "HCA_LIST"};

    snprintf(parsed.text, sizeof(parsed.text), "%s", list);
    return gda_hca_position(&parsed, device->name, 1) != 0;
}

int main(void)
{
    INSIST(allows("rocep1s0f0", &function) && !allows("rocep1s0f0", &virtual));
    INSIST(allows("ROCEP1S0F0:1", &function) && !allows("ROCEP1S0F0:1", &virtual));
    INSIST(!allows("^rocep1s0f0", &function) && allows("^rocep1s0f0", &virtual));
    INSIST(allows("rocep1s0", &function) && allows("rocep1s0", &virtual));
    return 0;
}
